#pragma once

#include "models/discovery/assembly.h"

namespace danlu {

std::span<const Family> allFamilies();
/// Null if there is no such family.
const Family* findFamily(const std::string& name);

/// By its name, in any case, with or without "-Diffusers". Null if there is no such release.
const Release* findRelease(const std::string& name);

// These take a folder, a file, or the name of a model in the hub cache. They throw InputError for what is missing,
// damaged or unknown.
Assembly inspectModel(const ModelSource& source);
std::unique_ptr<Model> openModel(const ModelSource& source);
/// Also takes the name of a released model that is not on this machine. The result then serves only for planning.
std::unique_ptr<Model> openOrOutlineModel(const ModelSource& source);

/// Whether all of the release is in the hub cache.
bool isDownloaded(const Release& release);

}  // namespace danlu
