#include "drafting/captions/models/qwen3_vl.h"

#include <fmt/format.h>

#include "models/shared/vision/patches.h"
#include "models/shared/vision/qwen3_vl_tower.h"

namespace danlu::drafting::captions {
namespace {

// The makers' processors go up to 16,384 and 12,288 features, which a caption does not need.
constexpr FeatureBudget kStillBudget{64, 1024};
constexpr FeatureBudget kClipBudget{2, 2048};

VisualPrompt qwenPrompt(const QwenTowerConfig& config, const Footage& footage, const std::string& instruction) {
    const double views = footage.moves() ? footage.frames.count / static_cast<double>(config.framesInPatch) : 1;
    const auto [rows, columns] = config.featureGrid(footage.frames.height, footage.frames.width, views,
                                                    footage.moves() ? kClipBudget : kStillBudget);
    const std::int64_t side = config.patch * config.merge;
    const std::string placeholder = footage.moves() ? "<|video_pad|>" : "<|image_pad|>";
    std::string shown;
    std::vector<std::int64_t> frames;
    const auto step = static_cast<int>(config.framesInPatch);
    for (int first = 0; first < footage.frames.count; first += step) {
        // The last frame fills up the last view, and a still its only one.
        const int last = std::min(first + step, footage.frames.count) - 1;
        for (int frame = first; frame < first + step; ++frame) frames.push_back(std::min(frame, last));
        if (footage.moves())
            shown += fmt::format("<{:.1f} seconds>", (footage.secondsAt(first) + footage.secondsAt(last)) / 2);
        shown += "<|vision_start|>" + repeatedToken(placeholder, rows * columns) + "<|vision_end|>";
    }
    const Tensor pictures = resizedPictures(picturesOf(footage.frames), rows * side, columns * side);
    return {.text = "<|im_start|>user\n" + shown + instruction + "<|im_end|>\n<|im_start|>assistant\n",
            .placeholder = placeholder,
            .views_NCTHW = pictures.index_select(0, at::tensor(frames)).unflatten(0, {-1, step}).transpose(1, 2),
            .rows = rows,
            .columns = columns};
}

}  // namespace

VisionLanguageDesign qwen3Vl(const Json& config) {
    const LlamaConfig decoder = decoderWithin(config, kQwen3Vl, "model.language_model.");
    const QwenTowerConfig vision = QwenTowerConfig::parse(config, decoder);
    return {.title = kQwen3Vl.title,
            .decoder = decoder,
            .tower = qwenTower(vision),
            .deepFeatures = static_cast<int>(vision.deepLayers.size()),
            .rotaryAxes = qwenRotaryAxes(config.at("text_config"), decoder.headWidth / 2),
            .endOfTurn = "<|im_end|>",
            .limits = {.fps = 2, .mostFrames = 16, .stillSide = 2048, .frameSide = 1024},
            .prompt = std::bind_front(qwenPrompt, vision)};
}

}  // namespace danlu::drafting::captions
