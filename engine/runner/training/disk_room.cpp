#include "runner/training/disk_room.h"

#include "job/course/stars.h"
#include "models/api/model_files.h"
#include "weights/stored_weights.h"

namespace danlu {

DiskRoom::DiskRoom(const Job& job, const Task& task, const Trainee& trainee, CheckpointStore store, FreeBytes freeBytes)
    : m_store(std::move(store)),
      m_freeBytes(std::move(freeBytes)),
      m_bestWanted(job.exporting.best),
      // A LoRA is exported from its own file once the state is gone.
      m_bestNeeded(job.adapter || job.exporting.source == ExportSettings::Source::Last ? 0 : job.exporting.best) {
    std::int64_t trained = 0;
    for (const Parameter& parameter : trainee.trainable())
        trained += parameter.elements() * std::int64_t{sizeof(float)};
    // An adapter's file lies beside the state.
    m_checkpointBytes = trained * (stateCopies(job.optimizer) + (job.adapter ? 1 : 0));
    if (task.exporter->staysAnAdapter(job)) {
        m_resultBytes = trained;
        return;
    }
    // Components that lie outside the model's folder stay where they are.
    const ModelFiles& files = task.model->files();
    for (const auto& [key, part] : files.parts) {
        if (part.role == PartRole::Backbone || liesInside(part.path.parent_path(), files.root))
            m_resultBytes += part.files->bytes();
    }
}

void DiskRoom::requireEnough() const {
    const std::int64_t needed = m_checkpointBytes * (1 + m_bestNeeded) + std::max(m_checkpointBytes, m_resultBytes);
    std::int64_t available = m_freeBytes();
    for (const int step : m_store.steps()) {
        const CheckpointFolder checkpoint(m_store.folderOf(step));
        if (nameIsTaken(checkpoint.state()) && !isStarred(checkpoint)) available += m_checkpointBytes;
    }
    if (available >= needed) return;
    throw InputError("disk_too_small", {{"checkpoint", m_checkpointBytes}, {"missing", needed - available}});
}

std::vector<int> DiskRoom::makeFor(std::int64_t bytes, int best) const {
    return m_store.pruneUntil([&] { return m_freeBytes() >= bytes; }, best);
}

std::vector<int> DiskRoom::makeForCheckpoint() const {
    std::vector<int> pruned = makeFor(m_checkpointBytes + m_resultBytes, m_bestWanted);
    std::ranges::copy(makeFor(m_checkpointBytes, m_bestNeeded), std::back_inserter(pruned));
    return pruned;
}

std::vector<int> DiskRoom::makeForResult() const {
    std::vector<int> pruned = makeFor(m_resultBytes, m_bestWanted);
    std::ranges::copy(makeFor(m_resultBytes, m_bestNeeded), std::back_inserter(pruned));
    return pruned;
}

}  // namespace danlu
