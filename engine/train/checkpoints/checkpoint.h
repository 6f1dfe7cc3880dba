#pragma once

#include <optional>

#include "job/job_folder.h"
#include "train/trainer.h"
#include "weights/safetensors.h"

namespace danlu {

inline constexpr int kCheckpointVersion = 1;

/// A complete checkpoint folder. Its tensors are whole and stored by name, so it resumes under any plan.
class Checkpoint {
public:
    /// Throws InputError if the folder's record is damaged or of a newer format.
    explicit Checkpoint(fs::path folder);

    [[nodiscard]] const fs::path& folder() const { return m_folder.root(); }
    [[nodiscard]] int step() const { return m_record.at("step"); }
    /// What the writer asked to have remembered.
    [[nodiscard]] const Json& notes() const { return m_record.at("notes"); }
    /// Compares the checksum of the state. Throws if the file is there but cannot be read, which may pass.
    [[nodiscard]] bool isIntact() const;
    /// False once the state was pruned. What is left of a LoRA's checkpoint can be exported, but not resumed.
    [[nodiscard]] bool hasState() const;
    /// The files of its LoRA; none for a full finetune.
    [[nodiscard]] std::vector<fs::path> loraFiles() const;
    /// Whether it has such files, and they are as they were saved.
    [[nodiscard]] bool hasIntactLora() const;

    /// The trained weights as they were at its step, without any averaging.
    [[nodiscard]] TensorMap weights() const;
    /// A collective.
    void restore(Trainer& trainer, const Rank& rank) const;

private:
    CheckpointFolder m_folder;
    Json m_record;
};

/// The weights to export from a folder that handOverTrainingState filled: their moving average, if it has one.
ValueSource finalWeights(const fs::path& folder);

/// Writes weights and optimizer state into a folder, one segment at a time. A collective, in which rank 0 writes.
/// Throws rather than write a weight that is not finite. The wait for the disk is left to whoever commits the writer,
/// which is null except on rank 0.
std::unique_ptr<SafetensorsWriter> handOverTrainingState(const fs::path& folder, Trainer& trainer, const Rank& rank);

/// Writes the largest segment's weights as handOverTrainingState would, beside `file`, and removes them again.
/// A collective.
void tryWritingState(const fs::path& file, Trainer& trainer, const Rank& rank);

/// All that a checkpoint's record says, but for the checksums.
Json checkpointRecord(int step, Trainer& trainer, const Json& notes);

/// Adds the record, with the checksums of all files in the folder, that makes it a Checkpoint.
void sealCheckpoint(const fs::path& folder, Json record);

}  // namespace danlu
