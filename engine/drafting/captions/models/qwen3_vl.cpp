#include "drafting/captions/models/qwen3_vl.h"

#include <fmt/format.h>

#include <cmath>

#include "drafting/captions/models/patches.h"
#include "drafting/captions/models/qwen3_vl_tower.h"
#include "models/discovery/config_reader.h"

namespace danlu::drafting::captions {
namespace {

/// In features, of all views together. The makers' processors go up to 16,384 and 12,288, which a caption does not
/// need.
struct FeatureBudget {
    double fewest = 0;
    double most = 0;
};

constexpr FeatureBudget kStillBudget{64, 1024};
constexpr FeatureBudget kClipBudget{2, 2048};

/// The rows and columns of a view's features, by the rule of the makers' `smart_resize`.
std::pair<std::int64_t, std::int64_t> featureGrid(const QwenTowerConfig& config, const Footage& footage) {
    const auto side = static_cast<double>(config.patch * config.merge);
    const double rows = footage.frames.height / side;
    const double columns = footage.frames.width / side;
    const double views = footage.moves() ? footage.frames.count / static_cast<double>(config.framesInPatch) : 1;
    const FeatureBudget budget = footage.moves() ? kClipBudget : kStillBudget;
    const double rounded = std::nearbyint(views) * std::nearbyint(rows) * std::nearbyint(columns);
    const auto fitted = [&](double count) {
        const double exact = views * rows * columns;
        if (rounded > budget.most) return std::max(1.0, std::floor(count / std::sqrt(exact / budget.most)));
        if (rounded < budget.fewest) return std::ceil(count * std::sqrt(budget.fewest / exact));
        return std::nearbyint(count);
    };
    return {static_cast<std::int64_t>(fitted(rows)), static_cast<std::int64_t>(fitted(columns))};
}

VisualPrompt qwenPrompt(const QwenTowerConfig& config, const Footage& footage, const std::string& instruction) {
    const auto [rows, columns] = featureGrid(config, footage);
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

/// Time, row and column take turns, so that each has fast and slow channels. Time also takes what is left over.
std::vector<std::int64_t> interleavedAxes(const Json& text, std::int64_t pairs) {
    const ConfigReader whole(text, kQwen3Vl.title);
    const ConfigReader reader = whole.section(text.contains("rope_parameters") ? "rope_parameters" : "rope_scaling");
    const std::vector<std::int64_t> sections = reader.sizes("mrope_section", {24, 20, 20});
    reader.check("mrope_section", sections.size() == 3);
    std::vector<std::int64_t> axes(pairs);
    for (std::int64_t pair = 0; pair < pairs; ++pair) axes[pair] = pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    return axes;
}

}  // namespace

VisionLanguageDesign qwen3Vl(const Json& config) {
    const LlamaConfig decoder = decoderWithin(config, kQwen3Vl, "model.language_model.");
    const QwenTowerConfig vision = QwenTowerConfig::parse(config, decoder);
    return {.title = kQwen3Vl.title,
            .decoder = decoder,
            .tower = qwenTower(vision),
            .deepFeatures = static_cast<int>(vision.deepLayers.size()),
            .rotaryAxes = interleavedAxes(config.at("text_config"), decoder.headWidth / 2),
            .endOfTurn = "<|im_end|>",
            .limits = {.fps = 2, .mostFrames = 16, .stillSide = 2048, .frameSide = 1024},
            .prompt = std::bind_front(qwenPrompt, vision)};
}

}  // namespace danlu::drafting::captions
