#pragma once

#include "models/api/model.h"
#include "parallel/sharding/layout.h"

// LoRA files in the one form that ComfyUI, diffusers and DiffSynth all load: the makers' module names, lora_A and
// lora_B, and no alpha tensors, since the scale is folded into B.

namespace danlu {

inline constexpr const char* kAdapterFile = "adapter.safetensors";
inline constexpr const char* kPeftConfigFile = "adapter_config.json";

/// One for each expert that has adapters. With `omitsUntrained`, none for an expert that no timestep reached while the
/// other learnt.
void writeAdapterFiles(const fs::path& folder, const Model& model, const std::vector<Parameter>& adapters,
                       const ValueSource& values, double scale, bool omitsUntrained = false);

/// A LoRA file's contents under the model's own names, in fp32.
struct Lora {
    /// With any alpha folded into B.
    TensorMap adapters;
    /// What is added to weights that have no adapter, such as the biases and norms in lightx2v's files.
    TensorMap differences;
};

/// Also reads the forms that diffusers, PEFT, DiffSynth and musubi-tuner write. Throws InputError if any tensor fits no
/// layer of the model.
///
/// A folder gives each expert its own file. So does a file whose name says high or low, together with its twin beside
/// it. Any other file serves every expert.
Lora readLora(const fs::path& fileOrFolder, const Model& model);
/// The adapters of a file that is to be trained further. Throws InputError if it has differences too.
TensorMap readAdapterFile(const fs::path& fileOrFolder, const Model& model);
/// Says so if one file serves both experts, or only one.
std::vector<Message> notesOnLora(const fs::path& fileOrFolder, const Model& model);

struct Trainee;
/// For sampling, on weights that are not stored in fp8.
void applyLora(Trainee& trainee, Lora lora, double strength);

/// Model::adapterName for a module that still has its expert's prefix.
std::string exportedModuleName(const Model& model, const std::string& module);

}  // namespace danlu
