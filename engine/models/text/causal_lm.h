#pragma once

#include "models/api/model_files.h"
#include "models/api/text_model.h"
#include "models/shared/llama.h"

namespace danlu::language {

/// The decoder with its output layer.
Network writerNetwork(const LlamaConfig& config);

/// With empty files, an outline. Throws InputError.
std::unique_ptr<Model> openWriter(const LlamaConfig& config, const ModelFiles& files);

}  // namespace danlu::language
