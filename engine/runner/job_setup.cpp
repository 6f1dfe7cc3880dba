#include "runner/job_setup.h"

#include <bit>
#include <set>

#include "base/installation.h"
#include "hardware/card_locks.h"
#include "hardware/report.h"
#include "job/course/first_part.h"
#include "job/course/time_limit.h"
#include "job/job_folder.h"
#include "models/catalogue.h"
#include "plan/report.h"
#include "prepare/caption_variants.h"
#include "prepare/schedule.h"
#include "runner/course/recipe.h"
#include "runner/goal.h"
#include "runner/probes/card_rates.h"
#include "runner/training/resume.h"
#include "runner/turbo_twin.h"
#include "train/adapter_targets.h"
#include "train/checkpoints/checkpoint_store.h"
#include "train/helper_lora.h"

namespace danlu {
namespace {

using RateList = std::array<double, sizeof(Rates) / sizeof(double)>;

/// A job of two networks gives the first at least this share of its time, unless it is to fill all of that.
constexpr double kLeastTimeForFirstPart = 0.5;

bool isFullFinetune(const JobFile& file) {
    return file.values().value("train.method", "") == "full";
}

/// The built-in dataset comes with prompts that none of its clips show, and with settings for a LoRA of its own model.
void addStarterRecipe(Json& defaults, const JobFile& file) {
    if (file.values().value("data.path", "") != kStarter) return;
    const JobFile starter = JobFile::read(resourceFolder() / "starter/job.toml");
    const bool isItsJob = file.at("model.path") == kStarter && !isFullFinetune(file);
    for (const auto& [key, value] : starter.values().items()) {
        if (key == "preview.prompts" || (isItsJob && (key.starts_with("train.") || key.starts_with("preview."))))
            defaults[key] = value;
    }
}

std::unique_ptr<Model> openOtherPart(const JobFile& file, const std::string& part) {
    ModelSource source = ModelSource::from(file);
    source.part = part;
    return openOrOutlineModel(source);
}

/// For a job that trains both networks, or should: makes the defaults' epochs those of both together.
std::optional<PartTurn> planTurns(JobFile& file, Json& defaults) {
    if (!defaults.contains("train.part")) return std::nullopt;
    const std::string first = defaults.at("train.part");
    // These name the layers of one network.
    const char* narrowing = file.has("train.lora_targets") ? "train.lora_targets" : "train.initial_lora";
    if (file.has("goal") && !file.has(narrowing)) file.fill({{"train.part", kBothParts}});
    if (!trainsBothParts(file)) return std::nullopt;
    if (file.has(narrowing)) throw InputError("setting_needs_one_part", {{"key", narrowing}});
    std::string next;
    for (const Family& family : allFamilies()) {
        if (!family.trainableParts.empty() && family.trainableParts.front().name == first)
            next = family.trainableParts.front().next;
    }
    const int own = defaults.at("train.epochs");
    const int others = openOtherPart(file, next)->defaults(isFullFinetune(file)).at("train.epochs");
    defaults["train.epochs"] = own + others;
    return PartTurn{.name = first, .next = next, .firstShare = static_cast<double>(own) / (own + others)};
}

JobSetup withModel(const JobSetup& setup, std::unique_ptr<Model> model, PartTurn part) {
    Task task = taskFor(*model);
    return {.file = setup.file,
            .job = setup.job,
            .model = std::move(model),
            .task = std::move(task),
            .machine = setup.machine,
            .devices = setup.devices,
            .given = setup.given,
            .spacesPreviews = setup.spacesPreviews,
            .preset = setup.preset,
            .part = std::move(part),
            .startTime = setup.startTime,
            .isLaunched = setup.isLaunched,
            .otherMachine = setup.otherMachine};
}

/// Whether the family's length is a number of passes over the dataset's items.
bool followsRecipe(const JobSetup& setup) {
    return setup.task.traits.countsItems && setup.preset.contains("train.epochs");
}

int stepsInEpochs(int epochs, const Job& job, const SampleSet& samples) {
    const std::int64_t steps = SampleSchedule(samples, job.draws, job.seed).stepsIn(epochs);
    return static_cast<int>(std::min<std::int64_t>(steps, kEndlessSteps));
}

/// As Job::helperLora.
std::optional<fs::path> helperLoraOf(const JobFile& file, const Model& model, bool trains) {
    const std::string named = file.values().value("train.helper_lora", "");
    const std::optional<HubFiles> own = model.helperLora();
    if (named == kNoHelperLora || (named.empty() && !own)) return std::nullopt;
    fs::path path = named.empty() ? cachedHelperLora(model) : fs::path(named);
    if (own && path.empty() && trains)
        throw InputError("helper_lora_missing", {{"name", own->repository}, {"file", own->patterns.front()}});
    return path;
}

/// Other trainers adapt more layers than a job does by default, and a job that continues their file must too.
void coverInitialAdapter(Json& defaults, const JobFile& file, const Model& model) {
    const std::string key = "train.lora_targets";
    if (!file.has("train.initial_lora") || file.has(key) || isFullFinetune(file)) return;
    if (!CheckpointStore(JobFolder(file.at("output").get<std::string>())).isEmpty()) return;
    const std::vector<std::string> targets = targetsCovering(file.at("train.initial_lora").get<std::string>(), model,
                                                             defaults.value(key, std::vector<std::string>()));
    if (!targets.empty()) defaults[key] = targets;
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

/// Only slow previews are worth a card, and only an adapter is small enough to be handed over at each of them.
std::vector<RankDevice> cardsForPreviews(const JobSetup& setup) {
    const bool isWanted = setup.file.values().value("preview.idle_card", "auto") == "auto";
    if (!isWanted || !setup.job.adapter || !setup.task.traits.spacesPreviews) return {};
    if (setup.devices.front().kind != RankDevice::Kind::Gpu) return {};
    std::vector<RankDevice> cards = idleCards(setup.machine, setup.devices);
    for (RankDevice& card : cards) card = withRememberedRates({card}, setup.otherMachine).front();
    return cards;
}

}  // namespace

JobSetup JobSetup::from(JobFile file, Purpose purpose, Json otherMachine) {
    for (const char* required : {"output", "model.path"}) std::ignore = file.at(required);
    if (purpose == Purpose::Training) std::ignore = file.at("data.path");
    std::ignore = TimeLimit::from(file);
    inheritChoices(file);
    const ModelSource source = ModelSource::from(file);
    std::unique_ptr<Model> model = purpose == Purpose::Training ? openModel(source) : openOrOutlineModel(source);
    Json given = file.values();
    Json defaults = model->defaults(isFullFinetune(file));
    addStarterRecipe(defaults, file);
    std::shared_ptr<const Model> twin = openTurboTwin(file, *model, purpose == Purpose::Training);
    if (twin) defaults = withSamplingOf(*twin, std::move(defaults));
    std::optional<PartTurn> part = planTurns(file, defaults);
    coverInitialAdapter(defaults, file, *model);
    requireKnownMasks(file, defaults);
    Machine machine = otherMachine.is_null() ? detectMachine() : machineFromReport(otherMachine);
    if (purpose == Purpose::PlanningQueued) machine = machine.afterOwnJobs();
    std::vector<RankDevice> devices = selectDevices(file.values().value("parallel.devices", "auto"), machine);
    Task task = taskFor(*model);
    const bool spacesPreviews = !file.has("preview.every") && (file.has("goal") || task.traits.spacesPreviews);
    const bool keepsWhatFits = isFullFinetune(file) && !file.has("train.keep_checkpoints");
    Json preset = presetFor(file, defaults, task, static_cast<int>(devices.size()));
    fillDefaults(file, withQuality(preset, file.values().value("train.quality", "")), model->medium());
    Job job = Job::from(file);
    task.exporter->check(job);
    job.helperLora = helperLoraOf(file, *model, purpose == Purpose::Training);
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
    JobSetup setup{.file = std::move(file),
                   .job = std::move(job),
                   .model = std::move(model),
                   .task = std::move(task),
                   .machine = std::move(machine),
                   .devices = std::move(devices),
                   .given = std::move(given),
                   .spacesPreviews = spacesPreviews,
                   .turboTwin = std::move(twin),
                   .preset = std::move(preset),
                   .part = std::move(part),
                   .otherMachine = std::move(otherMachine)};
    setup.idleCards = cardsForPreviews(setup);
    const std::optional<FirstPart> done = FirstPart::of(JobFolder(setup.job.output));
    if (purpose != Purpose::Training || !done) return setup;
    if (!setup.part) {
        throw InputError("resume_setting_changed", {{"path", setup.job.output.string()},
                                                    {"key", "train.part"},
                                                    {"was", toLine(kBothParts)},
                                                    {"now", toLine(setup.file.values().value("train.part", ""))}});
    }
    requireSameIdentity(done->identity, jobIdentity(setup), setup.job.output);
    return setup.forNextPart();
}

JobSetup JobSetup::forNextPart() const {
    const JobFolder folder(job.output);
    const FirstPart done = FirstPart::of(folder).value();
    JobFile next = file;
    chooseNetworkOfStep(next, folder, done.step + 1);
    return withModel(*this, openModel(ModelSource::from(next)),
                     {.name = done.next, .stepsBefore = done.step, .secondsBefore = done.seconds});
}

JobSetup JobSetup::outlineOfNextPart() const {
    return withModel(*this, openOtherPart(file, part.value().next), {.name = part.value().next});
}

int JobSetup::lastStepOfPart(int steps) const {
    if (!hasNextPart() || steps == kEndlessSteps) return part ? std::max(steps, firstStep() + 1) : steps;
    return std::max(1, static_cast<int>(std::lround(steps * part.value().firstShare)));
}

double JobSetup::shareOfTime() const {
    if (!hasNextPart()) return 1;
    return std::max(part.value().firstShare, fillsItsHours(file) ? 0 : kLeastTimeForFirstPart);
}

std::optional<double> JobSetup::secondsAllowed() const {
    TimeLimit limit = TimeLimit::from(file);
    if (limit.deadline <= startTime) limit.deadline.reset();
    return limit.left(0, startTime);
}

SampleSet JobSetup::scan(const Progress& progress, const MeasureCaption& measure) {
    const bool hasData = file.has("data.path");
    SampleSet samples = hasData ? collectSamples(job, *model, progress, measure) : task.source->nominal(job);
    // A bucket table's nominal samples stand for its entries.
    if (!hasData && !samples.training.front().chance) {
        // A picture has a sample at each resolution.
        const std::vector<Sample> ofOneItem = std::exchange(samples.training, {});
        for (int row = 0; row < kUsualItems; ++row) {
            for (const Sample& sample : ofOneItem) samples.training.emplace_back(sample).item.row = row;
        }
    }
    const bool leavesValidation = !given.contains("validation.samples") && !given.contains("validation.share");
    const int spared = itemsToSpare(countItems(samples.training));
    if (followsRecipe(*this) && leavesValidation && samples.validation.empty() && spared > 0) {
        file.set("validation.samples", job.validationSamples = spared);
        holdOut(samples, job);
        if (hasData) task.source->finish(samples);
        std::set<std::string> said;
        std::erase_if(samples.warnings, [&](const Message& warning) { return !said.insert(toLine(warning)).second; });
    }
    settleCaptions(samples, job);
    job.previewPrompts = withPromptWithoutTrigger(job, samples, file.values().value("preview.without_trigger", ""));
    return samples;
}

int JobSetup::stepsToTrain(const SampleSet& samples) const {
    if (fillsItsHours(file)) return kEndlessSteps;
    // Each of two networks takes at least a step.
    return std::max(job.steps ? *job.steps : stepsInEpochs(job.epochs, job, samples), part ? 2 : 1);
}

int JobSetup::stepsAt(const std::string& quality, const SampleSet& samples) const {
    if (followsRecipe(*this)) {
        const int items = countItems(samples.training) + countItems(samples.validation);
        return stepsForItems(preset.at("train.epochs"), items, job, samples, quality);
    }
    const Json length = withQuality(preset, quality);
    if (length.contains("train.steps")) return length.at("train.steps");
    return stepsInEpochs(length.at("train.epochs"), job, samples);
}

Job JobSetup::spacedFor(std::int64_t steps, const Plan& plan) const {
    constexpr int kMostSaves = 10;
    constexpr int kFewestSaves = 4;
    constexpr int kShortestInterval = 10;
    Job spaced = job;
    const auto partOfRun = [&](int parts) { return static_cast<int>((steps + parts - 1) / parts); };
    const bool fitsSaves = task.traits.spacesPreviews && !given.contains("train.save_every");
    const bool fitsPreviews = spacesPreviews && job.previewEvery > 0;
    const int usualSaves = preset.value("train.save_every", 0);
    const int often = std::max(kShortestInterval, partOfRun(kMostSaves));
    if (fitsSaves && followsRecipe(*this)) spaced.saveEvery = std::min(often, usualSaves);
    if (!fitsPreviews) return spaced;
    const int wanted = followsRecipe(*this) ? often : preset.value("preview.every", job.previewEvery);
    spaced.previewEvery = previewInterval(wanted, steps, plan.chosen.stepSeconds, plan.previewSeconds);
    if (!fitsSaves) {
        // Each preview is then of a LoRA that is saved.
        if (followsRecipe(*this) && job.saveEvery > 0)
            spaced.previewEvery = (spaced.previewEvery + job.saveEvery - 1) / job.saveEvery * job.saveEvery;
        return spaced;
    }
    // A LoRA is judged by its preview, so saves and previews go together, and there are always a few to choose from.
    spaced.previewEvery = std::min(spaced.previewEvery, std::max(wanted, partOfRun(kFewestSaves)));
    // A crash should not cost much more than an hour.
    const double inAnHour = std::max<double>(kShortestInterval, 3600 / plan.chosen.stepSeconds);
    spaced.previewEvery = static_cast<int>(std::min<double>(spaced.previewEvery, inAnHour));
    spaced.saveEvery = followsRecipe(*this) || usualSaves % spaced.previewEvery != 0 ? spaced.previewEvery : usualSaves;
    return spaced;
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
    startTime = processes.exchange("start time", startTime).front();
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
    return {&file,     &job, &task, &samples, isLaunched ? devices : withRememberedRates(devices, otherMachine),
            forOffload};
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
    if (followsRecipe(*this) && !given.contains("train.steps") && !given.contains("train.epochs") &&
        !fillsItsHours(file)) {
        job.steps = stepsAt(file.values().value("train.quality", ""), samples);
        file.set("train.steps", *job.steps);
        file.erase("train.epochs");
    }
    PlanRequest request = planRequest(samples);
    if (!isLaunched) request.idleCards = idleCards;
    Plan plan = makePlan(request);
    plan.ratesMeasured = areAllMeasured(devices, otherMachine);
    double steps = lastStepOfPart(stepsToTrain(samples)) - firstStep();
    if (const std::optional<double> seconds = secondsAllowed())
        steps = std::clamp(*seconds / plan.chosen.stepSeconds, 1.0, steps);
    job = spacedFor(std::llround(steps), plan);
    // A card that cannot keep up would leave its backlog for the end.
    if (plan.previewCard && plan.previewCard->seconds > job.previewEvery * plan.chosen.stepSeconds)
        plan.previewCard.reset();
    file.set("preview.every", job.previewEvery);
    file.set("train.save_every", job.saveEvery);
    return plan;
}

void JobSetup::fixPrecision(const Plan& plan) {
    job.precision = precisionName(plan.precision);
    job.baseFormat = plan.precision.base;
    job.products = plan.precision.products;
    job.optimizer = plan.optimizer;
    file.set("train.optimizer", nameOf(plan.optimizer));
    file.set("train.precision", job.precision);
    file.set("train.base_precision", nameOf(plan.precision.base));
    file.set("train.products", nameOf(plan.precision.products));
}

}  // namespace danlu
