#pragma once

#include <optional>
#include <span>

#include "dataset/dataset.h"

namespace danlu {

/// One file of conversations or documents. Nothing if it is of no such kind. Throws InputError.
std::optional<Dataset> listTextFile(const fs::path& file);

/// All such files among these. Those that describe a dataset, such as its README, are left out.
Dataset listTextFiles(std::span<const fs::path> files, const fs::path& folder);

}  // namespace danlu
