#include "runner/training/training_run.h"

#include "runner/course/recipe.h"
#include "runner/course/time_checks.h"
#include "runner/course/time_keeper.h"
#include "runner/training/aside/previews_aside.h"
#include "runner/training/checkpointer.h"
#include "runner/training/recovery.h"
#include "runner/training/rehearsal.h"
#include "runner/training/resume.h"
#include "runner/training/step_profile.h"
#include "runner/training/validator.h"

namespace danlu {
namespace {

/// Takes a prepared job from its checkpoint to its last step.
class TrainingLoop {
public:
    TrainingLoop(PreparedJob prepared, std::optional<Checkpoint> checkpoint, JobChannel& channel,
                 const RunOptions& options)
        : m_prepared(std::move(prepared)),
          m_channel(&channel),
          m_schedule(m_prepared.samples, job().draws, job().seed),
          m_validator(m_prepared, channel),
          m_divergence(m_prepared.cache.type()),
          m_profile(options.traces ? channel.folder().trace() : fs::path()),
          m_keeper(m_prepared, channel, options.clock, checkpoint),
          m_checkpointer(m_prepared, channel, std::move(checkpoint)),
          m_aside(m_prepared, channel),
          m_step(m_checkpointer.savedStep()) {}
    TrainingLoop(const TrainingLoop&) = delete;
    TrainingLoop& operator=(const TrainingLoop&) = delete;

    /// Returns the setup of the next network, if there is one to go on with.
    std::optional<JobSetup> run() {
        try {
            while (m_step < m_keeper.end()) trainOrRecover();
            if (m_divergence.suspectsWeights()) m_divergence.giveUp();
            save();
            m_aside.finish();
        } catch (const Stopped&) {
            m_aside.collect();
            m_aside.drop();
            save();
            m_channel->send(RunStopped{m_step});
            return std::nullopt;
        } catch (const Error&) {
            // Other processes may not know of this failure yet, and would not join in.
            if (processes().count() == 1) saveIfPossible();
            throw;
        }
        m_prepared.deployment.shutDown();
        if (m_prepared.setup.hasNextPart()) {
            processes().onLeader("hand over", [&] { m_checkpointer.handOver([&] { return m_keeper.spent(); }); });
            return m_prepared.setup.forNextPart();
        }
        if (processes().leads()) m_checkpointer.publish();
        return std::nullopt;
    }

private:
    /// Trains from the latest checkpoint on. It returns before the last step if it had to change the plan or the cache.
    void trainOrRecover() try {
        m_checkpointer.restore();
        m_validator.resumeFrom(m_checkpointer.latest());
        m_step = m_checkpointer.savedStep();
        if (!rehearse()) return;
        if (m_step == 0) doPeriodicWork();
        if (!std::exchange(m_hasBegun, true)) makeOwedPreview();
        while (m_step < m_keeper.end()) {
            if (processes().any("stop", m_channel->stopRequested())) throw Stopped();
            m_keeper.decide(m_step);
            takeStep();
            doPeriodicWork();
        }
    } catch (const OutOfMemory&) {
        saveIfPossible();
        const Plan leaner = replanAfterOom(m_prepared, m_step + 1, *m_channel);
        if (m_step != m_checkpointer.savedStep()) m_checkpointer.fallBack();
        m_step = m_checkpointer.savedStep();
        m_prepared.deployment.adopt(leaner, job());
    } catch (const InputError&) {
        // The only files that a step reads are the cache's, which the user is free to delete.
        if (std::exchange(m_encodedAgainAt, m_step) == m_step) throw;
        save();
        m_prepared.encodeAgain(*m_channel);
        m_schedule = SampleSchedule(m_prepared.samples, job().draws, job().seed);
    }

    /// False if it led to another plan.
    bool rehearse() {
        const Rehearsal rehearsal(m_prepared, *m_channel);
        m_channel->send(rehearsal.report());
        m_keeper.expect(rehearsal.report().stepSeconds);
        // The step did run, so one more try is enough, and the plan stays if there is no leaner one.
        const std::optional<std::int64_t> lowerPeak = rehearsal.lowerPeak();
        if (!lowerPeak || std::exchange(m_replannedAfterRehearsal, true)) return true;
        const std::optional<Plan> leaner = planBelow(m_prepared, *lowerPeak);
        if (!leaner) return true;
        m_channel->warn(Message{"rehearsal_replanned"});
        m_prepared.deployment.adopt(*leaner, job());
        return false;
    }

