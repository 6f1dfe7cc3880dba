#pragma once

#include "job/safekeeping.h"
#include "train/checkpoints/checkpoint.h"

namespace danlu {

/// A job's checkpoints/ folder, in which each step-N is complete, pruned to its LoRA, or absent.
class CheckpointStore {
public:
    explicit CheckpointStore(JobFolder job) : m_job(std::move(job)) {}

    /// Write it as a PartialFolder.
    [[nodiscard]] fs::path folderOf(int step) const { return m_job.checkpoint(step).root(); }
    [[nodiscard]] bool isEmpty() const { return steps().empty(); }

    /// The newest checkpoint that is intact. Newer, damaged ones are renamed, not deleted, and reported. Throws
    /// InputError if there are saved LoRAs but no state to resume from.
    std::optional<Checkpoint> latest(const std::function<void(const Message&)>& warn) const;

    /// Newest first.
    [[nodiscard]] std::vector<int> steps() const;
    /// Those whose notes have a "validation_loss", the lowest first. Those of another "validation_set" than the
    /// newest's are left out, since their losses do not compare.
    [[nodiscard]] std::vector<int> byValidationLoss() const;

    /// Deletes the state of all but the newest `count`, the `best` by validation loss, and the starred. Saved LoRAs
    /// stay.
    void prune(int count, int best) const;
    /// Deletes states in the same way, the oldest first, until `isEnough`. Returns their steps.
    std::vector<int> pruneUntil(const std::function<bool()>& isEnough, int best) const;

private:
    /// Oldest first.
    [[nodiscard]] std::vector<int> prunable(int count, int best) const;

    JobFolder m_job;
};

}  // namespace danlu
