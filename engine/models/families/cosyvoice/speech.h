#pragma once

#include "models/api/voice_model.h"
#include "models/families/cosyvoice/model_config.h"
#include "tokenizers/tokenizer.h"

namespace danlu::cosyvoice {

/// The chain from a text to a sound: language model, flow model and vocoder.
struct SpeechChain {
    ModelConfig config;
    Component language;
    Component flow;
    Component vocoder;
    /// Null in an outline.
    std::shared_ptr<const Tokenizer> tokenizer;
    /// The engine runs the flow model, rather than the language model.
    bool trainsFlow = false;

    [[nodiscard]] Tensor tokenize(const std::string& text) const;
    /// What comes before a text that has no instruction: nothing, but for CosyVoice 3, which always reads one.
    [[nodiscard]] std::string usualInstruction() const;
    /// The text, with the usual instruction unless it has its own.
    [[nodiscard]] std::string instructed(const std::string& text) const;
    /// The most tokens that any of the texts has. Without a tokenizer, a generous guess.
    [[nodiscard]] std::int64_t longestOf(std::span<const std::string> texts) const;
    /// The voice's reference, with its transcript under kTextTokens if it has one.
    [[nodiscard]] TensorMap referenceOf(const Voice& voice) const;

    // As in VoiceModel.
    [[nodiscard]] Sound speak(const RunNetwork& run, const std::string& text, const Voice& voice,
                              const SpeechSampling& settings, const Placement& placement) const;
    [[nodiscard]] PreviewLoad previewLoad(const SpeechSampling& settings, const Placement& placement) const;
};

/// Far more than 30 seconds of speech can hold.
inline constexpr std::int64_t kMostTextTokens = 1024;
/// For the planner.
inline constexpr std::int64_t kUsualTextTokensPerSecond = 4;

/// "Speak slowly.<|endofprompt|>Hello." Older checkpoints were trained with the mark that has no bars.
std::pair<std::string, std::string> instructionAndWords(const std::string& text);

}  // namespace danlu::cosyvoice
