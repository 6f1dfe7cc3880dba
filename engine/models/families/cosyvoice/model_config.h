#pragma once

#include "models/families/cosyvoice/audio/vocoder.h"
#include "models/families/cosyvoice/flow/flow.h"
#include "models/families/cosyvoice/language/language_model.h"

namespace danlu::cosyvoice {

// A model's components. The language model is its kTransformer.
/// A key of what ModelConfig::read returns, for a CosyVoice2 that only the makers' code of its time can load.
inline constexpr const char* kEarlyForm = "early_form";

inline constexpr const char* kFlow = "flow";
inline constexpr const char* kVocoder = "vocoder";

// In a model's folder.
inline constexpr const char* kQwenFolder = "CosyVoice-BlankEN";
inline constexpr const char* kSpeakerEncoderFile = "campplus.onnx";
inline constexpr const char* kSpeakersFile = "spk2info.pt";

struct ModelConfig {
    /// What matters of a cosyvoice.yaml, with its Qwen2's config.json as "qwen". Throws InputError, also for the
    /// versions that are not implemented.
    static Json read(const fs::path& file);
    /// Takes what `read` returns. Throws InputError.
    static ModelConfig parse(const Json& config);
    static ModelConfig released(int version);

    LanguageConfig language;
    FlowConfig flow;
    VocoderConfig vocoder;
    /// Those for which Whisper's tokenizer has a tag.
    std::int64_t languages = 0;

    /// 1 for CosyVoice-300M, 2 for CosyVoice2-0.5B and 3 for Fun-CosyVoice3-0.5B.
    [[nodiscard]] int version() const { return language.version; }
    [[nodiscard]] std::string speechTokenizerFile() const { return c10::str("speech_tokenizer_v", version(), ".onnx"); }
    [[nodiscard]] bool isMiniature() const { return language.width <= 256; }

    /// Model::defaults().
    [[nodiscard]] Json jobDefaults(bool trainsFlow, bool fullFinetune) const;
};

}  // namespace danlu::cosyvoice
