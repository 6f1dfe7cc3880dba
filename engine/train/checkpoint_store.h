#pragma once

#include "train/checkpoint.h"

namespace danlu {

/// A job's checkpoints/ folder, in which each step-N is complete or absent.
class CheckpointStore {
public:
    explicit CheckpointStore(fs::path folder) : m_folder(std::move(folder)) {}

    /// Write it as a PartialFolder.
    [[nodiscard]] fs::path folderOf(int step) const { return m_folder / ("step-" + std::to_string(step)); }
    [[nodiscard]] bool isEmpty() const { return steps().empty(); }

    /// The newest checkpoint that is intact. Newer, damaged ones are renamed, not deleted, and reported.
    std::optional<Checkpoint> latest(const std::function<void(const Message&)>& warn) const;

    /// Newest first.
    [[nodiscard]] std::vector<int> steps() const;
    /// Those whose notes have a "validation_loss", the lowest first. Those of another "validation_set" than the
    /// newest's are left out, since their losses do not compare.
    [[nodiscard]] std::vector<int> byValidationLoss() const;

    /// Deletes all but the newest `count`, and the `best` by validation loss.
    void prune(int count, int best) const;

private:
    fs::path m_folder;
};

/// A hidden folder, which takes the place of `target` only when all of it is on disk.
class PartialFolder {
public:
    explicit PartialFolder(fs::path target);
    /// Removes the folder, unless it was committed.
    ~PartialFolder();
    PartialFolder(const PartialFolder&) = delete;
    PartialFolder& operator=(const PartialFolder&) = delete;

    [[nodiscard]] const fs::path& path() const { return m_path; }
    void commit();

private:
    fs::path m_target;
    fs::path m_path;
};

/// Has `fill` write a PartialFolder, and commits that.
void replaceFolder(const fs::path& target, const std::function<void(const fs::path& folder)>& fill);

}  // namespace danlu
