#include "tasks/video/video_goals.h"

#include <cmath>

#include "dataset/data_defaults.h"

namespace danlu {
namespace {

/// Rules of thumb, not results of experiments.
struct Preset {
    double stepsFactor = 1;
    /// The goal makes the samples shorter or smaller, so each shows less of an item and takes less time.
    double epochsFactor = 1;
    double shiftFactor = 1;
    double captionDropout = 0;
};

Preset presetOf(const std::string& goal) {
    // A style should come through whatever the caption says.
    if (goal.ends_with("style")) return {.stepsFactor = 1.5, .epochsFactor = 2.5, .captionDropout = 0.1};
    // Likeness lies in the detail, which the low noise levels teach.
    if (goal.ends_with("subject")) return {.epochsFactor = 3, .shiftFactor = 0.6};
    return {.epochsFactor = 2, .captionDropout = 0.05};
}

constexpr int kMostPreviewSteps = 20;
constexpr int kMostPreviewFrames = 33;

/// Every saved LoRA gets a preview, so a preview has to be cheap.
Json withBriefPreviews(Json defaults, const JobFile& file, const Geometry& geometry) {
    if (defaults.contains("preview.steps") && (file.has("goal") || defaults.contains("train.epochs")))
        defaults["preview.steps"] = std::min(defaults["preview.steps"].get<int>(), kMostPreviewSteps);
    // A motion shows only at its full length.
    const int frames = file.values().value("data.frames", defaults.value("data.frames", 0));
    const int most = std::max(kMostPreviewFrames, framesToHear(geometry));
    if (frames > most && defaults.contains("train.epochs") && file.values().value("goal", "") != "motion")
        defaults["preview.frames"] = most;
    return defaults;
}

}  // namespace

Json defaultsForGoal(Json defaults, const JobFile& file, const Geometry& geometry) {
    if (!file.has("goal")) return withBriefPreviews(std::move(defaults), file, geometry);
    const Preset preset = presetOf(file.at("goal"));
    const auto change = [&](const char* key, const auto& rule) {
        if (defaults.contains(key)) defaults[key] = rule(defaults[key]);
    };
    defaults = shapedForGoal(std::move(defaults), file, geometry);
    change("train.steps", [&](double steps) { return std::lround(steps * preset.stepsFactor); });
    change("train.timestep_shift",
           [&](double shift) { return shift > 1 ? std::max(1.0, shift * preset.shiftFactor) : shift; });
    change("train.epochs", [&](double epochs) { return std::lround(epochs * preset.epochsFactor); });
    // A family that names a share has its reason, such as never being sampled without a caption.
    defaults.emplace("train.caption_dropout", preset.captionDropout);
    return withBriefPreviews(std::move(defaults), file, geometry);
}

}  // namespace danlu
