#pragma once

#include "train/trainee.h"

// A model that was distilled to take few steps loses that under training. A helper LoRA undoes the distillation while
// the job learns. It is frozen, and is no part of previews, checkpoints or exports.

namespace danlu {

/// The model's own helper in the hub cache. Empty if it has none, or if that has not been downloaded.
fs::path cachedHelperLora(const Model& model);

/// Adds the helper beside the trainee's own adapters, if it has any, whose scale is `scale`, and has the units use
/// both. An empty `file` stands for the model's own helper, without values and at the size of its download, which
/// serves for planning. Throws InputError.
void attachHelperLora(Trainee& trainee, const Model& model, const fs::path& file, double scale);

}  // namespace danlu
