#include "runner/course/recipe.h"

#include <algorithm>
#include <cmath>

#include "job/course/automatic.h"
#include "job/course/time_limit.h"
#include "prepare/schedule.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {
namespace {

// Rules of thumb. A few items need more passes than many, and beyond some dozens each further one adds less.
constexpr double kFewestItemsCounted = 20;
constexpr double kMostItemsCountedFully = 50;
/// A picture costs a small part of what a clip does. ai-toolkit's example for Wan 2.2 trains on 2,000 of them.
constexpr double kPassesOverStills = 50;

double factorOf(const std::string& quality) {
    if (quality == "quick") return 0.5;
    return quality == "best" ? 2 : 1;
}

}  // namespace

Json withQuality(Json defaults, const std::string& quality) {
    for (const char* key : {"train.steps", "train.epochs"}) {
        if (defaults.contains(key))
            defaults[key] = std::max(1L, std::lround(defaults[key].get<double>() * factorOf(quality)));
    }
    return defaults;
}

int stepsForItems(int passes, int items, const Job& job, const SampleSet& samples, const std::string& quality) {
    const auto taught = std::ranges::count(samples.training, SourceRole::Teach, &Sample::role);
    const auto stills = std::ranges::count_if(
        samples.training, [](const Sample& each) { return each.role == SourceRole::Teach && each.bucket.frames == 1; });
    const double shareOfStills = static_cast<double>(stills) / static_cast<double>(taught);
    const double counted = items > kMostItemsCountedFully ? std::sqrt(kMostItemsCountedFully * items)
                                                          : std::max<double>(items, kFewestItemsCounted);
    const double each =
        std::lerp(static_cast<double>(passes), std::max<double>(passes, kPassesOverStills), shareOfStills);
    const double shown = std::max<double>(items, each * counted * factorOf(quality));
    // A bucket table has batches of its own, and shows each item about once an epoch.
    if (samples.training.front().chance) {
        const std::int64_t steps =
            SampleSchedule(samples, job.draws, job.seed).stepsIn(static_cast<int>(std::ceil(shown / items)));
        return static_cast<int>(std::min<std::int64_t>(steps, kEndlessSteps));
    }
    constexpr int kRound = 10;
    return static_cast<int>(std::ceil(shown / job.draws.batch / kRound)) * kRound;
}

int itemsToSpare(int items) {
    // Each is measured at four noise levels at every save, so more would cost more than they tell.
    constexpr int kItemsForOne = 20;
    constexpr int kMostSpared = 4;
    return std::min(items / kItemsForOne, kMostSpared);
}

void inheritChoices(JobFile& file) {
    const JobFolder folder(file.at("output").get<std::string>());
    if (CheckpointStore(folder).isEmpty() || !fs::exists(folder.jobFile())) return;
    const JobFile earlier = JobFile::read(folder.jobFile());
    inheritDataChoices(file, earlier);
    std::vector<std::string> keys{"train.precision", "train.base_precision", "train.optimizer"};
    if (file.has("goal")) keys.emplace_back("train.batch");
    for (const std::string& key : keys) {
        if (file.values().value(key, Json("auto")) == "auto" && earlier.has(key)) file.set(key, earlier.at(key));
    }
    // Release 0.1 had no such key, and no 8-bit products. Another base is timed anew.
    if (file.values().value("train.products", "auto") == "auto" &&
        file.values().value("train.base_precision", "") == earlier.values().value("train.base_precision", ""))
        file.set("train.products", earlier.values().value("train.products", "same"));

    // Release 0.1 did not record what it filled in, so all that its job leaves out counts as such.
    const std::optional<Json> record = automaticValues(folder);
    const Json automatic = record.value_or(earlier.values());
    const auto inherit = [&](const char* key) {
        if (earlier.has(key) && automatic.value(key, Json()) == earlier.at(key)) file.fill({{key, earlier.at(key)}});
    };
    for (const char* key : {"train.part", "train.batch", "train.learning_rate", "train.schedule", "train.warmup_steps",
                            "train.lora_targets", "train.save_every", "validation.samples", "preview.every"}) {
        inherit(key);
    }
    const bool keepsQuality =
        file.values().value("train.quality", "balanced") == earlier.values().value("train.quality", "balanced");
    const bool leavesLength = !file.has("train.steps") && !file.has("train.epochs") && !fillsItsHours(file);
    for (const char* key : {"train.steps", "train.epochs"}) {
        if (keepsQuality && leavesLength) inherit(key);
        // The folder's own job.toml has the length that followed from the earlier quality.
        if (!keepsQuality && record && file.has(key) && record->value(key, Json()) == file.at(key)) file.erase(key);
    }
}

}  // namespace danlu
