#pragma once

#include <set>

#include "prepare/voices.h"
#include "train/export/adapter_file.h"
#include "train/trainee.h"

namespace danlu {

/// What a job has trained, as one checkpoint holds it or as the average of several.
class Finetune {
public:
    /// The model and the trainee must outlive it.
    Finetune(const Model& model, const Trainee& trainee, std::vector<ValueSource> checkpoints);

    /// Whether `write` gives a LoRA rather than a whole model.
    [[nodiscard]] bool staysAnAdapter(const ExportSettings& settings) const;
    /// A LoRA file for each expert; for a text model, PEFT's folder. An expert that has learnt nothing can be omitted.
    void writeAdapters(const fs::path& folder, bool omitsUntrained = false) const;
    /// What PEFT's adapter_config.json says of the adapters' kind, size and modules.
    [[nodiscard]] Json peftConfig() const;
    /// What users take away: the adapters, or else the whole model in the layout and types that it came in.
    void write(const fs::path& folder, const ExportSettings& settings, const Voices& voices) const;

private:
    void writeModel(const fs::path& folder, const Voices& voices) const;
    /// Of a trained parameter.
    [[nodiscard]] Tensor averaged(const std::string& name) const;
    /// Of any weight of the network, with its LoRA added in.
    [[nodiscard]] Tensor merged(const std::string& name) const;

    const Model* m_model;
    const Trainee* m_trainee;
    std::vector<ValueSource> m_checkpoints;
    std::set<std::string> m_trained;
};

}  // namespace danlu