    void takeStep() {
        const Batch batch = m_prepared.batchOf(m_schedule.batch(ownStep() + 1));
        // Its destructor waits, so the reading ends with the step.
        [[maybe_unused]] const std::future<void> readingAhead = readAhead(m_step + 2);
        const double learningRate = m_keeper.learningRate(m_step + 1);
        StepResult result;
        const double seconds = m_prepared.deployment.timeStep(
            batch.buckets, [&] { result = m_profile.step(session(), batch, learningRate); });
        StepFinished event{.step = ++m_step,
                           .steps = stepsOfJob(),
                           .loss = result.loss(),
                           .accuracy = result.accuracy,
                           .gradNorm = result.gradNorm,
                           .learningRate = learningRate * session().firstTrainer().optimizer().rule().foundRate(),
                           .seconds = seconds,
                           .peakBytes = session().peakBytes(),
                           .secondsLeft = m_keeper.secondsLeft(m_step)};
        m_profile.addWaits(event);
        m_profile.extendTrace(session(), *m_channel);
        m_channel->send(std::move(event));
        m_divergence.note(m_step, batch, result, *m_channel);
    }

    /// Has the system bring a later step's files into RAM. A failure is left for that step to meet.
    std::future<void> readAhead(int step) {
        if (step > m_keeper.end() || !m_prepared.examples.prefetch) return {};
        return std::async(std::launch::async, [this, draws = m_schedule.batch(step - m_prepared.setup.firstStep())] {
            for (const Draw& draw : draws) m_prepared.examples.prefetch(draw);
        });
    }

    void doPeriodicWork() {
        const bool byEpoch = endsEpochs();
        // Weights that give no finite loss must not push the good checkpoints out.
        bool wantsSave = (isDue(job().saveEvery) || byEpoch) && m_divergence.lastStepWasGood();
        bool wantsPreview = isDue(job().previewEvery) || (byEpoch && job().previewEvery > 0);
        for (const Command& command : sharedCommands()) {
            (command.kind == Command::Kind::Save ? wantsSave : wantsPreview) = true;
            if (!command.prompts.empty()) changePrompts(command.prompts);
        }
        if (isDue(job().validateEvery) || wantsSave) {
            m_keeper.measure(&Durations::validation, [&] {
                m_validator.validate(m_step, m_schedule.validation(), wantsSave || m_step == m_keeper.end());
            });
        }
        m_checkpointer.finishSavingIfReady();
        if (wantsSave && m_step > 0) m_keeper.measure(&Durations::save, [&] { beginSaving(); });
        m_aside.collect();
        if (wantsPreview) preview();
    }

    void preview() {
        if (m_step < m_keeper.end() && m_aside.take(m_step)) return;
        m_keeper.measure(&Durations::preview, [&] { m_prepared.previews(*m_channel).make(m_step, session()); });
    }

    /// A pause saves a LoRA without its previews, so as to free the devices at once. They are made when it resumes.
    void makeOwedPreview() {
        if (!job().adapter || !m_prepared.setup.task.traits.spacesPreviews || job().previewEvery == 0) return;
        if (ownStep() == 0) return;
        const bool isOwed = processes().leads() && !m_prepared.previews(*m_channel).areMade(m_step);
        if (processes().any("owed preview", isOwed)) preview();
    }

    /// The steps that the open network has taken.
    [[nodiscard]] int ownStep() const { return m_step - m_prepared.setup.firstStep(); }

    /// With those of a network that is still to come, as far as they can be foreseen.
    [[nodiscard]] int stepsOfJob() const {
        const int end = m_keeper.end();
        if (!m_prepared.setup.hasNextPart()) return end;
        if (m_prepared.steps < kEndlessSteps) return m_prepared.steps;
        return static_cast<int>(std::min<double>(end / m_prepared.setup.shareOfTime(), kEndlessSteps));
    }

    [[nodiscard]] bool isDue(int every) const { return every > 0 && (m_step % every == 0 || m_step == m_keeper.end()); }

