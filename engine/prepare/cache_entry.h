#pragma once

#include "models/api/model.h"

// One file of the encoding cache: safetensors, with a checksum of its name and its other tensors among them.

namespace danlu {

void saveCacheEntry(const fs::path& file, TensorMap tensors);
/// Throws InputError if the file is missing or damaged.
TensorMap loadCacheEntry(const fs::path& file);
bool isCacheEntryIntact(const fs::path& file);

}  // namespace danlu
