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
    /// By the name of the weight and then by role, as Adapter::read gives them.
    std::map<std::string, TensorMap> layers;
    /// What is added to weights that have no adapter, such as the biases and norms in lightx2v's files.
    TensorMap differences;

    /// A weight with what they hold for it at this strength. It is in fp32, unless they hold nothing for it.
    [[nodiscard]] Tensor appliedTo(const std::string& name, Tensor weight, double strength) const;
};

/// One file's tensors, with the scales of its settings folded in. `component` is the network that it is for.
struct AdapterFile {
    AdapterFile(const fs::path& file, const std::string& component);

    /// Takes tensors away under any of these names of their module.
    [[nodiscard]] Adapter::Take taking(std::vector<std::string> spellings);

    TensorMap tensors;
    std::shared_ptr<const Adapter> adapter;
};

/// Also reads the forms that diffusers, PEFT, DiffSynth, LyCORIS and musubi-tuner write. Throws InputError if any
/// tensor fits no layer of the model.
///
/// A folder gives each expert its own file. So does a file whose name says high or low, together with its twin beside
/// it. Any other file serves every expert.
StoredAdapters readAdapters(const fs::path& fileOrFolder, const Model& model);
/// The same, with the values that training under these settings would have. The model must outlive the result. Throws
/// InputError if the file is of another kind, or also changes weights that no job's adapter can.
AdapterSet readTrainedAdapters(const fs::path& fileOrFolder, const Model& model, const AdapterSettings& settings);
/// Says so if one file serves both experts, or only one.
std::vector<Message> notesOnAdapters(const fs::path& fileOrFolder, const Model& model);

struct Trainee;
/// For sampling, on weights that are not quantised.
void applyAdapters(Trainee& trainee, StoredAdapters stored, double strength);

/// Model::adapterName for a module that still has its expert's prefix.
std::string exportedModuleName(const Model& model, const std::string& module);

}  // namespace danlu
