#pragma once

#include "cli/commands.h"
#include "dataset/dataset.h"

namespace danlu::cli {

/// Scans a dataset, does to it what the options of `dataset` ask, and gives it as it then is. Its notes say what was
/// done, and name the files for which that failed.
Dataset scanAndEdit(Console& console, const fs::path& path, const Reading& reading, const DatasetArguments& arguments);

}  // namespace danlu::cli
