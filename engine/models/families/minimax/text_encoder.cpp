#include "models/families/minimax/text_encoder.h"

#include <algorithm>
#include <array>

#include "models/discovery/config_reader.h"
#include "models/shared/vision/feature_slots.h"
#include "models/shared/vision/patches.h"
#include "tokenizers/tokenizer.h"
#include "weights/checksum.h"

namespace danlu::minimax {
namespace {

constexpr std::int64_t kReleasedEncoderWidth = 5120;
constexpr std::int64_t kLayersRead = 50;
/// The makers set no limit, and their own prompts have several hundred tokens.
constexpr std::int64_t kLongestCaption = 2048;
constexpr FeatureBudget kKeyframeFeatures{64, 16384};
constexpr const char* kPictureLabel = "<Picture 1>: ";
constexpr std::int64_t kUsualLabelTokens = 6;

/// Only the makers' tokenizer_config.json names these, and ComfyUI's tokenizer is Qwen's own. Their ids follow Qwen's
/// last, which lies 16 after that of <|vision_start|>.
constexpr std::array<std::string_view, 7> kFurtherTokens{
    "<d>", "</d>", "<|cutoff|>", "<|lyrics_start|>", "<|lyrics_end|>", "<|caption_start|>", "<|caption_end|>"};
constexpr std::int64_t kFurtherTokensAfterVisionStart = 17;

Json releasedEncoder() {
    return {{"text_config",
             {{"model_type", kQwen3Vl.modelType},
              {"vocab_size", 151936},
              {"hidden_size", kReleasedEncoderWidth},
              {"intermediate_size", 25600},
              {"num_hidden_layers", 64},
              {"num_attention_heads", 64},
              {"num_key_value_heads", 8},
              {"rope_theta", 5e6}}}};
}

class SeeingTextEncoder final : public TextEncoder {
public:
    SeeingTextEncoder(EncoderConfig config, const ModelFiles& files)
        : m_config(std::move(config)),
          m_weights(files.weightsIfAny(kTextEncoder)),
          m_tokenizer(files.has(kTokenizer) ? files.tokenizer(kTokenizer) : nullptr) {
        if (!m_tokenizer) return;
        // Another model's tokenizer would give ids that mean something else, and nothing would fail.
        const auto idOf = [&](const char* token) {
            const Shape ids = m_tokenizer->encode(token, CaptionLength::kUncut);
            files.requireFit(ids.size() == 1, kTokenizer);
            return ids.front();
        };
        m_visionStart = idOf("<|vision_start|>");
        m_visionEnd = idOf("<|vision_end|>");
        m_imagePad = idOf("<|image_pad|>");
        files.requireFit(
            m_visionStart + kFurtherTokensAfterVisionStart + std::ssize(kFurtherTokens) <= m_config.decoder.vocabulary,
            kTokenizer);
    }

    [[nodiscard]] std::string identity() const override {
        // The ids of a varied text tell tokenizers apart, whichever files they were read from.
        const Json parts{"MiniMax-H3",
                         idsOf("A quick brown fox, 12 lazy dogs; <d>一个红色圆形。</d>"),
                         m_config.decoder.rotaryBase,
                         m_config.decoder.epsilon,
                         m_config.rotaryAxes,
                         fingerprint(*m_weights)};
        return checksumOf(parts.dump());
    }

    [[nodiscard]] std::optional<CaptionLength> measure(const std::string& caption) const override {
        if (!m_tokenizer) return std::nullopt;
        return CaptionLength{static_cast<int>(idsOf(caption).size()), static_cast<int>(kLongestCaption)};
    }

    [[nodiscard]] std::vector<TensorMap> encode(std::span<const std::string> texts,
                                                const Placement& placement) const override {
        std::vector<TensorMap> inputs;
        inputs.reserve(texts.size());
        for (const std::string& text : texts) inputs.push_back({{"ids", at::tensor(captionIds(text)).unsqueeze(0)}});
        std::vector<TensorMap> encoded =
            runStreamed({llamaLayers(m_config.decoder, m_config.layers), m_weights}, std::move(inputs), placement);
        for (TensorMap& each : encoded) each = {{"text", each.at("hidden")[0]}};
        return encoded;
    }

