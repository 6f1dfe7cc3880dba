#pragma once

#include "adapters/adapter_set.h"
#include "models/api/model.h"
#include "parallel/sharding/layout.h"

// Which file holds which expert's adapters, and under which module names. The tensors' own form is the Adapter's.

namespace danlu {

/// The text entries of a safetensors header.
using FileMetadata = std::map<std::string, std::string>;

/// One for each expert that has adapters, under the makers' module names. With `omitsUntrained`, none for an expert
/// that no timestep reached while the other learnt.
void writeAdapterFiles(const fs::path& folder, const Model& model, const Adapter& adapter,
                       const std::vector<Parameter>& tensors, const ValueSource& values, bool omitsUntrained = false,
                       const FileMetadata& metadata = {});

/// What adapter files hold, in fp32 and under the model's own names.
struct StoredAdapters {
    AdapterKind kind = AdapterKind::Lora;
    /// As Adapter::toFile gives them, so they are used at a scale of 1.
    TensorMap tensors;
    /// For weights that are not adaptable, by name and then by role. They can only be merged in.
    std::map<std::string, TensorMap> toMerge;
    /// What is added to weights that have no adapter, such as the biases and norms in lightx2v's files.
    TensorMap differences;
};

/// Also reads the forms that diffusers, PEFT, DiffSynth and musubi-tuner write. Throws InputError if any tensor fits no
/// layer of the model.
///
/// A folder gives each expert its own file. So does a file whose name says high or low, together with its twin beside
/// it. Any other file serves every expert.
StoredAdapters readAdapters(const fs::path& fileOrFolder, const Model& model);
/// The same, with the values that training at this scale would have. Throws InputError if the file also changes
/// weights that are not adaptable.
AdapterSet readTrainedAdapters(const fs::path& fileOrFolder, const Model& model, double scale);
/// The same, for what has been read from `file`.
AdapterSet asTrainedAdapters(StoredAdapters stored, const fs::path& file, double scale);
/// Says so if one file serves both experts, or only one.
std::vector<Message> notesOnAdapters(const fs::path& fileOrFolder, const Model& model);

struct Trainee;
/// For sampling, on weights that are not quantised.
void applyAdapters(Trainee& trainee, StoredAdapters stored, double strength);

/// Model::adapterName for a module that still has its expert's prefix.
std::string exportedModuleName(const Model& model, const std::string& module);

}  // namespace danlu
