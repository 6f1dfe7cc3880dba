#pragma once

#include "models/api/model.h"

// What `train.lora_targets` means. A target is one or more whole parts of a module's name, as the model or as exports
// spell it. It chooses among the adaptable layers or, if it fits none of those, among the other linear ones.

namespace danlu {

/// With the shapes of their matrices. No targets stand for all adaptable layers. Throws InputError.
std::map<std::string, Shape> targetedModules(const Model& model, const std::vector<std::string>& targets);

/// `targets`, with more if they leave out linear layers that the adapter file has. Throws InputError.
std::vector<std::string> targetsCovering(const fs::path& file, const Model& model, std::vector<std::string> targets);

}  // namespace danlu
