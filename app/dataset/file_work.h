#pragma once

#include "dataset/dataset.h"
#include "dataset/parts/item_export.h"

// The work of preparing that needs no model. It runs on a thread of the window's, and throws what keeps it from
// starting.

namespace danlu {

/// Gets the code of the message that names the phase. Returning false stops the work, which keeps what is done.
using WorkProgress = std::function<bool(const char* phase, double done, double total)>;

struct FileSteps {
    bool splits = false;
    /// Long recordings are left to a model that will cut them at their sentences.
    bool leavesRecordings = false;
    bool checks = false;
};

/// Splits and checks. Gives a message for each file that could not be split.
std::vector<Message> prepareFiles(const fs::path& path, const Reading& reading, const FileSteps& steps,
                                  const WorkProgress& progress);

/// Without a format, it exports the items as files.
ExportOutcome exportDataset(const fs::path& path, const Reading& reading, const fs::path& folder,
                            std::optional<SubtitleFormat> format, const WorkProgress& progress);

}  // namespace danlu
