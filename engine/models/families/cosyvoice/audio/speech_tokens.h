#pragma once

#include "models/api/sequence_model.h"
#include "models/families/cosyvoice/language/language_model.h"

// The language model, generating.

namespace danlu::cosyvoice {

/// Model::result() of languageModel.
Unit languageResult(const LanguageConfig& config);

/// The first pass over `prompt`, with a cache in which `room` more tokens fit.
TensorMap promptInputs(const LanguageConfig& config, const SpeechSequence& prompt, std::int64_t room,
                       const Placement& placement);

/// `logits` are on the host; those of tokens that are ruled out are minus infinity.
std::int64_t drawSpeechToken(const Tensor& logits, std::span<const std::int64_t> earlier, const TokenSampling& sampling,
                             const Random& random);

struct SpeechLength {
    std::int64_t fewest = 0;
    std::int64_t most = 0;
};

/// The tokens that follow the prompt's speech, on the host. `run` ends in languageResult.
Tensor generateSpeech(const LanguageConfig& config, const RunNetwork& run, const SpeechSequence& prompt,
                      SpeechLength length, const Random& random, const Placement& placement);

/// CosyVoice 3 may draw silence or breath for ever, so its makers keep only five such tokens in a row.
Tensor withShortSilences(const Tensor& tokens);

}  // namespace danlu::cosyvoice
