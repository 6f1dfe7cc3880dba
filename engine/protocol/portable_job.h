#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/wire.h"

namespace danlu {

/// A file that a job reads, and where it lies in the job's copy.
struct PortableFile {
    /// On this machine. It is empty for a file that only the copy has, whose contents are `text`.
    fs::path source;
    /// Relative to the copy's folder.
    fs::path name;
    std::int64_t bytes = 0;
    std::string text;
};

/// What `danlu-cli download` must fetch before the copy can train.
struct NeededDownload {
    std::string name;
    /// As `--edition` and `--include` take them. Both are empty for the makers' files.
    std::string edition;
    std::vector<std::string> patterns;

    bool operator==(const NeededDownload&) const = default;
};

/// A job as a folder that trains wherever it lies. `danlu-cli pack --list --json` prints it.
struct PortableJob {
    /// The copy's job.toml. Its output is its own folder, and its paths are relative.
    std::string jobFile;
    /// The datasets, the models that no hub has, and the other files that settings name. All lie below inputs/.
    std::vector<PortableFile> inputs;
    /// What resuming needs of the job's folder: the newest checkpoint and the records that go with it.
    std::vector<PortableFile> progress;
    std::vector<NeededDownload> downloads;
    /// That checkpoint's; 0 if there is none.
    int step = 0;
    /// What was left out or changed.
    std::vector<Message> notes;
};

/// What `danlu-cli pack --json` prints.
struct PackReport {
    fs::path path;
    std::int64_t files = 0;
    std::int64_t bytes = 0;
    int step = 0;
    std::vector<NeededDownload> downloads;
    std::vector<Message> notes;
};

void mapFields(Wire& wire, PortableFile& file);
void mapFields(Wire& wire, NeededDownload& download);
void mapFields(Wire& wire, PortableJob& job);
void mapFields(Wire& wire, PackReport& report);

}  // namespace danlu
