#pragma once

#include <future>

#include "runner/training/disk_room.h"
#include "runner/training/model_watch.h"
#include "runner/training/previews.h"
#include "runner/training/provenance.h"
#include "runner/training/stall_limit.h"
#include "runner/training/step_profile.h"
#include "runner/training/validation_trend.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {

/// One run of a job: prepare, plan, resume, rehearse, train, recover, export.
class TrainingRun {
public:
    /// `pool` describes the ranks that stand for the setup's devices. With `traces`, the first steps go to kTraceFile.
    TrainingRun(JobSetup setup, PoolOptions pool, JobChannel& channel, bool traces = false);

    /// Returns when the job has finished or was stopped. Failures throw, and leave the last checkpoint.
    void run();

    /// Measures the drive that the checkpoints go to. Tests put a small one in its place.
    DiskRoom::FreeBytes freeBytes;

private:
    void start();
    void scan();
    void prepare();
    void storeVoices();
    /// Throws InputError if the checkpoint is already at or past the end, but is not what the job now asks for.
    void requireResumable(const Provenance& earlier) const;
    void encode();
    void encodeMedia();
    void loadTrainers();
    void trainToEnd();
    /// False if it led to another plan.
    bool rehearse();
    [[nodiscard]] Plan planBelow(std::int64_t peakBytes) const;
    void takeStep();
    void countBadStep(const Batch& batch, const StepResult& result);
    /// After too many of those.
    [[noreturn]] void giveUp() const;
    void doPeriodicWork();
    void validate(bool isSaved);
    void save();
    /// Returns once the state is out of the ranks' hands. Another thread then waits for the disk and seals it.
    void beginSaving();
    /// Waits for that thread, if there is one, and throws its failure.
    void finishSaving();
    /// After a failure.
    void saveIfPossible();
    void exportAndFinish();
    /// Moves to the fastest plan that needs less memory, or throws if there is none.
    void retreat();
    void adopt(const Plan& plan);
    void watchFor(std::chrono::seconds limit);
    void writeJobFile() const;
    void reportPruned(const std::vector<int>& steps) const;
    [[nodiscard]] std::vector<Command> sharedCommands() const;

    [[nodiscard]] const Processes& processes() const { return m_poolOptions.processes; }
    [[nodiscard]] const Job& job() const { return m_setup.job; }
    [[nodiscard]] bool isDue(int every) const { return every > 0 && (m_step % every == 0 || m_step == m_steps); }
    /// Under `validation.epochs`.
    [[nodiscard]] bool endsEpochs();
    [[nodiscard]] Previews previews() const { return {m_setup, m_samples, m_voices, *m_cache, *m_channel}; }

    JobSetup m_setup;
    PoolOptions m_poolOptions;
    JobChannel* m_channel;
    CheckpointStore m_checkpoints;
    Json m_identity;
    ModelWatch m_modelWatch;
    /// Empty unless it is asked for.
    fs::path m_trace;

    SampleSet m_samples;
    Voices m_voices;
    /// With the recording that the user chose for the export.
    Voices m_exportedVoices;
    Plan m_plan;
    Trainee m_trainee;
    std::optional<Provenance> m_provenance;
    std::optional<DiskRoom> m_room;
    std::unique_ptr<EncodingCache> m_cache;
    std::unique_ptr<SampleSchedule> m_schedule;
    std::unique_ptr<Session> m_session;

    std::optional<Checkpoint> m_latest;
    int m_step = 0;
    int m_steps = 0;
    int m_badStepsInARow = 0;
    bool m_replannedAfterRehearsal = false;
    StallLimit m_stallLimit;
    /// The step at which it was measured, and the loss.
    std::pair<int, double> m_validation{-1, 0};
    ValidationTrend m_trend;
    StepProfile m_profile;
    /// Last, so that its thread has ended before the rest goes.
    std::future<Checkpoint> m_saving;
};

}  // namespace danlu
