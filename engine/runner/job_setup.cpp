#include "runner/job_setup.h"

#include <bit>

#include "base/installation.h"
#include "job/job_folder.h"
#include "models/catalogue.h"
#include "plan/report.h"
#include "prepare/schedule.h"
#include "runner/goal.h"
#include "runner/probes/card_rates.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {
namespace {

using RateList = std::array<double, sizeof(Rates) / sizeof(double)>;

/// A job that resumes on other hardware keeps what was chosen for it when it began, since that decides the result.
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
}

/// A model's defaults name every mode that it can train with.
void requireKnownMasks(const JobFile& file, const Json& defaults) {
    const std::string key = "train.mask_ratios";
    if (!file.has(key)) return;
    if (!defaults.contains(key)) throw InputError("masks_unsupported");
    for (const auto& [mode, share] : file.at(key).items()) {
        if (share > 0 && !defaults[key].contains(mode)) throw InputError("mask_mode_unsupported", {{"mode", mode}});
    }
}

}  // namespace

JobSetup JobSetup::from(JobFile file, Purpose purpose) {
    for (const char* required : {"output", "model.path"}) std::ignore = file.at(required);
    if (purpose == Purpose::Training) std::ignore = file.at("data.path");
    const ModelSource source = ModelSource::from(file);
    std::unique_ptr<Model> model = purpose == Purpose::Training ? openModel(source) : openOrOutlineModel(source);
    // The built-in dataset comes with prompts that none of its clips show.
    if (file.values().value("data.path", "") == kStarter) {
        file.fill({{"preview.prompts", JobFile::read(resourceFolder() / "starter/job.toml").at("preview.prompts")}});
    }
    const Json defaults = model->defaults(file.values().value("train.method", "") == "full");
    requireKnownMasks(file, defaults);
    Machine machine = purpose == Purpose::PlanningQueued ? detectMachine().afterOwnJobs() : detectMachine();
    std::vector<RankDevice> devices = selectDevices(file.values().value("parallel.devices", "auto"), machine);
    Task task = taskFor(*model);
    const bool spacesPreviews = !file.has("preview.every") && (file.has("goal") || task.traits.spacesPreviews);
    inheritChoices(file);
    Json given = file.values();
    const bool keepsWhatFits = file.values().value("train.method", "") == "full" && !file.has("train.keep_checkpoints");
    fillDefaults(file, presetFor(file, defaults, task, static_cast<int>(devices.size())), model->medium());
    Job job = Job::from(file);
    // Left open, a full finetune keeps as many checkpoints as the disk holds.
    if (keepsWhatFits) {
        file.erase("train.keep_checkpoints");
        job.keepCheckpoints = 1;  // The plan then counts the least that it needs.
    }
    // The first values are in the checkpoint, so their file may be gone.
    if (job.adapter && !CheckpointStore(JobFolder(job.output)).isEmpty()) job.adapter->initial.clear();
    if (!model->splitsSequence()) {
        if (job.parallel.sequence.value_or(1) > 1) throw InputError("sequence_split_unsupported");
        job.parallel.sequence = 1;
    }
    return {.file = std::move(file),
            .job = std::move(job),
            .model = std::move(model),
            .task = std::move(task),
            .machine = std::move(machine),
            .devices = std::move(devices),
            .given = std::move(given),
            .spacesPreviews = spacesPreviews};
}

PoolOptions JobSetup::join(const Processes& processes) {
    const RankDevice& mostShared = *std::ranges::max_element(devices, {}, &RankDevice::sharers);
    if (mostShared.sharers > 1 && (processes.count() > 1 || job.parallel.transport == "nccl")) {
        throw InputError("gpu_repeated", {{"number", mostShared.selector}});
    }
    if (processes.count() == 1) return PoolOptions::forDevices(devices, machine.cores);
    // Slurm may show each process only its own GPU.
    const int count = static_cast<int>(devices.size());
    const RankDevice own = devices[processes.localIndex() % count];
    PoolOptions pool = PoolOptions::forDevices({own}, std::max(1, machine.cores / count));
    pool.processes = processes;
    isLaunched = true;
    // All must come to the same plan, so all plan from the same figures.
    const Rates rates = withRememberedRates(std::exchange(devices, {}))[processes.localIndex() % count].rates;
    const Json figures{{"name", own.name},
                       {"budget", own.budgetBytes},
                       {"capability", own.computeCapability},
                       {"flops", own.flopsPerSecond},
                       {"capacity", own.capacityBytes},
                       {"rates", std::bit_cast<RateList>(rates)},
                       {"ram", machine.availableRamBytes}};
    for (const Json& theirs : processes.exchange("devices", figures)) {
        devices.push_back({.kind = own.kind,
                           .name = theirs.at("name"),
                           .budgetBytes = theirs.at("budget"),
                           .capped = own.capped,
                           .computeCapability = theirs.at("capability"),
                           .flopsPerSecond = theirs.at("flops"),
                           .capacityBytes = theirs.at("capacity"),
                           .rates = std::bit_cast<Rates>(theirs.at("rates").get<RateList>())});
        machine.availableRamBytes = std::min(machine.availableRamBytes, theirs.at("ram").get<std::int64_t>());
    }
    return pool;
}

PlanRequest JobSetup::planRequest(const SampleSet& samples) const {
    const std::optional<std::string>& ram = job.parallel.hostMemory;
    // Offloaded memory is pinned, so the system could not take any of it back for itself or for reading files.
    const std::int64_t forOffload = (ram ? parseBytes(*ram) : machine.availableRamBytes) / 100 * 85;
    return {&file, &job, &task, &samples, isLaunched ? devices : withRememberedRates(devices), forOffload};
}

Plan JobSetup::plan(const SampleSet& samples) {
    const bool fitsBatch = task.traits.shrinksBatch && given.contains("data.path") && !given.contains("train.batch");
    if (fitsBatch && samples.epochLength() < job.draws.batch) {
        // Otherwise one step would use up several epochs.
        job.draws.batch = static_cast<int>(samples.epochLength());
        file.set("train.batch", job.draws.batch);
    }
    const Json fitting = task.generator->defaultsFor(samples);
    for (const auto& [key, value] : fitting.items()) {
        if (!given.contains(key)) file.set(key, value);
    }
    Plan plan = makePlan(planRequest(samples));
    if (spacesPreviews && job.previewEvery > 0) {
        const std::int64_t steps =
            job.steps ? *job.steps : SampleSchedule(samples, job.draws, job.seed).stepsIn(job.epochs);
        job.previewEvery = previewInterval(job.previewEvery, steps, plan.chosen.stepSeconds, plan.previewSeconds);
        file.set("preview.every", job.previewEvery);
    }
    return plan;
}

void JobSetup::fixPrecision(const Plan& plan) {
    job.precision = precisionName(plan.precision);
    job.baseFormat = plan.precision.base;
    job.optimizer = plan.optimizer;
    file.set("train.optimizer", nameOf(plan.optimizer));
    file.set("train.precision", job.precision);
    file.set("train.base_precision", nameOf(plan.precision.base));
}

}  // namespace danlu