    /// Whether `validation.epochs` asks for the periodic work at this step.
    bool endsEpochs() {
        const int every = job().validateEveryEpochs;
        if (every == 0) return false;
        if (m_step == 0 || m_step == m_keeper.end()) return true;
        const std::int64_t before = m_schedule.epochsAfter(ownStep() - 1);
        return m_schedule.epochsAfter(ownStep()) / every > before / every;
    }

    /// Only the leading process reads the commands, and it passes them on to the others.
    [[nodiscard]] std::vector<Command> sharedCommands() const {
        Json own = Json::array();
        for (const Command& command : m_channel->takeCommands())
            own.push_back({{"kind", command.kind}, {"prompts", command.prompts}});
        const Json leaders = processes().exchange("commands", own).front();
        std::vector<Command> commands;
        for (const Json& command : leaders) commands.push_back({command.at("kind"), command.at("prompts")});
        return commands;
    }

    void changePrompts(const std::vector<std::string>& prompts) {
        m_prepared.setup.job.previewPrompts = prompts;
        m_prepared.setup.file.set("preview.prompts", prompts);
        m_prepared.setup.given["preview.prompts"] = prompts;
        if (processes().leads()) storeSetup(m_channel->folder(), m_prepared.setup);
    }

    void beginSaving() {
        if (m_divergence.suspectsWeights()) return;
        Json notes = m_validator.notesAt(m_step);
        m_keeper.addNotes(notes, m_step);
        m_checkpointer.beginSaving(m_step, std::move(notes));
    }

    void save() {
        beginSaving();
        m_checkpointer.finishSaving();
    }

    /// After a failure, which may have left the ranks between two steps.
    void saveIfPossible() try {
        m_checkpointer.finishSaving();
        if (m_prepared.deployment.holdsState()) save();
    } catch (const Error& error) {
        m_channel->warn(Message{"rescue_failed", {{"step", m_step}, {"cause", error.message()}}});
    }

    [[nodiscard]] const Job& job() const { return m_prepared.job(); }
    [[nodiscard]] const Processes& processes() const { return m_prepared.deployment.processes(); }
    [[nodiscard]] Session& session() const { return m_prepared.deployment.session(); }

    PreparedJob m_prepared;
    JobChannel* m_channel;
    SampleSchedule m_schedule;
    Validator m_validator;
    DivergenceWatch m_divergence;
    StepProfile m_profile;
    TimeKeeper m_keeper;
    Checkpointer m_checkpointer;
    PreviewsAside m_aside;
    int m_step;
    std::optional<int> m_encodedAgainAt;
    bool m_replannedAfterRehearsal = false;
    bool m_hasBegun = false;
};

/// Trains one network, and returns the setup of the next if there is one.
std::optional<JobSetup> trainNetwork(JobSetup setup, const PoolOptions& pool, JobChannel& channel,
                                     const RunOptions& options) {
    const StartingPoint start =
        startRun(setup, jobIdentity(setup), setup.job.steps.value_or(0), pool.processes, channel);
    // Preparing takes long, so a job that is too late hears of it first.
    checkDeadline(setup, start.checkpoint, options.clock.calendar(), pool.processes);
    try {
        return TrainingLoop(prepareJob(std::move(setup), start, pool, channel, options.freeBytes), start.checkpoint,
                            channel, options)
            .run();
    } catch (const Stopped&) {
        // The loop answers a stop by itself, so this one came while the job was being prepared.
        channel.send(RunStopped{start.step()});
        return std::nullopt;
    }
}

}  // namespace

void runTraining(JobSetup setup, const PoolOptions& pool, JobChannel& channel, RunOptions options) {
    if (!options.freeBytes)
        options.freeBytes = [folder = channel.folder().checkpoints()] { return freeDiskBytes(folder); };
    std::optional<JobSetup> next = trainNetwork(std::move(setup), pool, channel, options);
    if (!next) return;
    // The time so far is in the first network's record.
    options.clock.running = [since = options.clock.running, begin = options.clock.running()] {
        return since() - begin;
    };
    trainNetwork(std::move(*next), pool, channel, options);
}

}  // namespace danlu
