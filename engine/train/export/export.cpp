#include "train/export/export.h"

#include "nn/linear.h"
#include "train/export/model_export.h"
#include "weights/hub/hub_cache.h"

namespace danlu {

Finetune::Finetune(const Model& model, const Trainee& trainee, bool isLora, std::vector<ValueSource> checkpoints)
    : m_model(&model), m_trainee(&trainee), m_isLora(isLora), m_checkpoints(std::move(checkpoints)) {
    for (const Parameter& parameter : trainee.trainable()) m_trained.insert(parameter.name);
}

bool Finetune::staysAnAdapter(const ExportSettings& settings) const {
    // CosyVoice has no way to load one.
    return m_isLora && m_model->medium() != Medium::Voice && !settings.merges;
}

Tensor Finetune::averaged(const std::string& name) const {
    if (m_checkpoints.size() == 1) return m_checkpoints.front()(name);
    std::vector<Tensor> values;
    values.reserve(m_checkpoints.size());
    for (const ValueSource& checkpoint : m_checkpoints) values.push_back(checkpoint(name).to(at::kFloat));
    if (!m_isLora) return at::stack(values).mean(0);
    return name.ends_with(kLoraUp) ? at::cat(values, 1) / std::ssize(values) : at::cat(values, 0);
}

Tensor Finetune::merged(const std::string& name) const {
    if (m_trained.contains(name)) return averaged(name);
    Tensor weight = m_model->trainable().weights->tensor(name);
    const std::string module = name.substr(0, name.rfind('.') + 1);
    if (!name.ends_with(".weight") || !m_trained.contains(module + kLoraUp)) return weight;
    const Tensor change = averaged(module + kLoraUp).mm(averaged(module + kLoraDown));
    return weight.to(at::kFloat).add(change.view(weight.sizes()), m_trainee->loraScale);
}

void Finetune::writeAdapters(const fs::path& folder, bool omitsUntrained) const {
    writeAdapterFiles(folder, *m_model, m_trainee->trainable(), std::bind_front(&Finetune::averaged, this),
                      m_trainee->loraScale, omitsUntrained);
    if (m_model->medium() != Medium::Text) return;
    std::vector<std::string> modules;
    for (const std::string& name : m_trained) {
        if (name.ends_with(kLoraDown)) modules.push_back(name.substr(0, name.rfind(".lora_")));
    }
    const std::int64_t rank = averaged(modules.front() + "." + kLoraDown).size(0);
    const fs::path& root = m_model->files().root;
    const std::string repository = repositoryOf(root);
    // The scale is in the file already.
    const Json config{{"peft_type", "LORA"},
                      {"task_type", "CAUSAL_LM"},
                      {"base_model_name_or_path", repository.empty() ? root.filename().string() : repository},
                      {"r", rank},
                      {"lora_alpha", rank},
                      {"target_modules", modules},
                      {"inference_mode", true}};
    writeFileAtomically(folder / kPeftConfigFile, toLine(config) + "\n");
}

void Finetune::writeModel(const fs::path& folder, const Voices& voices) const {
    const Medium medium = m_model->medium();
    if (medium == Medium::Voice) {
        return m_model->as<VoiceModel>().writeFolder(folder, std::bind_front(&Finetune::merged, this), voices);
    }
    std::map<std::string, RenamedWeights::Values> components;
    for (const Expert& expert : m_model->experts()) {
        components[expert.component] = [this, expert](const std::string& name) { return merged(expert.prefix + name); };
    }
    exportModel(folder, m_model->files(), components,
                medium == Medium::Text ? m_model->as<TextModel>().repeatedTensors() : std::vector<std::string>());
}

void Finetune::write(const fs::path& folder, const ExportSettings& settings, const Voices& voices) const {
    staysAnAdapter(settings) ? writeAdapters(folder, true) : writeModel(folder, voices);
    if (m_model->medium() == Medium::Text) m_model->as<TextModel>().writeEndings(folder);
    removeLocalPaths(folder);
}

}  // namespace danlu
