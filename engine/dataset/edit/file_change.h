#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/files.h"

namespace danlu {

/// A file's bytes; nothing stands for no file.
using FileBytes = std::optional<std::string>;

/// Throws InputError if the file is there but cannot be read.
FileBytes readIfThere(const fs::path& file);

/// The step from one state of a file to another. It keeps only the bytes that differ, since a manifest is large.
class FileChange {
public:
    FileChange(fs::path file, const FileBytes& before, const FileBytes& after);

    /// Atomically, through links and keeping the permissions. Throws Error, as when the file is no longer as it was.
    void apply() const;
    [[nodiscard]] FileChange reversed() const;
    [[nodiscard]] const fs::path& file() const { return m_file; }

private:
    struct State {
        std::optional<std::size_t> hash;  ///< Of the whole file, if there is one.
        std::string middle;
    };

    fs::path m_file;
    std::size_t m_offset = 0;
    State m_before;
    State m_after;
};

/// The user's edits of a dataset. Each happens to all of its files or, with an Error, to none.
class EditHistory {
public:
    void perform(std::vector<FileChange> changes);
    void undo() { takeBack(m_done, m_undone); }
    void redo() { takeBack(m_undone, m_done); }

    [[nodiscard]] bool canUndo() const { return !m_done.empty(); }
    [[nodiscard]] bool canRedo() const { return !m_undone.empty(); }

private:
    using Edits = std::vector<std::vector<FileChange>>;

    static void takeBack(Edits& from, Edits& to);

    Edits m_done;
    Edits m_undone;
};

}  // namespace danlu
