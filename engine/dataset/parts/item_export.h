#pragma once

#include "dataset/dataset.h"
#include "dataset/parts/subtitles.h"

// Other trainers read neither splits nor marks. These write an examined dataset in forms that they do read, into a
// folder outside of it, and leave out what is excluded. A file that is there already is never replaced, so an export
// that was cancelled goes on where it stopped. They throw InputError only if the folder cannot be used.

namespace danlu {

struct ExportOutcome {
    int written = 0;
    int alreadyThere = 0;
    /// One for each item that could not be written.
    std::vector<Message> failures;
};

/// A file and a .txt for each item. Parts become WAV, scenes and trimmed or cropped clips MP4 with their sound, and
/// cropped images PNG. The others are copied.
ExportOutcome exportItems(const Dataset& dataset, const fs::path& folder, const ScanProgress& progress = {});

/// One file of subtitles for each recording or video that has any text.
ExportOutcome exportSubtitles(const Dataset& dataset, const fs::path& folder, SubtitleFormat format);

}  // namespace danlu
