#pragma once

#include "dataset/dataset.h"

namespace danlu {

/// Gets the first items of a large folder while the rest is still being listed.
using Glimpse = std::function<void(Dataset first)>;

Dataset openDataset(const fs::path& path, const Reading& reading, const Glimpse& glimpse);

}  // namespace danlu
