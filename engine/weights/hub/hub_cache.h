#pragma once

#include "base/files.h"

namespace danlu {

/// Where downloads go: the folder that the user chose, or else where Hugging Face's tools keep theirs, which is
/// $HF_HUB_CACHE or the hub folder in $HF_HOME.
fs::path hubCacheFolder();
/// That one, and all others of its layout that may hold models.
std::vector<fs::path> hubCacheFolders();
fs::path hubHomeFolder();
/// Where ModelScope's tools keep theirs, since version 1.38 and before it.
std::vector<fs::path> modelScopeCacheFolders();

/// The folder of "owner/name" in the hub cache, with its blobs, refs and snapshots.
fs::path repositoryFolder(const std::string& name);
/// The name of the repository in whose snapshot a path lies; empty if in none.
std::string repositoryOf(const fs::path& path);

/// The reference under which a download from ModelScope is kept, since its revisions are not Hugging Face's.
inline constexpr const char* kModelScopeReference = "modelscope";

/// The folders that hold files of "owner/name" in these caches, the likeliest first.
std::vector<fs::path> findInHubCache(const std::string& name, const std::string& modelScopeName = {});

}  // namespace danlu
