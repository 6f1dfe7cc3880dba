#include "models/diffusion/t5_text_encoder.h"

#include "models/shared/umt5.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

class T5TextEncoder final : public TextEncoder {
public:
    T5TextEncoder(const Json& config, const ModelFiles& files, T5Captions captions)
        : m_configText(config.dump()),
          m_config(Umt5Config::parse(config)),
          m_captions(std::move(captions)),
          m_encoder{umt5Network(m_config), files.weightsIfAny(kTextEncoder)},
          m_tokenizer(files.has(kTokenizer) ? files.tokenizer(kTokenizer) : nullptr) {}

    [[nodiscard]] std::string identity() const override {
        const Json ids = tokenize(m_captions.probe);
        Json marked = m_captions.marks;
        marked.push_back(ids);
        return checksumOf(m_configText + (m_captions.marks.empty() ? ids : marked).dump() +
                          fingerprint(*m_encoder.weights));
    }

    [[nodiscard]] std::optional<CaptionLength> measure(const std::string& caption) const override {
        if (!m_tokenizer) return std::nullopt;
        return CaptionLength::of(m_tokenizer->encode(m_captions.clean(caption), CaptionLength::kUncut),
                                 m_captions.limit);
    }

    [[nodiscard]] std::vector<TensorMap> encode(std::span<const std::string> texts,
                                                const Placement& placement) const override {
        return encodeWithT5(m_encoder, texts, std::bind_front(&T5TextEncoder::tokenize, this), placement);
    }

    [[nodiscard]] TensorMap placeholder(std::span<const std::string> texts) const override {
        std::int64_t longest = 1;
        for (const std::string& text : texts) longest = std::max(longest, std::ssize(tokenize(text)));
        return {{"text", at::empty({longest, m_config.width}, at::kMeta)}};
    }

private:
    /// An outline takes every caption for the longest possible.
    [[nodiscard]] std::vector<std::int64_t> tokenize(std::string_view text) const {
        if (!m_tokenizer) return std::vector<std::int64_t>(m_captions.limit);
        return m_tokenizer->encode(m_captions.clean(text), m_captions.limit);
    }

    std::string m_configText;
    Umt5Config m_config;
    T5Captions m_captions;
    Component m_encoder;
    std::unique_ptr<Tokenizer> m_tokenizer;
};

}  // namespace

std::unique_ptr<const TextEncoder> makeT5TextEncoder(const Json& config, const ModelFiles& files, T5Captions captions) {
    return std::make_unique<T5TextEncoder>(config, files, std::move(captions));
}

}  // namespace danlu
