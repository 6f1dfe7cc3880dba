#include "runner/training/training_run.h"

#include "base/installation.h"
#include "dataset/cache_folders.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/report.h"
#include "protocol/results.h"
#include "protocol/stored_job.h"
#include "runner/exporting.h"
#include "runner/stopwatch.h"
#include "runner/training/rehearsal.h"
#include "runner/training/resume.h"
#include "train/optimizers/learning_rate.h"

namespace danlu {
namespace {

/// After a few steps without a finite loss the weights are suspect and no longer saved; after more, the run ends.
constexpr int kSuspectBadSteps = 3;
constexpr int kMostBadStepsInARow = 10;

/// A failure is left for the step that needs the file to meet.
void readFilesOf(const EncodingCache& cache, Medium medium, const std::vector<Draw>& draws) {
    for (const Draw& draw : draws) {
        std::ignore = EncodingCache::media(*draw.sample);
        if (medium == Medium::Video) std::ignore = cache.text(draw.sample->caption);
    }
}

Json withAccuracy(const StepResult& result, Json event) {
    if (result.accuracy) event["accuracy"] = *result.accuracy;
    return event;
}

}  // namespace

TrainingRun::TrainingRun(JobSetup setup, PoolOptions pool, JobChannel& channel, bool traces)
    : freeBytes([folder = channel.folder().checkpoints()] { return freeDiskBytes(folder); }),
      m_setup(std::move(setup)),
      m_poolOptions(std::move(pool)),
      m_channel(&channel),
      m_checkpoints(channel.folder().checkpoints()),
      m_identity(jobIdentity(m_setup)),
      m_modelWatch(m_setup.model->files()),
      m_trace(traces ? channel.folder().root() / kTraceFile : fs::path()),
      m_steps(job().steps.value_or(0)),
      m_profile(m_trace) {}

void TrainingRun::run() {
    try {
        start();
        scan();
        prepare();
        trainToEnd();
        exportAndFinish();
    } catch (const Stopped&) {
        save();
        m_channel->send("stopped", {{"step", m_step}});
    } catch (const Error&) {
        // Other processes may not know of this failure yet, and would not join in.
        if (processes().count() == 1) saveIfPossible();
        throw;
    }
}

void TrainingRun::start() {
    std::vector<Message> warnings;
    const auto findLatest = [&] {
        m_latest = m_checkpoints.latest([&](const Message& warning) { warnings.push_back(warning); });
    };
    // The leader goes first, since it sets damaged checkpoints aside.
    processes().onLeader("resume", findLatest);
    if (!processes().leads()) findLatest();
    if (m_latest) requireSameIdentity(m_latest->notes().at("identity"), m_identity, job().output);
    m_step = m_latest ? m_latest->step() : 0;
    // A checkpoint holds all of the LoRA, so the one that the job started from may be gone.
    if (job().adapter)
        m_setup.job.adapter->initial = m_latest ? "" : m_setup.file.values().value("train.initial_lora", "");
    m_channel->send(
        "started",
        {{"version", kJobFolderVersion}, {"danlu", programVersion()}, {"from_step", m_step}, {"steps", m_steps}});
    if (m_setup.machine.gpuProblem) warnings.push_back(*m_setup.machine.gpuProblem);
    for (const Message& warning : warnings) m_channel->warn(warning);
}

void TrainingRun::scan() {
    // Outside the rank pool, one process cannot stop without the others.
    const Progress scanning = processes().count() == 1 ? m_channel->progressOf("scan") : Progress();
    m_samples =
        collectSamples(job(), *m_setup.model, scanning, std::bind_front(&Model::measureCaption, m_setup.model.get()));
    for (const Message& warning : m_samples.warnings) m_channel->warn(warning);
    // For voices and texts, "best" is the default, and a handful of items leaves none to hold out.
    using enum ExportSettings::Source;
    const bool choseByValidation = job().exporting.source == Average ||
                                   (job().exporting.source == Best && m_setup.model->medium() == Medium::Video);
    if (choseByValidation && m_samples.validation.empty()) m_channel->warn({"export_needs_validation"});
    const auto stills =
        std::ranges::count(m_samples.training, 1, [](const Sample& each) { return each.bucket.frames; });
    if (stills > 0 && m_setup.model->medium() == Medium::Video &&
        m_setup.model->as<VideoModel>().startImage() == StartImage::Required) {
        m_channel->warn({"start_of_still", {{"count", stills}}});
    }
    completePreviews(m_setup, m_samples);
}

void TrainingRun::prepare() {
    const Plan plan = m_setup.plan(m_samples);
    if (!plan.chosen.fits) {
        m_channel->send("plan", planReport(plan, job()));
        throw InputError(explainRefusal(plan));
    }
    m_setup.fixPrecision(plan);
    m_trainee = traineeFor(job(), *m_setup.model, plan.precision);
    if (job().adapter && !job().adapter->initial.empty()) {
        for (const Message& note : notesOnAdapters(job().adapter->initial, *m_setup.model)) m_channel->warn(note);
    }
    m_provenance.emplace(m_setup, m_samples);
    const std::optional<Provenance> earlier = m_latest ? std::optional(Provenance(*m_latest, m_setup)) : std::nullopt;
    if (earlier) m_provenance->continueFrom(*earlier, m_setup, m_samples);
    m_room.emplace(job(), *m_setup.model, m_trainee, m_checkpoints, freeBytes);
    if (!job().steps || m_step < m_steps) m_room->requireEnough();
    if (const std::int64_t free = freeBytes(); !m_latest && free < plan.diskBytes) {
        m_channel->warn(Message{"disk_tight", {{"needed", plan.diskBytes}, {"free", free}}});
    }
    // The record of a job that has trained changes only once it is certain that the new settings will be used.
    if (!m_latest) writeJobFile();
    m_cache = std::make_unique<EncodingCache>(encodedFolder(), *m_setup.model, plan.precision.compute);
    adopt(plan);
    encode();

    const std::int64_t stepsInEpochs = job().steps ? 0 : m_schedule->stepsIn(job().epochs);
    m_steps = job().steps.value_or(std::min<std::int64_t>(stepsInEpochs, std::numeric_limits<int>::max()));
    if (earlier) {
        requireResumable(*earlier);
        writeJobFile();
    }
    if (m_setup.model->medium() == Medium::Voice) storeVoices();
}

void TrainingRun::storeVoices() {
    // Now, so that a recording that is not the dataset's is refused before any training.
    m_exportedVoices = m_voices;
    addExportReference(m_exportedVoices, job(), m_setup.model->as<VoiceModel>());
    if (!processes().leads()) return;
    m_channel->makeWayFor(job().output / kVoicesFile);
    saveVoices(job().output / kVoicesFile, m_voices);
    m_channel->record({job().output / kVoicesFile});
}

void TrainingRun::requireResumable(const Provenance& earlier) const {
    if (m_step > m_steps) throw InputError("already_past_steps", {{"step", m_step}, {"steps", m_steps}});
    const bool datasetChanged = m_latest->notes().at("dataset") != datasetFingerprint(m_samples.training);
    std::vector<std::string> unused = m_provenance->changesSince(earlier);
    // Release 0.1 cut some clips differently, so its fingerprint may differ for the same dataset.
    if (datasetChanged && unused.empty() && m_latest->notes().contains("provenance")) unused.emplace_back("data.path");
    if (m_step == m_steps && !unused.empty()) throw InputError("no_steps_left", {{"step", m_step}, {"keys", unused}});
    if (datasetChanged) m_channel->warn(Message{"dataset_changed", {{"step", m_step}}});
}

void TrainingRun::writeJobFile() const {
    if (processes().leads()) storeJob(m_channel->folder(), m_setup.file);
}

void TrainingRun::reportPruned(const std::vector<int>& steps) const {
    if (!steps.empty())
        m_channel->warn({job().adapter ? "states_gave_way" : "checkpoints_gave_way", {{"steps", steps}}});
}

void TrainingRun::adopt(const Plan& plan) {
    m_plan = plan;
    m_channel->send("plan", planReport(plan, job()));
    m_session.reset();
    m_session = std::make_unique<Session>(m_poolOptions, plan.chosen.strategy);
    m_stallLimit = {};
    watchFor(StallLimit::kUnknownWork);
    for (const Message& warning : checkKernels(m_session->pool())) m_channel->warn(warning);
}

void TrainingRun::watchFor(std::chrono::seconds limit) {
    m_session->pool().watch(limit, [channel = m_channel](const Message& stall) { channel->abortRun(stall); });
}

void TrainingRun::encode() {
    const Medium medium = m_setup.model->medium();
    const bool hasPreviews = job().previewEvery > 0;
    if (medium == Medium::Video) {
        std::vector<std::string> texts = m_samples.captions();
        if (job().draws.captionDropout > 0) texts.emplace_back();
        if (hasPreviews) std::ranges::copy(previews().texts(), std::back_inserter(texts));
        m_cache->addTexts(m_session->pool(), std::move(texts), m_channel->progressOf("encode_text"));
    }
    if (medium != Medium::Text) encodeMedia();
    if (medium == Medium::Voice) m_voices = gatherVoices(m_samples);
    if (hasPreviews) previews().prepare(m_session->pool());
    m_schedule = std::make_unique<SampleSchedule>(m_samples, job().draws, job().seed);
}

void TrainingRun::encodeMedia() {
    std::vector<Message> failures;
    for (std::vector<Sample>* samples : {&m_samples.validation, &m_samples.training}) {
        failures = m_cache->addMedia(m_session->pool(), *samples, m_channel->progressOf("encode_media"));
        for (const Message& failure : failures) m_channel->warn(failure);
    }
    if (m_samples.training.empty()) {
        throw InputError("dataset_all_unusable", {{"path", job().data.front().path.string()},
                                                  {"problems", failures.front().arguments["problems"]}});
    }
}

void TrainingRun::loadTrainers() {
    m_channel->report("load", 0, 1);
    m_session->load(m_trainee, job().optimizer);
    if (m_latest) m_session->run([&](Rank& rank, Trainer& trainer) { m_latest->restore(trainer, rank); });
    m_step = m_latest ? m_latest->step() : 0;
    m_modelWatch.requireUnchanged();
    const bool comparable =
        m_latest && m_latest->notes().value("validation_set", "") == datasetFingerprint(m_samples.validation);
    m_trend = comparable ? m_latest->notes().value("validation_trend", ValidationTrend()) : ValidationTrend();
    m_channel->report("load", 1, 1);
}

void TrainingRun::trainToEnd() {
    int encodedAgainAt = -1;
    while (m_step < m_steps) {
        try {
            loadTrainers();
            if (!rehearse()) continue;
            if (m_step == 0) doPeriodicWork();
            while (m_step < m_steps) {
                if (processes().any("stop", m_channel->stopRequested())) throw Stopped();
                takeStep();
                doPeriodicWork();
            }
        } catch (const OutOfMemory&) {
            retreat();
        } catch (const InputError&) {
            // The only files that a step reads are the cache's, which the user is free to delete.
            if (std::exchange(encodedAgainAt, m_step) == m_step) throw;
            save();
            encode();
        }
    }
    if (m_badStepsInARow >= kSuspectBadSteps) giveUp();
    save();
}

bool TrainingRun::rehearse() {
    const Rehearsal rehearsal(m_setup, m_plan, m_samples, *m_cache, previews(), *m_session, *m_channel);
    m_channel->send("rehearsal", rehearsal.report());
    // The step did run, so one more try is enough, and the plan stays if there is no leaner one.
    const std::optional<std::int64_t> lowerPeak = rehearsal.lowerPeak();
    if (!lowerPeak || std::exchange(m_replannedAfterRehearsal, true)) return true;
    const Plan leaner = planBelow(*lowerPeak);
    if (!leaner.chosen.fits) return true;
    m_channel->warn(Message{"rehearsal_replanned"});
    adopt(leaner);
    return false;
}

Plan TrainingRun::planBelow(std::int64_t peakBytes) const {
    PlanRequest request = m_setup.planRequest(m_samples);
    request.peakLimitBytes = peakBytes;
    return makePlan(request);
}

void TrainingRun::takeStep() {
    const Batch batch = batchOf(m_schedule->batch(m_step + 1), *m_setup.model, *m_cache);
    // The system then has the next step's files in RAM.
    std::future<void> readAhead;
    if (const Medium medium = m_setup.model->medium(); medium != Medium::Text && m_step + 1 < m_steps)
        readAhead =
            std::async(std::launch::async, readFilesOf, std::cref(*m_cache), medium, m_schedule->batch(m_step + 2));
    const double learningRate = learningRateAt(job().rate, m_step + 1, m_steps);
    watchFor(m_stallLimit.forStep(batch.buckets));
    const Stopwatch watch;
    const StepResult result = m_profile.step(*m_session, batch, learningRate);
    const double seconds = watch.seconds();
    m_stallLimit.record(batch.buckets, seconds);
    watchFor(StallLimit::kUnknownWork);
    if (readAhead.valid()) readAhead.wait();

    // JSON writes what is not finite as null.
    Json event{{"step", ++m_step},
               {"steps", m_steps},
               {"loss", result.loss()},
               {"grad_norm", result.gradNorm},
               {"learning_rate", learningRate},
               {"seconds", seconds},
               {"peak_bytes", m_session->peakBytes()}};
    const bool traces = m_profile.isTracing();
    if (traces) m_channel->makeWayFor(m_trace);
    event.update(m_profile.account(*m_session));
    if (traces) m_channel->record({m_trace});
    m_channel->send("step", withAccuracy(result, event));
    if (result.isFinite()) {
        m_badStepsInARow = 0;
    } else {
        countBadStep(batch, result);
    }
}

void TrainingRun::countBadStep(const Batch& batch, const StepResult& result) {
    // If only the gradient is at fault, any of the samples may be the cause.
    std::vector<std::string> suspects;
    for (int slot = 0; slot < batch.size(); ++slot) {
        if (std::isfinite(result.loss()) || !std::isfinite(result.losses[slot])) suspects.push_back(batch.names[slot]);
    }
    m_channel->warn(Message{"step_not_finite", {{"step", m_step}, {"samples", suspects}}});
    if (++m_badStepsInARow == kMostBadStepsInARow) giveUp();
}

void TrainingRun::giveUp() const {
    const bool mayOverflow = m_plan.precision.compute == at::kHalf;
    throw Error(mayOverflow ? "loss_overflows_fp16" : "loss_stays_not_finite", {{"count", m_badStepsInARow}});
}

std::vector<Command> TrainingRun::sharedCommands() const {
    Json own = Json::array();
    for (const Command& command : m_channel->takeCommands())
        own.push_back({{"kind", command.kind}, {"prompts", command.prompts}});
    const Json leaders = processes().exchange("commands", own).front();
    std::vector<Command> commands;
    for (const Json& command : leaders) commands.push_back({command.at("kind"), command.at("prompts")});
    return commands;
}

bool TrainingRun::endsEpochs() {
    const int every = job().validateEveryEpochs;
    if (every == 0) return false;
    if (m_step == 0 || m_step == m_steps) return true;
    const std::int64_t before = m_schedule->epochsAfter(m_step - 1);
    return m_schedule->epochsAfter(m_step) / every > before / every;
}

void TrainingRun::doPeriodicWork() {
    const bool byEpoch = endsEpochs();
    // Weights that give no finite loss must not push the good checkpoints out.
    bool wantsSave = (isDue(job().saveEvery) || byEpoch) && m_badStepsInARow == 0;
    bool wantsPreview = isDue(job().previewEvery) || (byEpoch && job().previewEvery > 0);
    for (const Command& command : sharedCommands()) {
        (command.kind == Command::Kind::Save ? wantsSave : wantsPreview) = true;
        if (command.prompts.empty()) continue;
        m_setup.job.preview.prompts = command.prompts;
        m_setup.file.set("preview.prompts", command.prompts);
        writeJobFile();
    }
    if (isDue(job().validateEvery) || wantsSave) validate(wantsSave || m_step == m_steps);
    if (m_saving.valid() && m_saving.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finishSaving();
    if (wantsSave) beginSaving();
    if (wantsPreview) previews().make(m_step, *m_session);
}

void TrainingRun::validate(bool isSaved) {
    if (m_samples.validation.empty()) return;
    const StepResult result = m_session->evaluate(batchOf(m_schedule->validation(), *m_setup.model, *m_cache));
    m_validation = {m_step, result.loss()};
    // The base model is no checkpoint, so it cannot be the best.
    const bool turned = m_step > 0 && m_trend.add(m_step, result.loss(), isSaved);
    const bool isBest = m_step > 0 && m_trend.bestStep == m_step;
    m_channel->send("validation", withAccuracy(result, {{"step", m_step}, {"loss", result.loss()}, {"best", isBest}}));
    if (turned) m_channel->warn({"validation_turned", {{"step", m_step}, {"best_step", m_trend.bestStep}}});
}

void TrainingRun::save() {
    beginSaving();
    finishSaving();
}

void TrainingRun::finishSaving() {
    if (m_saving.valid()) m_latest = m_saving.get();
}

void TrainingRun::beginSaving() {
    finishSaving();
    if (m_step == (m_latest ? m_latest->step() : 0) || m_badStepsInARow >= kSuspectBadSteps) return;
    m_channel->report("save", 0, 1);
    Json notes{{"identity", m_identity},
               {"provenance", m_provenance->record()},
               {"dataset", datasetFingerprint(m_samples.training)},
               {"validation_set", datasetFingerprint(m_samples.validation)},
               {"validation_trend", m_trend}};
    if (m_validation.first == m_step && std::isfinite(m_validation.second))
        notes["validation_loss"] = m_validation.second;
    std::shared_ptr<PartialFolder> folder;
    processes().onLeader("save", [&] {
        reportPruned(m_room->makeForCheckpoint());
        folder = std::make_shared<PartialFolder>(m_checkpoints.folderOf(m_step));
    });
    // Only rank 0 writes, but every rank sends it its shards.
    std::shared_ptr<SafetensorsWriter> state;
    m_session->run([&](Rank& rank, Trainer& trainer) {
        if (auto writer = handOverTrainingState(folder ? folder->path() : "", trainer, rank)) state = std::move(writer);
    });
    m_channel->report("save", 1, 1);

    const auto seal = [this, folder, state, step = m_step, prunes = m_setup.file.has("train.keep_checkpoints"),
                       record = checkpointRecord(m_step, m_session->firstTrainer(), notes)] {
        state->commit();
        const fs::path path = folder->path();
        if (job().adapter) Finetune(*m_setup.model, m_trainee, {finalWeights(path)}).writeAdapters(path);
        sealCheckpoint(path, record);
        folder->commit();
        if (prunes) m_checkpoints.prune(job().keepCheckpoints, job().exporting.best);
        m_channel->announce("checkpoint", step, m_checkpoints.folderOf(step));
        return Checkpoint(m_checkpoints.folderOf(step));
    };
    if (processes().count() == 1) {
        m_saving = std::async(std::launch::async, seal);
        return;
    }
    // Processes must agree on their latest checkpoint at every step, so they wait for it.
    processes().onLeader("seal", seal);
    m_latest = Checkpoint(m_checkpoints.folderOf(m_step));
}

void TrainingRun::saveIfPossible() {
    try {
        finishSaving();
        if (m_session && !m_session->isTorn()) save();
    } catch (const Error& error) {
        m_channel->warn(Message{"rescue_failed", {{"step", m_step}, {"cause", error.message()}}});
    }
}

void TrainingRun::retreat() {
    saveIfPossible();
    // A tenth less, since the prediction has just proved too low.
    const Plan leaner = planBelow(m_plan.chosen.footprints.front().stepPeak() / 10 * 9);
    if (!leaner.chosen.fits) throw Error("out_of_memory_at_leanest", {{"step", m_step + 1}});
    m_channel->warn(Message{"out_of_memory_replanned", {{"step", m_step + 1}}});
    if (m_step != (m_latest ? m_latest->step() : 0)) start();
    adopt(leaner);
}

void TrainingRun::exportAndFinish() {
    m_session.reset();
    if (!processes().leads()) return;
    m_channel->report("export", 0, 1);
    reportPruned(m_room->makeForResult());
    const std::vector<Checkpoint> chosen = checkpointsToExport(job().exporting, m_checkpoints, *m_latest);
    const Finetune finetune = finetuneOf(job(), *m_setup.model, m_trainee, chosen);
    const bool isAdapter = finetune.staysAnAdapter(job().exporting);
    const Publication published =
        publishResult(m_channel->folder(), m_step, stepsOf(chosen), [&](const fs::path& folder) {
            finetune.write(folder, job().exporting, m_exportedVoices);
            if (!isAdapter) m_modelWatch.requireUnchanged();
        });
    for (const fs::path& file : published.setAside) m_channel->warn({"file_set_aside", {{"path", file.string()}}});
    fs::path shown = m_channel->folder().exported();
    if (isAdapter && m_setup.model->medium() == Medium::Video && m_setup.model->experts().size() == 1)
        shown /= kAdapterFile;
    m_channel->report("export", 1, 1);
    const fs::path kept = published.result.folder.lexically_relative(m_channel->folder().root());
    m_channel->announce("finished", m_step, shown, {{"from_steps", stepsOf(chosen)}, {"result", kept.string()}});
}

}  // namespace danlu
