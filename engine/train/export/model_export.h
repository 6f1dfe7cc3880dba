#pragma once

#include "models/api/model_files.h"
#include "weights/renamed_weights.h"

namespace danlu {

/// The type of a trained weight in an export. fp8 would round most of what was learnt away, so it becomes bf16.
at::ScalarType exportedType(at::ScalarType stored);

/// Writes a finetuned model into `folder`, with the files, shards, names and types that it came in. `trained` gives
/// the new values, by component key and then under the network's own names. A model that came as a folder takes its
/// other components along; one that came as single files leaves them where they are. The
/// `omitted` tensors are not written.
void exportModel(const fs::path& folder, const ModelFiles& files,
                 const std::map<std::string, RenamedWeights::Values>& trained,
                 const std::vector<std::string>& omitted = {});

/// Takes the paths of the machines that a model has passed through out of the configs in an export.
void removeLocalPaths(const fs::path& folder);

}  // namespace danlu
