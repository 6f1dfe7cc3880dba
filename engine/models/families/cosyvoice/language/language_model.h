#pragma once

#include "models/api/model.h"
#include "models/families/cosyvoice/encoder.h"
#include "models/shared/llama.h"

// The network that turns text into speech tokens: CosyVoice-300M's TransformerLM, CosyVoice2's Qwen2LM and
// CosyVoice3LM.

namespace danlu::cosyvoice {

/// The makers' "repetition aware sampling".
struct TokenSampling {
    double topShare = 0;
    std::int64_t topCount = 0;
    /// A pick that makes up `repeatedShare` of so many latest tokens is drawn again from all the others.
    std::int64_t window = 0;
    double repeatedShare = 0;
};

struct LanguageConfig {
    /// Takes the config's `llm`, and for a Qwen2LM the config.json of its Qwen2. Throws InputError.
    static LanguageConfig parse(const Json& config, const Json& qwenConfig);
    /// `version` is as ModelConfig::version gives it.
    static LanguageConfig released(int version);

    int version = 1;
    /// CosyVoice-300M has the two encoders in its place.
    std::optional<LlamaConfig> qwen;
    EncoderConfig textEncoder;
    EncoderConfig body;
    std::int64_t width = 0;
    std::int64_t textVocabulary = 0;
    /// Any token after these ends the speech.
    std::int64_t speechVocabulary = 0;
    std::int64_t speakerWidth = 0;
    /// An interleaved sequence takes so many tokens of text and of speech in turn.
    std::int64_t textRun = 0;
    std::int64_t speechRun = 0;
    TokenSampling sampling;

    /// CosyVoice 3 keeps the start, end, task and fill tokens after the speech tokens, among 200 spare ones.
    [[nodiscard]] std::int64_t outputs() const { return speechVocabulary + (version == 3 ? 200 : (qwen ? 3 : 1)); }
    [[nodiscard]] std::int64_t endToken() const { return speechVocabulary + (version == 3 ? 1 : 0); }
    /// In an interleaved sequence, it asks for more text.
    [[nodiscard]] std::int64_t fillToken() const { return endToken() + 2; }
};

/// One sequence. Its tensors are on the host, or stand-ins.
struct SpeechSequence {
    Tensor text;
    Tensor speech;
    /// Only CosyVoice-300M reads it. Undefined, it takes no place in the sequence.
    Tensor speaker;
    /// As CosyVoice2 reads a text that arrives while it speaks. It applies only where the speech is long enough.
    bool interleaved = false;
    /// So many of the text's first tokens are an instruction, which comes before any speech.
    std::int64_t instructionLength = 0;
};

inline constexpr const char* kQwenClass = "cosyvoice.llm.llm.Qwen2LM";
inline constexpr const char* kThirdClass = "cosyvoice.llm.llm.CosyVoice3LM";
inline constexpr const char* kQwenEmbedding = "llm.model.model.embed_tokens.weight";
inline constexpr const char* kQwenOutput = "llm.model.lm_head.weight";

/// Under the makers' names. Given "targets" it returns what scoreTokens does, and otherwise the last position's
/// "logits".
Network languageModel(const LanguageConfig& config);

/// What languageModel reads for these sequences, with their "targets".
TensorMap languageInputs(const LanguageConfig& config, std::span<const SpeechSequence> sequences, at::Device device);

/// The same for examples in training or validation: only the former have dropout, or are interleaved.
TensorMap languageTrainingInputs(const LanguageConfig& config, std::vector<SpeechSequence> sequences,
                                 std::span<const Example> examples, at::Device device);

Workload languageWorkload(const LanguageConfig& config, std::int64_t textTokens, std::int64_t speechTokens);

}  // namespace danlu::cosyvoice
