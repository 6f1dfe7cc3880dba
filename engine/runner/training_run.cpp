#include "runner/training_run.h"

#include "dataset/cache_folders.h"
#include "job/installation.h"
#include "parallel/kernel_check.h"
#include "plan/report.h"
#include "runner/exporting.h"
#include "runner/rehearsal.h"
#include "runner/resume.h"
#include "runner/stopwatch.h"
#include "train/learning_rate.h"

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
    : m_setup(std::move(setup)),
      m_poolOptions(std::move(pool)),
      m_channel(&channel),
      m_checkpoints(channel.folder().checkpoints()),
      m_identity(jobIdentity(m_setup)),
      m_steps(job().steps.value_or(0)),
      m_profile(traces ? channel.folder().root() / kTraceFile : fs::path()) {}

void TrainingRun::run() {
    try {
        start();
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
    m_channel->send(
        "started",
        {{"version", kJobFolderVersion}, {"danlu", programVersion()}, {"from_step", m_step}, {"steps", m_steps}});
    if (m_setup.machine.gpuProblem) warnings.push_back(*m_setup.machine.gpuProblem);
    for (const Message& warning : warnings) m_channel->warn(warning);
}

void TrainingRun::prepare() {
    // Outside the rank pool, one process cannot stop without the others.
    const Progress scanning = processes().count() == 1 ? m_channel->progressOf("scan") : Progress();
    m_samples =
        collectSamples(job(), *m_setup.model, scanning, std::bind_front(&Model::measureCaption, m_setup.model.get()));
    for (const Message& warning : m_samples.warnings) m_channel->warn(warning);
    const auto stills =
        std::ranges::count(m_samples.training, 1, [](const Sample& each) { return each.bucket.frames; });
    if (stills > 0 && m_setup.model->medium() == Medium::Video &&
        m_setup.model->as<VideoModel>().startImage() == StartImage::Required) {
        m_channel->warn({"start_of_still", {{"count", stills}}});
    }
    completePreviews(m_setup, m_samples);

    const Plan plan = m_setup.plan(m_samples);
    if (!plan.chosen.fits) {
        m_channel->send("plan", planReport(plan, job()));
        throw InputError(explainRefusal(plan));
    }
    m_setup.fixPrecision(plan);
    writeJobFile();
    if (const std::int64_t free = freeDiskBytes(job().output); !m_latest && free < plan.diskBytes) {
        m_channel->warn(Message{"disk_tight", {{"needed", plan.diskBytes}, {"free", free}}});
    }
    m_trainee = traineeFor(job(), *m_setup.model, plan.precision);
    m_cache = std::make_unique<EncodingCache>(encodedFolder(), *m_setup.model, plan.precision.compute);
    adopt(plan);
    encode();

    const std::int64_t stepsInEpochs = job().steps ? 0 : m_schedule->stepsIn(job().epochs);
    m_steps = job().steps.value_or(std::min<std::int64_t>(stepsInEpochs, std::numeric_limits<int>::max()));
    if (m_latest && m_latest->notes().at("dataset") != datasetFingerprint(m_samples.training)) {
        m_channel->warn(Message{"dataset_changed", {{"step", m_step}}});
    }
    if (m_step > m_steps) m_channel->warn(Message{"already_past_steps", {{"step", m_step}, {"steps", m_steps}}});
}

void TrainingRun::writeJobFile() const {
    if (processes().leads()) writeFileAtomically(m_channel->folder().jobFile(), m_setup.file.toToml());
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
    if (medium == Medium::Voice) {
        m_voices = gatherVoices(m_samples);
        if (processes().leads()) saveVoices(job().output / kVoicesFile, m_voices);
    }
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
    if (m_badStepsInARow >= kSuspectBadSteps) throw Error("loss_stays_not_finite", {{"count", m_badStepsInARow}});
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
    event.update(m_profile.account(*m_session));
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
    if (++m_badStepsInARow == kMostBadStepsInARow) throw Error("loss_stays_not_finite", {{"count", m_badStepsInARow}});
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
               {"dataset", datasetFingerprint(m_samples.training)},
               {"validation_set", datasetFingerprint(m_samples.validation)},
               {"validation_trend", m_trend}};
    if (m_validation.first == m_step && std::isfinite(m_validation.second))
        notes["validation_loss"] = m_validation.second;
    std::shared_ptr<PartialFolder> folder;
    processes().onLeader("save", [&] { folder = std::make_shared<PartialFolder>(m_checkpoints.folderOf(m_step)); });
    // Only rank 0 writes, but every rank sends it its shards.
    std::shared_ptr<SafetensorsWriter> state;
    m_session->run([&](Rank& rank, Trainer& trainer) {
        if (auto writer = handOverTrainingState(folder ? folder->path() : "", trainer, rank)) state = std::move(writer);
    });
    m_channel->report("save", 1, 1);

    const auto seal = [this, folder, state, step = m_step,
                       record = checkpointRecord(m_step, m_session->firstTrainer(), notes)] {
        state->commit();
        const fs::path& path = folder->path();
        if (job().lora) Finetune(*m_setup.model, m_trainee, true, {finalWeights(path)}).writeAdapters(path);
        sealCheckpoint(path, record);
        folder->commit();
        m_checkpoints.prune(job().keepCheckpoints, job().exporting.best);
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
    const std::vector<Checkpoint> chosen = checkpointsToExport(job().exporting, m_checkpoints, *m_latest);
    const Finetune finetune = finetuneOf(job(), *m_setup.model, m_trainee, chosen);
    const auto write = [&](const fs::path& folder) { finetune.write(folder, job().exporting, m_voices); };
    fs::path result = m_channel->folder().exported();
    // An adapter beside an earlier merged model would be taken for that model.
    if (finetune.staysAnAdapter(job().exporting) &&
        (m_setup.model->medium() != Medium::Text || !fs::exists(result / "config.json"))) {
        // Each file is written atomically. Copies that the user keeps beside them stay.
        makeFolder(result);
        write(result);
        if (m_setup.model->medium() == Medium::Video && m_setup.model->experts().size() == 1) result /= kAdapterFile;
    } else {
        replaceFolder(result, write);
    }
    m_channel->report("export", 1, 1);
    m_channel->announce("finished", m_step, result, {{"from_steps", stepsOf(chosen)}});
}

}  // namespace danlu
