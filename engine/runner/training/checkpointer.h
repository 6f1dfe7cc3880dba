#pragma once

#include <future>

#include "runner/training/prepared_job.h"

namespace danlu {

/// Saves a run's state in the background, restores it, and makes the job's result from what was saved.
class Checkpointer {
public:
    /// The job and the channel must outlive it.
    Checkpointer(const PreparedJob& prepared, JobChannel& channel, std::optional<Checkpoint> latest);

    /// One that is still being written does not count.
    [[nodiscard]] const std::optional<Checkpoint>& latest() const { return m_latest; }
    [[nodiscard]] int savedStep() const { return m_latest ? m_latest->step() : m_prepared->setup.firstStep(); }

    /// Gives the ranks their trainers, with the latest checkpoint's state if there is one.
    void restore() const;
    /// Looks for the latest checkpoint again, and tells the job's readers that the run goes on from there.
    void fallBack();

    /// Returns once the state is out of the ranks' hands. Another thread then waits for the disk and seals the
    /// checkpoint. It does nothing if the step is saved already. `notes` are stored with the job's own.
    void beginSaving(int step, Json notes);
    /// Waits for that thread, if there is one, and throws its failure.
    void finishSaving();
    /// The same, but only if there is no need to wait.
    void finishSavingIfReady();

    /// Exports the checkpoints that the job asks for, and sends the `finished` event. The last step must be saved.
    void publish() const;
    /// In the place of that, for the first of two networks: writes the model that the second starts from.
    void handOver(const std::function<double()>& secondsSpent) const;

private:
    /// Completes a folder whose state has been written.
    [[nodiscard]] Checkpoint seal(int step, PartialFolder& folder, const Json& record, FileMetadata metadata,
                                  bool prunes) const;
    [[nodiscard]] std::vector<Checkpoint> chooseForExport() const;
    void reportPruned(const std::vector<int>& steps) const;

    const PreparedJob* m_prepared;
    JobChannel* m_channel;
    CheckpointStore m_store;
    std::optional<Checkpoint> m_latest;
    /// It comes last, so that its thread has ended before the rest goes.
    std::future<Checkpoint> m_saving;
};

}  // namespace danlu
