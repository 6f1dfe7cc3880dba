#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "protocol/wire.h"

namespace danlu {

/// One way to run a job's step, with what the planner predicts for it.
struct PlanOption {
    int stage = 0;
    /// As `parallel.checkpointing` takes it: a mode, or the number of blocks by mode.
    Json checkpointing = "none";
    std::vector<std::string> offload;
    int sequence = 1;
    int microBatch = 1;

    bool fits = false;
    /// It does not fit although the devices would hold it.
    bool lacksRam = false;
    /// By rank, and of tensors alone, as a step measures it.
    std::vector<std::int64_t> peakBytes;
    std::int64_t hostBytes = 0;
    std::int64_t pinnedBytes = 0;
    double stepSeconds = 0;

    /// The settings, by dotted key, that make a job run in this way.
    [[nodiscard]] Json settings() const;
};

/// What a device's memory holds at its peak, in bytes.
struct MemoryParts {
    std::int64_t weights = 0;
    std::int64_t gradients = 0;
    std::int64_t optimizer = 0;
    std::int64_t activations = 0;
    /// The allowance for the driver, the libraries and fragmentation.
    std::int64_t reserve = 0;
};

struct RankMemory {
    std::string name;
    std::int64_t capacityBytes = 0;
    /// What is free of the capacity.
    std::int64_t budgetBytes = 0;
    std::int64_t neededBytes = 0;
    MemoryParts parts;
    /// As `parallel.devices` and the list of GPUs number it. Other devices count from 0. Release 0.1 did not give it.
    std::optional<int> number;
};

/// Settings, by dotted key, under which a refused job would fit, or any job be faster.
struct PlanAdvice {
    Json settings = Json::object();
    Message reason;
};

/// Whose speed the times rest on.
struct SpeedBasis {
    /// The slowest card, or the one that stands for a card of which only the memory is known.
    std::string card;
    /// False while it is guessed from the card's nominal figures.
    bool measured = false;
    Message note;
};

/// A whole job's predicted time, in seconds.
struct TimeParts {
    /// Loading the model, and the rehearsal.
    double start = 0;
    /// As if the cache were empty.
    double encoding = 0;
    double training = 0;
    double previews = 0;
    double validation = 0;
    double saving = 0;
    double exporting = 0;

    [[nodiscard]] double total() const {
        return start + encoding + training + previews + validation + saving + exporting;
    }
};

/// An item is a clip, a picture, a recording or a text. A long clip gives several samples.
struct ItemCounts {
    int training = 0;
    int validation = 0;
    int leftOut = 0;
    /// In one epoch.
    std::int64_t samples = 0;
    /// No dataset is named, so a usual one stands in.
    bool assumed = false;
};

/// What the job would be with a value of `train.quality` in the place of its own length, and with no time limit.
struct QualityForecast {
    std::string quality;
    std::int64_t steps = 0;
    double seconds = 0;
};

/// One of the networks that a job trains in turn.
struct PartForecast {
    std::string name;
    std::int64_t steps = 0;
    double seconds = 0;
};

/// What a job will do from its first step to its export.
struct JobForecast {
    TimeParts time;
    std::int64_t steps = 0;
    double epochs = 0;
    /// `train.hours` or `train.finish_by` ends the job, counted from now, and so decides `steps`.
    bool heldToTime = false;
    /// Not even one step fits in that time.
    bool missesTime = false;
    /// What `time` would come to without `train.finish_by`.
    double secondsWithoutDeadline = 0;
    /// About the job's time limit.
    std::vector<Message> warnings;
    ItemCounts items;
    /// Quick, balanced and best.
    std::vector<QualityForecast> qualities;
    /// Empty unless there are two.
    std::vector<PartForecast> parts;
    /// The checkpoints that will be saved, and the times that previews will be made.
    std::int64_t saves = 0;
    std::int64_t previews = 0;
    /// By dotted key, the sizes and intervals as they take effect, which may differ from the job's values.
    Json used = Json::object();
    /// The keys of the plan's `job` that the user did not choose.
    std::vector<std::string> automatic;
    /// The files, or the model's folder, from the job's folder.
    std::vector<std::string> results;
};

/// The planner's answer, which `danlu-cli plan --json` prints and a run sends as its `plan` event.
struct PlanReport {
    static constexpr const char* kEventName = "plan";

    /// If nothing fits, this is the leanest option.
    PlanOption chosen;
    std::optional<Medium> medium;
    std::string devices;
    std::optional<std::string> hostMemory;
    std::int64_t hostBudgetBytes = 0;
    std::string precision;
    std::string basePrecision;
    std::string products;
    std::string optimizer;
    std::int64_t diskBytes = 0;
    /// Each rank's peak bytes, by phase.
    std::map<std::string, std::vector<std::int64_t>> phases;
    double previewSeconds = 0;
    bool stepSecondsEstimated = true;
    std::vector<RankMemory> ranks;
    /// The reasons of the advice come last among these.
    std::vector<Message> reasons;
    std::vector<PlanAdvice> advice;
    std::vector<PlanOption> alternatives;

    // Release 0.1 gave none of these four, and a plan that does not fit has no stage or checkpointing to explain.
    /// The plan in one plain sentence, or why nothing fits.
    std::optional<Message> summary;
    std::optional<Message> stageReason;
    std::optional<Message> checkpointingReason;
    std::optional<SpeedBasis> speed;

    /// Only the command gives these three: every setting as resolved, by dotted key, the steps, and the forecast.
    std::optional<Json> job;
    std::optional<std::int64_t> steps;
    std::optional<JobForecast> forecast;
};

void mapFields(Wire& wire, PlanOption& option);
void mapFields(Wire& wire, MemoryParts& parts);
void mapFields(Wire& wire, RankMemory& rank);
void mapFields(Wire& wire, PlanAdvice& advice);
void mapFields(Wire& wire, SpeedBasis& speed);
void mapFields(Wire& wire, TimeParts& time);
void mapFields(Wire& wire, ItemCounts& items);
void mapFields(Wire& wire, QualityForecast& quality);
void mapFields(Wire& wire, PartForecast& part);
void mapFields(Wire& wire, JobForecast& forecast);
void mapFields(Wire& wire, PlanReport& plan);

}  // namespace danlu
