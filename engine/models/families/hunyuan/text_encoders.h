#pragma once

#include "models/api/model_files.h"
#include "models/diffusion/roles.h"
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
class TextEncoders final : public TextEncoder {
public:
    /// Throws InputError unless the files' encoders and tokenizers fit each other and the transformer. Without files it
    /// has the released sizes, and takes every caption for the longest.
    TextEncoders(const DitConfig& transformer, const ModelFiles& files);

    [[nodiscard]] std::string identity() const override;
    [[nodiscard]] std::optional<CaptionLength> measure(const std::string& caption) const override;
    /// captionIn reads the results.
    [[nodiscard]] std::vector<TensorMap> encode(std::span<const std::string> texts,
                                                const Placement& placement) const override;
    [[nodiscard]] TensorMap placeholder(std::span<const std::string> texts) const override;

private:
    /// Before any are cut off.
    [[nodiscard]] std::int64_t countTokens(const std::string& text) const;
    /// The instruction and the caption, cut to `limit` tokens of caption, and where those start.
    [[nodiscard]] std::pair<Shape, std::int64_t> llamaIds(std::string_view instruction, const std::string& text,
                                                          std::int64_t limit) const;
    [[nodiscard]] Shape clipIds(const std::string& text) const;

    Json m_llamaJson;
    Json m_clipJson;
    LlamaConfig m_llamaConfig;
    ClipTextConfig m_clipConfig;
    Component m_llama;
    Component m_clip;
    std::unique_ptr<Tokenizer> m_llamaTokenizer;
    std::unique_ptr<Tokenizer> m_clipTokenizer;
};

/// The form of an encoded caption that goes with latents of so many frames.
Caption captionIn(const TensorMap& encoded, std::int64_t latentFrames);
/// The reverse, with the same tokens for clips and for stills.
TensorMap asEncoded(const Caption& caption);

}  // namespace danlu::hunyuan
