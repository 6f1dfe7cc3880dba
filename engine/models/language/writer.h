#pragma once

#include "models/llama.h"
#include "models/model_files.h"
#include "models/text_model.h"

namespace danlu::language {

/// The decoder with its output layer.
Network writerNetwork(const LlamaConfig& config);

/// With empty files, an outline. Throws InputError.
std::unique_ptr<Model> openWriter(const LlamaConfig& config, const ModelFiles& files);

}  // namespace danlu::language