    [[nodiscard]] TensorMap placeholder(std::span<const std::string> texts) const override {
        std::int64_t longest = 1;
        for (const std::string& text : texts) longest = std::max(longest, std::ssize(captionIds(text)));
        return {{"text", states(longest)}};
    }

    [[nodiscard]] bool readsStart() const override { return true; }

    [[nodiscard]] std::vector<TensorMap> encodeWithStart(std::span<const std::string> texts,
                                                         std::span<const Frames> pictures,
                                                         const Placement& placement) const override {
        std::vector<TensorMap> views;
        views.reserve(pictures.size());
        for (const Frames& picture : pictures) views.push_back({{"pixels", viewOf(picture, placement)}});
        std::vector<TensorMap> inputs =
            runStreamed({qwenTower(m_config.tower), m_weights}, std::move(views), placement);

        const Shape label = labelIds();
        for (std::size_t i = 0; i < texts.size(); ++i) {
            const auto [rows, columns] = gridFor(pictures[i].height, pictures[i].width);
            const Shape caption = captionIds(texts[i]);
            Shape ids = label;
            ids.push_back(m_visionStart);
            ids.insert(ids.end(), rows * columns, m_imagePad);
            ids.push_back(m_visionEnd);
            ids.insert(ids.end(), caption.begin(), caption.end());
            const PromptLayout layout = layOutPrompt(ids, {m_imagePad, 1, rows, columns}, std::ssize(ids),
                                                     m_config.decoder, m_config.rotaryAxes);
            inputs[i].insert(
                {{"ids", at::tensor(ids).unsqueeze(0)}, {"slots", layout.slots}, {kRopeTable, layout.ropeTable}});
        }
        const Network decoder = withFeatureSlots(llamaLayers(m_config.decoder, m_config.layers),
                                                 static_cast<int>(m_config.tower.deepLayers.size()));
        std::vector<TensorMap> encoded = runStreamed({decoder, m_weights}, std::move(inputs), placement);
        for (std::size_t i = 0; i < encoded.size(); ++i) {
            const Tensor all = encoded[i].at("hidden")[0];
            const std::int64_t end = std::ssize(label) + seenTokens(pictures[i].height, pictures[i].width);
            encoded[i] = {{kStartLabel, all.slice(0, 0, std::ssize(label))},
                          {kStartSeen, all.slice(0, std::ssize(label), end)},
                          {"text", all.slice(0, end)}};
        }
        return encoded;
    }

    [[nodiscard]] TensorMap startPlaceholder(const Bucket& size) const override {
        return {{kStartLabel, states(std::ssize(labelIds()))},
                {kStartSeen, states(seenTokens(size.height, size.width))}};
    }

private:
    [[nodiscard]] Tensor states(std::int64_t tokens) const {
        return at::empty({tokens, m_config.decoder.width}, at::kMeta);
    }

    [[nodiscard]] Shape idsOf(std::string_view text) const {
        Shape ids;
        const auto addPlain = [&](std::string_view part) {
            const Shape more = m_tokenizer->encode(part, CaptionLength::kUncut);
            ids.insert(ids.end(), more.begin(), more.end());
        };
        std::size_t done = 0;
        for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
            const auto* token = std::ranges::find_if(
                kFurtherTokens, [&](std::string_view each) { return text.substr(at).starts_with(each); });
            if (token == kFurtherTokens.end()) continue;
            addPlain(text.substr(done, at - done));
            ids.push_back(m_visionStart + kFurtherTokensAfterVisionStart + (token - kFurtherTokens.begin()));
            done = at + token->size();
        }
        addPlain(text.substr(done));
        return ids;
    }

    /// The network needs a token, and others have found that it takes one space for no caption. An outline counts a
    /// token for each byte, which no caption exceeds.
    [[nodiscard]] Shape captionIds(const std::string& text) const {
        const std::string caption = text.empty() ? " " : text;
        Shape ids = m_tokenizer ? idsOf(caption) : Shape(caption.size());
        ids.resize(std::min(std::ssize(ids), kLongestCaption));
        return ids;
    }

    [[nodiscard]] Shape labelIds() const { return m_tokenizer ? idsOf(kPictureLabel) : Shape(kUsualLabelTokens); }

    [[nodiscard]] std::pair<std::int64_t, std::int64_t> gridFor(int height, int width) const {
        return m_config.tower.featureGrid(height, width, 1, kKeyframeFeatures);
    }

