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
    // The mean of the merged weights is exact for every kind.
    Tensor sum;
    for (const ValueSource& checkpoint : m_checkpoints) {
        const Tensor one = mergedWeight(*adapter, weight, tensorsOf(module, checkpoint));
        sum = sum.defined() ? sum.add_(one) : one;
    }
    return m_checkpoints.size() > 1 ? sum.div_(std::ssize(m_checkpoints)) : sum;
}

TensorMap Finetune::tensorsOf(const std::string& module, const ValueSource& values) const {
    TensorMap tensors;
    for (const std::string& role : m_trainee->adapter->roles()) {
        if (const std::string name = c10::str(module, ".", role); m_trained.contains(name))
            tensors[role] = values(name);
    }
    return tensors;
}

Json Finetune::peftConfig() const {
    const Adapter& adapter = *m_trainee->adapter;
    std::vector<std::string> modules;
    for (const std::string& name : m_trained) {
        const auto [module, role] = adapter.parse(name);
        if (role == adapter.roles().front()) modules.push_back(module);
    }
    const TensorMap first = tensorsOf(modules.front(), std::bind_front(&Finetune::averaged, this));
    Json config = adapter.peftConfig(Weights(first));
    config["target_modules"] = modules;
    return config;
}

void Finetune::writeAdapters(const fs::path& folder, bool omitsUntrained) const {
    writeAdapterFiles(folder, *m_model, *m_trainee->adapter, m_trainee->trainable(),
                      std::bind_front(&Finetune::averaged, this), omitsUntrained, m_metadata);
}

}  // namespace danlu
