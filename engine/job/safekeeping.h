#pragma once

#include <vector>

#include "base/files.h"

// Ways to compare, move and copy files that never replace one. Failures to write throw Error.

namespace danlu {

/// XXH3-128, as checkpoints record it. Empty if the file cannot be read.
std::string contentsChecksum(const fs::path& file);
bool haveSameContents(const fs::path& first, const fs::path& second);
/// Whether `path` is `folder` or lies below it, once links are followed. Neither need exist.
bool liesInside(const fs::path& path, const fs::path& folder);
/// Also true of a link that leads nowhere.
bool nameIsTaken(const fs::path& path);
/// The files at any depth, relative to the folder and sorted. Hidden files and folders are left out.
std::vector<fs::path> visibleFilesIn(const fs::path& folder);

/// `path`, or else the first of `path`-2, `path`-3 and so on that is not taken, followed by `ending`.
fs::path unusedName(const fs::path& path, const std::string& ending = {});
/// Renames it to NAME.kept, under which no program loads it by mistake, and returns that path.
fs::path setAside(const fs::path& path);
/// A file of over 1 GiB is linked where the drive allows, and made read-only, since a write would change both.
/// `to` must not exist, and appears only when it is whole.
void linkOrCopy(const fs::path& from, const fs::path& to);

/// A hidden folder, whose files reach `target` only when all of them are on disk.
class PartialFolder {
public:
    /// Also removes the partial folders that killed processes have left in the same place.
    explicit PartialFolder(fs::path target);
    /// Removes whatever was not committed.
    ~PartialFolder();
    PartialFolder(const PartialFolder&) = delete;
    PartialFolder& operator=(const PartialFolder&) = delete;

    [[nodiscard]] fs::path path() const { return m_wrapper / "contents"; }
    /// What `target` already holds stays, and is set aside if its name is needed.
    void commit();

private:
    void discard();

    fs::path m_target;
    fs::path m_wrapper;
    int m_mark = -1;
};

}  // namespace danlu