    /// With the marks at both ends.
    [[nodiscard]] std::int64_t seenTokens(int height, int width) const {
        const auto [rows, columns] = gridFor(height, width);
        return rows * columns + 2;
    }

    /// On the host. The one frame fills all of a patch's.
    [[nodiscard]] Tensor viewOf(const Frames& picture, const Placement& placement) const {
        const QwenTowerConfig& tower = m_config.tower;
        const auto [rows, columns] = gridFor(picture.height, picture.width);
        const std::int64_t side = tower.patch * tower.merge;
        const Tensor bytes = resizedPictures(picturesOf(picture).slice(0, 0, 1), rows * side, columns * side);
        return towerPixels(bytes.transpose(0, 1).expand({-1, tower.framesInPatch, -1, -1}), {at::kCPU, placement.type});
    }

    EncoderConfig m_config;
    std::shared_ptr<const TensorSource> m_weights;
    std::unique_ptr<Tokenizer> m_tokenizer;
    // Without a tokenizer, all other ids are 0.
    std::int64_t m_visionStart = 1;
    std::int64_t m_visionEnd = 2;
    std::int64_t m_imagePad = 3;
};

std::optional<PartIdentity> identifySeeingEncoder(const StoredShapes& shapes, const Json& stored) {
    constexpr std::int64_t kWidestMiniature = 512;
    const std::string table = "model.language_model.embed_tokens.weight";
    if (!shapes.has(table) || !shapes.has("model.visual.deepstack_merger_list.0.norm.weight")) return std::nullopt;
    const bool isReleased = shapes.side(table, 1) == kReleasedEncoderWidth;
    const bool hasConfig = stored.value("text_config", Json()).is_object() && stored.contains("vision_config");
    if (!isReleased && (!hasConfig || shapes.side(table, 1) > kWidestMiniature)) return std::nullopt;
    // The config of a released one that was cut off may count only the layers that are left.
    const Json config = isReleased ? Json::object() : stored;
    const EncoderConfig parsed = EncoderConfig::parse(config);
    PartIdentity identity{.variant = isReleased ? "Qwen3-VL-32B" : "Qwen3-VL miniature",
                          .config = config,
                          .network = parsed.network(),
                          .spare = {"lm_head.*", "*language_model.norm.weight", "model.norm.weight"}};
    for (std::int64_t layer = parsed.layers; layer < parsed.decoder.layers; ++layer)
        identity.spare.push_back(c10::str("*.layers.", layer, ".*"));
    return identity;
}

}  // namespace

EncoderConfig EncoderConfig::parse(const Json& config) {
    const Json whole = config.empty() ? releasedEncoder() : config;
    LlamaConfig decoder = LlamaConfig::parse(whole.at("text_config"), kQwen3Vl);
    decoder.trunk = "model.language_model.";
    // transformers norms its last state, so a miniature's is the one before.
    EncoderConfig parsed{.decoder = decoder,
                         .tower = QwenTowerConfig::parse(whole, decoder),
                         .rotaryAxes = qwenRotaryAxes(whole.at("text_config"), decoder.headWidth / 2),
                         .layers = std::min(kLayersRead, decoder.layers - 1)};
    ConfigReader(whole, kQwen3Vl.title)
        .check("text_config", parsed.layers >= std::max<std::int64_t>(1, std::ssize(parsed.tower.deepLayers)));
    return parsed;
}

Network EncoderConfig::network() const {
    return bothHalves(qwenTower(tower), llamaLayers(decoder, layers));
}

PartKind textEncoderKind() {
    return {
        .key = kTextEncoder,
        .role = PartRole::TextEncoder,
        .layouts = {Renaming("transformers"), Renaming("transformers").replace("^model", ""),
                    Renaming("comfyui").replace("^model.visual", "visual").replace("^model.language_model", "model"),
                    Renaming("comfyui").replace("^model.language_model", "model")},
        .identify = identifySeeingEncoder,
        .tokenizer = kTokenizer,
        .tokenizerFolders = {"comfy/text_encoders/qwen25_tokenizer"}};
}

std::unique_ptr<const TextEncoder> makeTextEncoder(const EncoderConfig& config, const ModelFiles& files) {
    return std::make_unique<SeeingTextEncoder>(config, files);
}

}  // namespace danlu::minimax
