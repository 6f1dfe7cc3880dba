#pragma once

#include <vector>

#include "base/files.h"

namespace danlu {

/// Where EncodingCache keeps what the encoders made of clips and captions.
fs::path encodedFolder();
/// Where FileMemo keeps what scans have found.
fs::path memoFolder();

/// Makes one of these, open to its owner alone, since an entry can be turned back into its clip or recording. Throws
/// InputError.
void makeCacheFolder(const fs::path& folder);

/// Danlu's entries in these two folders, which may be links to where the user keeps other files too.
std::vector<fs::path> cachedFiles();
std::int64_t cacheBytes();
/// A running job encodes again what it misses. Throws InputError if a file cannot be removed.
void clearCache();

}  // namespace danlu
