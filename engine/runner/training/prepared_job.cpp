#include "runner/training/prepared_job.h"

#include "base/installation.h"
#include "dataset/cache_folders.h"
#include "job/course/automatic.h"
#include "models/catalogue.h"
#include "plan/report.h"
#include "protocol/stored_job.h"
#include "runner/course/forecast.h"
#include "runner/course/time_checks.h"
#include "runner/training/resume.h"

namespace danlu {
namespace {

/// Also takes from the samples what the job leaves open about its previews.
SampleSet scanSamples(JobSetup& setup, const Processes& processes, JobChannel& channel) {
    const Model& model = *setup.model;
    Job& job = setup.job;
    // Outside the rank pool, one process cannot stop without the others.
    const Progress progress = processes.count() == 1 ? channel.progressOf("scan") : Progress();
    SampleSet samples = setup.scan(progress, std::bind_front(&Model::measureCaption, &model));
    for (const Message& warning : samples.warnings) channel.warn(warning);

    // A family may export the best checkpoint by default, and then a dataset too small to validate on is no fault.
    const bool isDefault = setup.file.at("export.from") == model.defaults(!job.adapter).value("export.from", "last");
    if (job.exporting.source != ExportSettings::Source::Last && !isDefault && samples.validation.empty())
        channel.warn({"export_needs_validation"});

    const std::string prompt = setup.task.generator->completeSettings(setup.file, samples);
    if (job.previewPrompts.empty()) job.previewPrompts = {prompt};
    return samples;
}

/// Also fixes the precision that the plan chose.
Plan requirePlan(JobSetup& setup, const SampleSet& samples, JobChannel& channel) {
    Plan plan = setup.plan(samples);
    if (!plan.chosen.fits) {
        channel.send(planReport(plan, setup.job));
        throw InputError(explainRefusal(plan));
    }
    setup.fixPrecision(plan);
    return plan;
}

/// A second network that does not fit should not show only once the first is trained.
std::optional<NextPartOutlook> requireNextPart(const JobSetup& setup, const SampleSet& samples, JobChannel& channel) {
    if (!setup.hasNextPart()) return std::nullopt;
    NextPartOutlook next = lookAtNextPart(setup, samples);
    if (next.plan.chosen.fits) return next;
    channel.send(next.plan);
    throw InputError(next.plan.reasons.front());
}

Trainee loadTrainee(const JobSetup& setup, const Plan& plan, JobChannel& channel) {
    const Job& job = setup.job;
    Trainee trainee = traineeFor(job, *setup.model, plan.precision);
    if (job.adapter && !job.adapter->initial.empty()) {
        for (const Message& note : notesOnAdapters(job.adapter->initial, *setup.model)) channel.warn(note);
    }
    return trainee;
}

ExampleReader encodeSamples(const JobSetup& setup, SampleSet& samples, const EncodingCache& cache, RankPool& pool,
                            JobChannel& channel) {
    const Previews previews(setup, samples, cache, channel);
    const bool hasPreviews = setup.job.previewEvery > 0;
    ExampleReader examples = setup.task.source->encode(
        samples, {.job = &setup.job,
                  .pool = &pool,
                  .cache = cache,
                  .previewCaptions = hasPreviews ? previews.captions() : std::vector<std::string>(),
                  .captionProgress = channel.progressOf("encode_text"),
                  .mediaProgress = channel.progressOf("encode_media"),
                  .warn = std::bind_front(&JobChannel::warn, &channel)});
    if (hasPreviews) previews.prepare(pool);
    return examples;
}

/// Throws InputError if the checkpoint is already at or past the end, but is not what the job now asks for.
void requireResumable(const Checkpoint& checkpoint, int steps, std::vector<std::string> changedKeys,
                      const SampleSet& samples, JobChannel& channel) {
    const int step = checkpoint.step();
    if (step > steps) throw InputError("already_past_steps", {{"step", step}, {"steps", steps}});
    const bool datasetChanged = checkpoint.notes().at("dataset") != datasetFingerprint(samples.training);
    // Release 0.1 cut some clips differently, so its fingerprint may differ for the same dataset.
    if (datasetChanged && changedKeys.empty() && checkpoint.notes().contains("provenance"))
        changedKeys.emplace_back("data.path");
    if (step == steps && !changedKeys.empty())
        throw InputError("no_steps_left", {{"step", step}, {"keys", changedKeys}});
    if (datasetChanged) channel.warn(Message{"dataset_changed", {{"step", step}}});
}

/// This is done before training, so that a fault in the export's settings does not show only after it.
WriteExport prepareExport(const JobSetup& setup, const SampleSet& samples, const Processes& processes,
                          JobChannel& channel) {
    const Exporter& exporter = *setup.task.exporter;
    WriteExport write;
    processes.onLeader("prepare export", [&] {
        for (const SideFile& file : exporter.sideFiles(samples, channel.folder())) channel.keep(file);
        write = exporter.prepare(setup.job, channel.folder());
    });
    return write;
}

}  // namespace

Batch PreparedJob::batchOf(std::vector<Draw> draws) const {
    return danlu::batchOf(std::move(draws), *setup.model, examples.load, cache.type());
}

void PreparedJob::encodeAgain(JobChannel& channel) {
    examples = encodeSamples(setup, samples, cache, deployment.session().pool(), channel);
}

StartingPoint startRun(const JobSetup& setup, Json identity, int steps, const Processes& processes,
                       JobChannel& channel) {
    StartingPoint start{.identity = std::move(identity),
                        .modelWatch = ModelWatch(setup.model->files()),
                        .firstStep = setup.firstStep()};
    std::vector<Message> warnings;
    const auto findLatest = [&] {
        start.checkpoint =
            CheckpointStore(channel.folder()).latest([&](const Message& warning) { warnings.push_back(warning); });
        // That one is the first network's.
        if (start.step() <= start.firstStep) start.checkpoint.reset();
    };
    // The leader goes first, since it sets damaged checkpoints aside.
    processes.onLeader("resume", findLatest);
    if (!processes.leads()) findLatest();
    if (start.checkpoint)
        requireSameIdentity(start.checkpoint->notes().at("identity"), start.identity, setup.job.output);
    const Family* family = findFamily(setup.model->files().family);
    ModelSource source = ModelSource::from(setup.file);
    if (setup.part) source.part = setup.part->name;
    channel.send(RunStarted{.fromStep = start.step(),
                            .steps = steps,
                            .medium = setup.model->medium(),
                            .release = programVersion(),
                            .part = family != nullptr ? family->partToTrain(source) : std::nullopt,
                            .partFromStep = setup.part ? std::optional(setup.firstStep()) : std::nullopt});
    if (setup.machine.gpuProblem) warnings.push_back(*setup.machine.gpuProblem);
    for (const Message& warning : warnings) channel.warn(warning);
    return start;
}

void storeSetup(const JobFolder& folder, const JobSetup& setup) {
    // Of a job that trained without the record, as under release 0.1, nobody knows what the user chose. A record made
    // now would pass all of it for the user's, and the next run would no longer inherit what its job file leaves out.
    const bool isUnrecorded = !automaticValues(folder) && !CheckpointStore(folder).isEmpty();
    // First, so that a kill in between never leaves automatic values passing for the user's.
    if (!isUnrecorded) recordAutomatic(folder, setup.file.values(), setup.given);
    storeJob(folder, setup.file);
}

PreparedJob prepareJob(JobSetup setup, const StartingPoint& start, PoolOptions pool, JobChannel& channel,
                       const DiskRoom::FreeBytes& freeBytes) {
    const Processes processes = pool.processes;
    const std::optional<Checkpoint>& resumed = start.checkpoint;
    Job& job = setup.job;
    // A checkpoint holds all of the adapter, so the one that the job started from may be gone.
    if (job.adapter) job.adapter->initial = resumed ? "" : setup.file.values().value("train.initial_lora", "");

    SampleSet samples = scanSamples(setup, processes, channel);
    const Plan plan = requirePlan(setup, samples, channel);
    const std::optional<NextPartOutlook> next = requireNextPart(setup, samples, channel);
    Trainee trainee = loadTrainee(setup, plan, channel);
    Provenance provenance(setup, samples);
    const std::optional<Provenance> earlier = resumed ? std::optional(Provenance(*resumed, setup)) : std::nullopt;
    if (earlier) provenance.continueFrom(*earlier, setup, samples);

    DiskRoom room(job, setup.task, trainee, CheckpointStore(channel.folder()), freeBytes);
    if (!job.steps || start.step() < *job.steps) room.requireEnough();
    const std::int64_t diskBytes = plan.diskBytes + (next ? next->plan.diskBytes : 0);
    if (const std::int64_t free = freeBytes(); !resumed && free < diskBytes)
        channel.warn(Message{"disk_tight", {{"needed", diskBytes}, {"free", free}}});
    // The record of a job that has trained changes only once it is certain that the new settings will be used.
    if (!resumed && processes.leads()) storeSetup(channel.folder(), setup);

    EncodingCache cache(encodedFolder(), plan.precision.compute);
    Deployment deployment(std::move(pool), plan, job, channel, next ? std::optional(next->summary) : std::nullopt);
    ExampleReader examples = encodeSamples(setup, samples, cache, deployment.session().pool(), channel);
    const int steps = setup.stepsToTrain(samples);
    if (const std::optional<Message> warning = rateWarning(setup.job, steps)) channel.warn(*warning);
    // The first of two networks ends where it is if the job has been shortened.
    const int lastStep = std::max(setup.lastStepOfPart(steps), setup.hasNextPart() ? start.step() : 0);
    if (resumed && earlier) {
        requireResumable(*resumed, steps, provenance.changesSince(*earlier), samples, channel);
        if (processes.leads()) storeSetup(channel.folder(), setup);
    }
    WriteExport writeExport = prepareExport(setup, samples, processes, channel);
    return {.setup = std::move(setup),
            .modelWatch = start.modelWatch,
            .identity = start.identity,
            .samples = std::move(samples),
            .trainee = std::move(trainee),
            .provenance = std::move(provenance),
            .room = std::move(room),
            .cache = std::move(cache),
            .examples = std::move(examples),
            .steps = steps,
            .lastStep = lastStep,
            .nextPartSeconds = next ? next->seconds : 0,
            .writeExport = std::move(writeExport),
            .deployment = std::move(deployment)};
}

}  // namespace danlu
