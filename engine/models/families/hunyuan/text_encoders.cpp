#include "models/families/hunyuan/text_encoders.h"

#include "models/families/hunyuan/files.h"
#include "weights/checksum.h"

namespace danlu::hunyuan {
namespace {

struct Instruction {
    /// The name of its result.
    const char* key;
    const char* text;
    /// With Llama 3's tokenizer, up to the caption.
    std::int64_t releasedTokens;
};

// The model was trained on exactly these bytes. They are from hyvideo/constants.py in Tencent/HunyuanVideo.
constexpr Instruction kForClips{
    "text",
    "Describe the video by detailing the following aspects: "
    "1. The main content and theme of the video."
    "2. The color, shape, size, texture, quantity, text, and spatial relationships of the objects."
    "3. Actions, events, behaviors temporal relationships, physical movement changes of the objects."
    "4. background environment, light, style and atmosphere."
    "5. camera angles, movements, and transitions used in the video:",
    95};
constexpr Instruction kForStills{"still_text",
                                 "Describe the image by detailing the color, shape, size, texture, quantity, text, "
                                 "spatial relationships of the objects and background:",
                                 36};

constexpr std::int64_t kNoLimit = std::numeric_limits<int>::max();

TensorMap asInput(const Shape& ids) {
    return {{"ids", at::tensor(ids).unsqueeze(0)}};
}

/// Another model's tokenizer would give ids that mean something else, and nothing would fail.
std::unique_ptr<Tokenizer> checkedTokenizer(const ModelFiles& files, const char* key, const char* ownToken,
                                            std::int64_t vocabulary) {
    if (!files.has(key)) return nullptr;
    std::unique_ptr<Tokenizer> opened = files.tokenizer(key);
    const Shape ids = opened->encode(ownToken, kCaptionTokens);
    files.requireFit(ids.size() == opened->encode("", kCaptionTokens).size() + 1 && std::ranges::max(ids) < vocabulary,
                     key);
    return opened;
}

}  // namespace

TextEncoders::TextEncoders(const DitConfig& transformer, const ModelFiles& files)
    : m_llamaJson(files.has(kTextEncoder) ? files.config(kTextEncoder) : releasedLlama()),
      m_clipJson(files.has(kTextEncoder2) ? files.config(kTextEncoder2) : releasedClip()),
      m_llamaConfig(LlamaConfig::parse(m_llamaJson)),
      m_clipConfig(ClipTextConfig::parse(m_clipJson)),
      m_llama{llamaLayers(m_llamaConfig, m_llamaConfig.layers - kSkippedLayers), files.weightsIfAny(kTextEncoder)},
      m_clip{clipTextNetwork(m_clipConfig), files.weightsIfAny(kTextEncoder2)} {
    files.requireFit(m_llamaConfig.width == transformer.textWidth, kTextEncoder);
    files.requireFit(m_clipConfig.width == transformer.pooledWidth, kTextEncoder2);
    m_llamaTokenizer = checkedTokenizer(files, kTokenizer, "<|eot_id|>", m_llamaConfig.vocabulary);
    m_clipTokenizer = checkedTokenizer(files, kTokenizer2, "<|startoftext|>", m_clipConfig.vocabulary);
}

std::optional<CaptionLength> TextEncoders::measure(const std::string& caption) const {
    if (!m_llamaTokenizer) return std::nullopt;
    return CaptionLength{static_cast<int>(countTokens(caption)), kCaptionTokens};
}

std::pair<Shape, std::int64_t> TextEncoders::llamaIds(std::string_view instruction, const std::string& text,
                                                      std::int64_t limit) const {
    // Some copies of the tokenizer leave the first token to their caller.
    const char* start = m_llamaTokenizer->encode("", kNoLimit).empty() ? "<|begin_of_text|>" : "";
    const std::string opening = c10::str(start, "<|start_header_id|>system<|end_header_id|>\n\n", instruction,
                                         "<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n");
    const std::int64_t skipped = std::ssize(m_llamaTokenizer->encode(opening, kNoLimit));
    return {m_llamaTokenizer->encode(opening + text + "<|eot_id|>", skipped + limit), skipped};
}

Shape TextEncoders::clipIds(const std::string& text) const {
    if (!m_clipTokenizer) return Shape(m_clipConfig.positions);
    Shape ids = m_clipTokenizer->encode(text, m_clipConfig.positions);
    // The caption itself may spell the end token.
    if (!ids.empty()) ids.erase(std::ranges::find(ids, ids.back()) + 1, ids.end());
    return ids;
}

std::vector<TensorMap> TextEncoders::encode(std::span<const std::string> texts, const Placement& placement) const {
    std::vector<TensorMap> llamaInputs;
    std::vector<TensorMap> clipInputs;
    Shape skipped;
    for (const std::string& text : texts) {
        for (const Instruction& instruction : {kForClips, kForStills}) {
            const auto [ids, start] = m_llamaTokenizer ? llamaIds(instruction.text, text, kCaptionTokens)
                                                       : std::pair(Shape(instruction.releasedTokens + kCaptionTokens),
                                                                   instruction.releasedTokens);
            llamaInputs.push_back(asInput(ids));
            skipped.push_back(start);
        }
        clipInputs.push_back(asInput(clipIds(text)));
    }
    const std::vector<TensorMap> states = runStreamed(m_llama, std::move(llamaInputs), placement);
    // CLIP is small, and bf16 would cost it more precision than its makers' fp16 does.
    std::vector<TensorMap> encoded = runStreamed(m_clip, std::move(clipInputs), {placement.device, at::kFloat});
    std::size_t next = 0;
    for (TensorMap& caption : encoded) {
        caption["pooled"] = caption.at("pooled")[0];
        for (const Instruction& instruction : {kForClips, kForStills}) {
            caption[instruction.key] = states[next].at("hidden")[0].slice(0, skipped[next]);
            ++next;
        }
    }
    return encoded;
}

TensorMap TextEncoders::placeholder(std::span<const std::string> texts) const {
    std::int64_t longest = m_llamaTokenizer ? 1 : kCaptionTokens;
    for (const std::string& text : texts) {
        if (longest < kCaptionTokens) longest = std::clamp(countTokens(text), longest, kCaptionTokens);
    }
    return asEncoded(
        {at::empty({longest, m_llamaConfig.width}, at::kMeta), at::empty({m_clipConfig.width}, at::kMeta)});
}

std::int64_t TextEncoders::countTokens(const std::string& text) const {
    const auto [ids, skipped] = llamaIds("", text, kNoLimit);
    return std::ssize(ids) - skipped;
}

std::string TextEncoders::identity() const {
    // The ids of a varied text tell tokenizers apart, whichever files they were read from.
    const std::string probe = "A quick brown fox, 12 lazy dogs; 一个红色圆形向左移动。";
    const Json ids{llamaIds(kForClips.text, probe, kCaptionTokens), clipIds(probe)};
    const std::string contents = checksumOf(ids.dump() + fingerprint(*m_llama.weights) + fingerprint(*m_clip.weights));
    return checksumOf(m_llamaJson.dump() + m_clipJson.dump() + contents);
}

Caption captionIn(const TensorMap& encoded, std::int64_t latentFrames) {
    return {encoded.at(latentFrames == 1 ? kForStills.key : kForClips.key), encoded.at("pooled")};
}

TensorMap asEncoded(const Caption& caption) {
    return {{kForClips.key, caption.tokens_LD}, {kForStills.key, caption.tokens_LD}, {"pooled", caption.pooled_D}};
}

}  // namespace danlu::hunyuan
