#pragma once

#include "models/model.h"
#include "parallel/layout.h"

// LoRA files in the one form that ComfyUI, diffusers and DiffSynth all load: the makers' module names, lora_A and
// lora_B, and no alpha tensors, since the scale is folded into B.

namespace danlu {

inline constexpr const char* kAdapterFile = "adapter.safetensors";
inline constexpr const char* kPeftConfigFile = "adapter_config.json";

/// One for each expert that has adapters.
void writeAdapterFiles(const fs::path& folder, const Model& model, const std::vector<Parameter>& adapters,
                       const ValueSource& values, double scale);

/// Under the model's own names, in fp32, with any alpha folded into B. Also reads the forms that diffusers, PEFT,
/// DiffSynth and musubi-tuner write. Throws InputError if any tensor fits no layer of the model.
///
/// A folder gives each expert its own file. So does a file whose name holds an expert's, together with its twin beside
/// it. Any other file serves every expert.
TensorMap readAdapterFile(const fs::path& fileOrFolder, const Model& model);

/// Model::adapterName for a module that still has its expert's prefix.
std::string exportedModuleName(const Model& model, const std::string& module);

}  // namespace danlu
