#pragma once

#include <vector>

#include "base/files.h"

// The user's choice of a disk for models. It is kept in $XDG_CONFIG_HOME/danlu/download-folders.json, so that the
// window, the queue and a terminal all find a model by its name.

namespace danlu {

/// New downloads go to the first. The others were chosen earlier, and may still hold models. Empty until the user has
/// chosen, or if the record cannot be read.
std::vector<fs::path> downloadFolders();

/// Throws Error, also if the folder cannot be written in.
void chooseDownloadFolder(const fs::path& folder);

}  // namespace danlu
