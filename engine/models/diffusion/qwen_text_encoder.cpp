#include "models/diffusion/qwen_text_encoder.h"

#include <algorithm>

#include "weights/checksum.h"

namespace danlu {
namespace {

constexpr std::int64_t kWidestMiniatureQwen = 512;

bool seesPictures(const LlamaArchitecture& architecture) {
    return std::string_view(architecture.modelType) == kQwen3Vl.modelType;
}

class QwenTextEncoder final : public TextEncoder {
public:
    QwenTextEncoder(const Json& config, const ModelFiles& files, QwenCaptions captions)
        : m_config(parseQwenEncoder(config)),
          m_captions(std::move(captions)),
          m_tokenizer(files.has(kTokenizer) ? files.tokenizer(kTokenizer) : nullptr) {
        // transformers norms its last state, which no release reads.
        files.requireFit(std::ranges::max(m_captions.states) < m_config.layers, kTextEncoder);
        m_encoder = {llamaHiddenStates(m_config, m_captions.states), files.weightsIfAny(kTextEncoder)};
        if (!m_tokenizer) return;
        // Another model's tokenizer would give ids that mean something else, and nothing would fail.
        const Shape mark = idsOf("<|im_start|>");
        files.requireFit(mark.size() == 1 && mark.front() < m_config.vocabulary, kTokenizer);
        m_dropped = m_captions.dropsOpening ? std::ssize(idsOf(m_captions.opening)) : 0;
    }

    [[nodiscard]] std::string identity() const override {
        // The ids of a varied text tell tokenizers apart, whichever files they were read from.
        const Json parts{tokenize("A quick brown fox, 12 lazy dogs; 一个红色圆形。"),
                         m_dropped,
                         m_captions.states,
                         m_config.rotaryBase,
                         m_config.epsilon,
                         fingerprint(*m_encoder.weights)};
        return checksumOf(parts.dump());
    }

    [[nodiscard]] std::optional<CaptionLength> measure(const std::string& caption) const override {
        if (!m_tokenizer) return std::nullopt;
        const std::int64_t tokens = std::ssize(idsOf(m_captions.opening + caption + m_captions.closing)) - m_dropped;
        return CaptionLength{static_cast<int>(tokens), static_cast<int>(m_captions.limit)};
    }

    [[nodiscard]] std::vector<TensorMap> encode(std::span<const std::string> texts,
                                                const Placement& placement) const override {
        std::vector<TensorMap> inputs;
        for (const std::string& text : texts) inputs.push_back({{"ids", at::tensor(tokenize(text)).unsqueeze(0)}});
        std::vector<TensorMap> encoded = runStreamed(m_encoder, std::move(inputs), placement);
        for (TensorMap& each : encoded) each = {{"text", each.at("hidden")[0].slice(0, m_dropped)}};
        return encoded;
    }

    [[nodiscard]] TensorMap placeholder(std::span<const std::string> texts) const override {
        std::int64_t longest = std::ssize(tokenize(""));
        for (const std::string& text : texts) longest = std::max(longest, std::ssize(tokenize(text)));
        return {{"text", at::empty({longest - m_dropped, std::ssize(m_captions.states), m_config.width}, at::kMeta)}};
    }

private:
    [[nodiscard]] Shape idsOf(const std::string& text) const {
        return m_tokenizer->encode(text, CaptionLength::kUncut);
    }

    /// An outline takes every caption for the longest possible.
    [[nodiscard]] Shape tokenize(const std::string& text) const {
        if (!m_tokenizer) return Shape(m_captions.limit);
        if (!m_captions.keepsClosing)
            return m_tokenizer->encode(m_captions.opening + text + m_captions.closing, m_dropped + m_captions.limit);
        const Shape closing = idsOf(m_captions.closing);
        Shape ids = m_tokenizer->encode(m_captions.opening + text, m_dropped + m_captions.limit - std::ssize(closing));
        ids.insert(ids.end(), closing.begin(), closing.end());
        return ids;
    }

    LlamaConfig m_config;
    QwenCaptions m_captions;
    std::unique_ptr<Tokenizer> m_tokenizer;
    Component m_encoder;
    std::int64_t m_dropped = 0;
};

std::optional<PartIdentity> identifyQwenEncoder(const LlamaArchitecture& architecture, const StoredShapes& shapes,
                                                const Json& stored) {
    const std::string table = "model.embed_tokens.weight";
    if (!shapes.has(table) || !shapes.has("model.layers.0.self_attn.q_norm.weight")) return std::nullopt;
    const Json own = stored.value("text_config", Json()).is_object() ? stored.at("text_config") : stored;
    if (own.contains("model_type") && own.at("model_type") != architecture.modelType) return std::nullopt;
    const Json released = qwen4bConfig(architecture);
    const bool isReleased = shapes.side(table, 1) == released.at("hidden_size");
    if (!isReleased && (own.empty() || shapes.side(table, 1) > kWidestMiniatureQwen)) return std::nullopt;
    const Json config = own.empty() ? released : own;
    PartIdentity identity{.variant = c10::str(architecture.title, isReleased ? "-4B" : " miniature"),
                          .config = config,
                          .network = llamaDecoder(parseQwenEncoder(config)),
                          .spare = {"lm_head.*"}};
    // For plain Qwen3, a vision tower is left over, and shows that the file is the other one's.
    if (seesPictures(architecture)) identity.spare.emplace_back("*visual.*");
    return identity;
}

}  // namespace

std::unique_ptr<const TextEncoder> makeQwenTextEncoder(const Json& config, const ModelFiles& files,
                                                       QwenCaptions captions) {
    return std::make_unique<QwenTextEncoder>(config, files, std::move(captions));
}

Json qwen4bConfig(const LlamaArchitecture& architecture) {
    return {{"model_type", architecture.modelType},
            {"vocab_size", 151936},
            {"hidden_size", 2560},
            {"intermediate_size", 9728},
            {"num_hidden_layers", 36},
            {"num_attention_heads", 32},
            {"num_key_value_heads", 8},
            {"rms_norm_eps", 1e-6},
            {"rope_theta", seesPictures(architecture) ? 5e6 : 1e6},
            {"tie_word_embeddings", true}};
}

LlamaConfig parseQwenEncoder(const Json& config) {
    return LlamaConfig::parse(config, config.value("model_type", Json()) == kQwen3Vl.modelType ? kQwen3Vl : kQwen3);
}

PartKind qwenEncoderKind(const LlamaArchitecture& architecture) {
    std::vector<Renaming> layouts{Renaming("transformers")};
    for (const char* trunk : {"", "model.language_model", "language_model"})
        layouts.push_back(Renaming("transformers").replace("^model", trunk));
    return {.key = kTextEncoder,
            .role = PartRole::TextEncoder,
            .layouts = layouts,
            .identify = std::bind_front(identifyQwenEncoder, architecture),
            .tokenizer = kTokenizer,
            .tokenizerFolders = {"comfy/text_encoders/qwen25_tokenizer"}};
}

}  // namespace danlu
