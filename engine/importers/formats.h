#pragma once

#include "importers/conversion.h"
#include "importers/shell_words.h"

// One function for each trainer. They take what they understand of the options on offer.

namespace danlu::setup {

/// A script and what follows it in a command.
struct Invocation {
    /// Empty if the command starts none.
    std::string script;
    /// The word after it, unless that is an option.
    std::string argument;
    Json options = Json::object();
    /// The options of earlier commands that only encode a dataset.
    std::vector<Json> encodings;
};

Invocation invocationOf(const ShellCommand& command);
bool onlyEncodes(const Invocation& invocation);
/// The format's name if the command starts a training, or else empty.
std::string trainerOf(const ShellCommand& command);
/// Offers the training script's options, and converts the launcher's.
void offerCommand(Conversion& conversion, const ShellCommand& command);

bool isDeepSpeedConfig(const Json& config);
/// Offers the config in the file that this option names.
void offerDeepSpeedFile(Conversion& conversion, const std::string& option);
/// With `setsBatch` false, the trainer's own options decide the batch.
void convertDeepSpeed(Conversion& conversion, bool setsBatch);

void convertDiffSynth(Conversion& conversion, const Invocation& invocation);

bool isFastVideoConfig(const Json& config);
/// Offers a YAML config under the names of the older scripts' options.
void offerFastVideoConfig(Conversion& conversion, const Json& config);
void convertFastVideo(Conversion& conversion, const Invocation& invocation);

bool isOpenSoraConfig(const Json& config);
void offerOpenSoraConfig(Conversion& conversion, const std::string& text);
void convertOpenSora(Conversion& conversion);
/// `scripts/train.py CONFIG`, whose options override the config.
void convertOpenSoraCommand(Conversion& conversion, const Invocation& invocation);

void convertCosyVoice(Conversion& conversion);

bool isMusubiConfig(const Json& config);
/// Offers what the command has not given.
void offerMusubiConfig(Conversion& conversion, const Json& config);
void convertMusubi(Conversion& conversion, const Invocation& invocation);

bool isDiffusionPipeConfig(const Json& config);
void convertDiffusionPipe(Conversion& conversion, const Json& config);

bool isAiToolkitConfig(const Json& config);
void convertAiToolkit(Conversion& conversion, const Json& config);

bool isOneTrainerConfig(const Json& config);
void convertOneTrainer(Conversion& conversion, const Json& config);

/// "a, b" as {"a", "b"}.
std::vector<std::string> splitAtCommas(const std::string& text);
/// In any case. `word` is in lower case.
bool mentions(std::string text, std::string_view word);

}  // namespace danlu::setup
