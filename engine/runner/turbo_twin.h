#pragma once

#include "job/job_file.h"
#include "models/api/model.h"

namespace danlu {

/// The distilled twin of `model` that `preview.turbo` names, with the model's own encoders. Null if the file names
/// none. Unless `needsWeights`, a release that is not on this machine is outlined. Throws InputError.
std::unique_ptr<Model> openTurboTwin(const JobFile& file, const Model& model, bool needsWeights = true);

/// The defaults with the twin's way of sampling in the place of the model's.
Json withSamplingOf(const Model& twin, Json defaults);

}  // namespace danlu
