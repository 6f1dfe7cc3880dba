#pragma once

#include "models/api/component.h"
#include "models/families/hunyuan/dit.h"
#include "models/shared/clip_text.h"
#include "models/shared/llama.h"
#include "tokenizers/tokenizer.h"

namespace danlu::hunyuan {

/// Of Llama's tokens, the one that closes the caption included.
inline constexpr std::int64_t kCaptionTokens = 256;
/// The transformer reads the states that Llama's last two layers would have been given.
inline constexpr std::int64_t kSkippedLayers = 2;

/// Llama reads a caption after an instruction, of which there is one for clips and one for stills. CLIP reads it bare.
class TextEncoders {
public:
    struct Files {
        std::shared_ptr<const TensorSource> llama;
        std::shared_ptr<const TensorSource> clip;
        std::unique_ptr<Tokenizer> llamaTokenizer;
        std::unique_ptr<Tokenizer> clipTokenizer;
    };

    /// With empty `files`, it serves only on the meta device, and takes every caption for the longest.
    TextEncoders(const LlamaConfig& llama, const ClipTextConfig& clip, Files files);

    /// On the host. captionIn reads them.
    [[nodiscard]] std::vector<TensorMap> encode(std::span<const std::string> texts, const Placement& placement) const;
    /// What `encode` would return for the longest of these, on the meta device.
    [[nodiscard]] TensorMap placeholder(std::span<const std::string> texts) const;
    /// Before any are cut off.
    [[nodiscard]] std::int64_t countTokens(const std::string& text) const;
    /// Changes whenever the weights or the tokenizers do.
    [[nodiscard]] std::string identity() const;

private:
    /// The instruction and the caption, cut to `limit` tokens of caption, and where those start.
    [[nodiscard]] std::pair<Shape, std::int64_t> llamaIds(std::string_view instruction, const std::string& text,
                                                          std::int64_t limit) const;
    [[nodiscard]] Shape clipIds(const std::string& text) const;

    LlamaConfig m_llamaConfig;
    ClipTextConfig m_clipConfig;
    Component m_llama;
    Component m_clip;
    std::unique_ptr<Tokenizer> m_llamaTokenizer;
    std::unique_ptr<Tokenizer> m_clipTokenizer;
};

/// The form of an encoded caption that goes with latents of so many frames.
Caption captionIn(const TensorMap& encoded, std::int64_t latentFrames);

}  // namespace danlu::hunyuan
