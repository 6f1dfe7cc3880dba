#pragma once

#include "runner/job_setup.h"

namespace danlu {

/// The settings that a checkpoint's tensors only make sense under, by key. The model stands there as a fingerprint.
Json jobIdentity(const JobSetup& setup);

/// Throws InputError, naming the setting, if the two differ.
void requireSameIdentity(Json saved, Json current, const fs::path& folder);

/// Changes when a clip, a caption or a bucket does. The samples must have been encoded.
std::string datasetFingerprint(std::span<const Sample> samples);

}  // namespace danlu
