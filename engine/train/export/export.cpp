#include "train/export/export.h"

namespace danlu {

Finetune::Finetune(const Model& model, const Trainee& trainee, std::vector<ValueSource> checkpoints,
                   FileMetadata metadata)
    : m_model(&model), m_trainee(&trainee), m_checkpoints(std::move(checkpoints)), m_metadata(std::move(metadata)) {
    for (const Parameter& parameter : trainee.trainable()) m_trained.insert(parameter.name);
}

Tensor Finetune::averaged(const std::string& name) const {
    if (m_checkpoints.size() == 1) return m_checkpoints.front()(name);
    std::vector<Tensor> values;
    values.reserve(m_checkpoints.size());
    for (const ValueSource& checkpoint : m_checkpoints) values.push_back(checkpoint(name).to(at::kFloat));
    const std::shared_ptr<const Adapter>& adapter = m_trainee->adapter;
    return adapter ? adapter->average(adapter->parse(name).role, values) : at::stack(values).mean(0);
}

Tensor Finetune::merged(const std::string& name) const {
    if (m_trained.contains(name)) return averaged(name);
    Tensor weight = m_model->trainable().weights->tensor(name);
    const std::shared_ptr<const Adapter>& adapter = m_trainee->adapter;
    const std::string module = moduleOf(name);
    if (!adapter || !name.ends_with(".weight") || !m_trained.contains(module + "." + adapter->roles().front()))
        return weight;
    return mergedWeight(*adapter, weight, tensorsOf(*adapter, module, std::bind_front(&Finetune::averaged, this)));
}

Json Finetune::peftConfig() const {
    const Adapter& adapter = *m_trainee->adapter;
    std::vector<std::string> modules;
    for (const std::string& name : m_trained) {
        const auto [module, role] = adapter.parse(name);
        if (role == adapter.roles().front()) modules.push_back(module);
    }
    const TensorMap first = tensorsOf(adapter, modules.front(), std::bind_front(&Finetune::averaged, this));
    Json config = adapter.peftConfig(Weights(first));
    config["target_modules"] = modules;
    return config;
}

void Finetune::writeAdapters(const fs::path& folder, bool omitsUntrained) const {
    writeAdapterFiles(folder, *m_model, *m_trainee->adapter, m_trainee->trainable(),
                      std::bind_front(&Finetune::averaged, this), omitsUntrained, m_metadata);
}

}  // namespace danlu
