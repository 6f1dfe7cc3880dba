#pragma once

#include <set>

#include "train/export/adapter_file.h"
#include "train/trainee.h"

namespace danlu {

/// What a job has trained, as one checkpoint holds it or as the average of several.
class Finetune {
public:
    /// The model and the trainee must outlive it. `metadata` goes into the adapters' files.
    Finetune(const Model& model, const Trainee& trainee, std::vector<ValueSource> checkpoints,
             FileMetadata metadata = {});

    /// Writes a file for each expert. An expert that has learnt nothing can be omitted.
    void writeAdapters(const fs::path& folder, bool omitsUntrained) const;
    /// What PEFT's adapter_config.json says of the adapters' kind, size and modules.
    [[nodiscard]] Json peftConfig() const;
    /// The value of any weight of the network, with its adapter added in.
    [[nodiscard]] Tensor merged(const std::string& name) const;

private:
    /// The mean of a trained parameter over the checkpoints.
    [[nodiscard]] Tensor averaged(const std::string& name) const;
    /// A module's adapter tensors, by role.
    [[nodiscard]] TensorMap tensorsOf(const std::string& module, const ValueSource& values) const;

    const Model* m_model;
    const Trainee* m_trainee;
    std::vector<ValueSource> m_checkpoints;
    FileMetadata m_metadata;
    std::set<std::string> m_trained;
};

}  // namespace danlu
