#pragma once

#include "tasks/task.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {

/// Keeps room on a job's drive for its next checkpoint and for its result, at the cost of its oldest checkpoints.
class DiskRoom {
public:
    using FreeBytes = std::function<std::int64_t()>;

    DiskRoom(const Job& job, const Task& task, const Trainee& trainee, CheckpointStore store, FreeBytes freeBytes);

    /// A checkpoint goes only once the next is whole. Throws InputError if there is no room for that.
    void requireEnough() const;
    /// These return the steps whose state they deleted.
    [[nodiscard]] std::vector<int> makeForCheckpoint() const;
    [[nodiscard]] std::vector<int> makeForResult() const;

private:
    [[nodiscard]] std::vector<int> makeFor(std::int64_t bytes, int best) const;

    CheckpointStore m_store;
    FreeBytes m_freeBytes;
    std::int64_t m_checkpointBytes = 0;
    std::int64_t m_resultBytes = 0;
    /// How many of the best checkpoints are worth keeping, and how many of them the result is made from.
    int m_bestWanted;
    int m_bestNeeded;
};

}  // namespace danlu
