#include "runner/goal.h"

#include <cmath>

#include "dataset/data_defaults.h"

namespace danlu {
namespace {

/// Rules of thumb, not results of experiments.
struct Preset {
    double stepsFactor = 1;
    double shiftFactor = 1;
    double captionDropout = 0;
};

Preset presetOf(const std::string& goal) {
    // A style should come through whatever the caption says.
    if (goal == "style") return {.stepsFactor = 1.5, .captionDropout = 0.1};
    // Likeness lies in the detail, which the low noise levels teach.
    if (goal == "subject") return {.shiftFactor = 0.6};
    return {.captionDropout = 0.05};
}

constexpr int kMostPreviewSteps = 20;

}  // namespace

Json presetFor(const JobFile& file, Json defaults, const Model& model, int devices) {
    if (!file.has("goal")) return defaults;
    const int batch = defaults.at("train.batch");
    defaults["train.batch"] = (batch + devices - 1) / devices * devices;
    if (model.medium() != Medium::Video) return defaults;
    const Preset preset = presetOf(file.at("goal"));
    const auto change = [&](const char* key, const auto& rule) {
        if (defaults.contains(key)) defaults[key] = rule(defaults[key]);
    };
    defaults = shapedForGoal(std::move(defaults), file, model.geometry());
    change("train.steps", [&](double steps) { return std::lround(steps * preset.stepsFactor); });
    change("train.timestep_shift",
           [&](double shift) { return shift > 1 ? std::max(1.0, shift * preset.shiftFactor) : shift; });
    change("preview.steps", [](int steps) { return std::min(steps, kMostPreviewSteps); });
    // A family that names a share has its reason, such as never being sampled without a caption.
    defaults.emplace("train.caption_dropout", preset.captionDropout);
    return defaults;
}

int previewInterval(int wanted, std::int64_t steps, double stepSeconds, double previewSeconds) {
    // Below a tenth, to leave room for the estimates' error.
    constexpr double kShareOfRun = 0.08;
    const double affordable =
        static_cast<double>(steps) * stepSeconds * kShareOfRun / (1 - kShareOfRun) / previewSeconds;
    // One preview comes before the first step.
    const double intervals = std::max(1.0, std::floor(affordable) - 1);
    const auto least = static_cast<std::int64_t>(std::ceil(static_cast<double>(steps) / intervals));
    constexpr std::int64_t kRound = 10;
    return static_cast<int>(std::max<std::int64_t>(wanted, std::min(steps, (least + kRound - 1) / kRound * kRound)));
}

}  // namespace danlu
