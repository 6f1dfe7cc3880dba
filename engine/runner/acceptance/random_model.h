#pragma once

#include "models/api/model.h"
#include "models/api/model_files.h"

// Whole models with random weights, for where none can be downloaded.

namespace danlu {

struct RandomPart {
    Json config;
    /// Empty for a part that is never run.
    Network network;
};

/// Opens the parts, by component, as the family and variant that `files` names. Their weights are only in RAM.
std::unique_ptr<Model> openRandomModel(ModelFiles files, const std::map<std::string, RandomPart>& parts);

/// By component: a Wan with two blocks, and three heads of the released width.
Json smallWanConfigs();

/// `configs` are by component. The tokenizer is written into `scratch`.
std::unique_ptr<Model> openRandomWan(const std::string& variant, const Json& configs, const fs::path& scratch);

/// Writes the same model as a diffusers folder in bf16, one tensor at a time.
void writeRandomWan(const fs::path& folder, const Json& configs);

}  // namespace danlu
