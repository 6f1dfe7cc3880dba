#include "tasks/video/video_goals.h"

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

Json defaultsForGoal(Json defaults, const JobFile& file, const Geometry& geometry) {
    if (!file.has("goal")) return defaults;
    const Preset preset = presetOf(file.at("goal"));
    const auto change = [&](const char* key, const auto& rule) {
        if (defaults.contains(key)) defaults[key] = rule(defaults[key]);
    };
    defaults = shapedForGoal(std::move(defaults), file, geometry);
    change("train.steps", [&](double steps) { return std::lround(steps * preset.stepsFactor); });
    change("train.timestep_shift",
           [&](double shift) { return shift > 1 ? std::max(1.0, shift * preset.shiftFactor) : shift; });
    change("preview.steps", [](int steps) { return std::min(steps, kMostPreviewSteps); });
    // A family that names a share has its reason, such as never being sampled without a caption.
    defaults.emplace("train.caption_dropout", preset.captionDropout);
    return defaults;
}

}  // namespace danlu
