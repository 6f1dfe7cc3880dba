#include "runner/lora_tools/changes.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <set>

#include "adapters/kinds.h"
#include "adapters/lora.h"
#include "base/error.h"
#include "job/job_folder.h"
#include "job/safekeeping.h"
#include "models/api/model_files.h"
#include "train/export/model_export.h"
#include "weights/hub/hub_cache.h"
#include "weights/stored_weights.h"

namespace danlu::lora_tools {
namespace {

void addLayer(LayerChange& change, AdapterKind kind, const TensorMap& tensors, double strength, Adapter::Base base) {
    if (kind == AdapterKind::Lora)
        return change.lowRank.push_back({tensors.at(kLoraUp) * strength, tensors.at(kLoraDown)});
    change.dense.emplace_back([=, base = std::move(base)] {
        const std::shared_ptr<const Adapter> adapter = makeStoredAdapter(kind, strength);
        // Only a DoRA's change depends on what it is added to.
        const Tensor matrix = kind == AdapterKind::Dora ? base().to(at::kFloat).flatten(1)
                                                        : at::zeros(adapter->matrixOf(Weights(tensors)));
        return adapter->merge(matrix, Weights(tensors)).sub_(matrix);
    });
}

void addDifference(Tensor& sum, const Tensor& difference, double strength) {
    const Tensor part = difference.to(at::kFloat) * strength;
    sum = sum.defined() ? sum + part.reshape(sum.sizes()) : part;
}

NetworkChange& networkOf(Changes& changes, const Model& model, const std::string& weight) {
    const std::vector<Expert> experts = model.experts();
    const auto owns = [&](const Expert& expert) { return weight.starts_with(expert.prefix); };
    return changes.networks[std::ranges::find_if(experts, owns)->name];
}

void addWithModel(Changes& changes, const fs::path& input, double strength, const Model& model) {
    const StoredAdapters stored = readAdapters(input, model);
    if (stored.kind == AdapterKind::Dora && !model.trainable().weights)
        throw InputError("lora_tool.dora_needs_model", {{"path", input.string()}});
    for (const auto& [name, tensors] : stored.layers) {
        addLayer(networkOf(changes, model, name).layers[exportedModuleName(model, moduleOf(name))], stored.kind,
                 tensors, strength, [&model, weight = name] { return model.trainable().weights->tensor(weight); });
    }
    for (const auto& [name, difference] : stored.differences) {
        const std::string key =
            exportedModuleName(model, moduleOf(name)) + (name.ends_with(".bias") ? ".diff_b" : ".diff");
        addDifference(networkOf(changes, model, name).differences[key], difference, strength);
    }
    std::ranges::copy(notesOnAdapters(input, model), std::back_inserter(changes.warnings));
}

/// By the name of the expert, which is empty if there is only one file.
std::map<std::string, fs::path> adapterFilesAt(const fs::path& input) {
    std::error_code absent;
    if (!fs::is_directory(input, absent)) return {{"", input}};
    const std::vector<fs::path> adapters = CheckpointFolder(input).adapters();
    if (adapters.size() < 2) return {{"", adapters.empty() ? weightSetAt(input).path() : adapters.front()}};
    std::map<std::string, fs::path> files;
    for (const fs::path& file : adapters) files[CheckpointFolder::adapterNameOf(file).value_or("")] = file;
    return files;
}

/// Matches the layers of several files by their names alone. The result keeps the spelling that it meets first.
class NameMatcher {
public:
    explicit NameMatcher(Changes& changes) : m_changes(&changes) {}

    void add(const fs::path& input, double strength) {
        std::size_t count = 0;
        for (const auto& [expert, path] : adapterFilesAt(input)) count += addFile(expert, path, strength);
        m_mostInOneInput = std::max(m_mostInOneInput, count);
        // Otherwise two names might mean one layer, and a loader would drop one of them.
        if (m_known.size() > m_mostInOneInput) throw InputError("lora_tool.layers_differ", {{"path", input.string()}});
    }

private:
    struct Known {
        std::string spelling;
        Shape shape;
    };

    /// Returns how many layers and differences it has.
    std::size_t addFile(const std::string& expert, const fs::path& path, double strength) {
        AdapterFile file(path, kTransformer);
        if (file.adapter->kind() == AdapterKind::Dora)
            throw InputError("lora_tool.dora_needs_model", {{"path", path.string()}});
        NetworkChange& network = m_changes->networks[expert];
        std::set<std::string> modules;
        for (const auto& [name, tensor] : file.tensors) {
            if (file.adapter->isShownBy(name))
                modules.insert(name.substr(0, std::min(name.rfind(".lora_"), name.rfind(".lokr_"))));
        }
        const auto refusal = [&](const std::string& name) {
            return InputError("lora_tool.not_a_lora", {{"path", path.string()}, {"name", name}});
        };
        for (const std::string& module : modules) {
            const std::optional<TensorMap> tensors = file.adapter->read(file.taking({module}));
            if (!tensors || tensors->empty()) throw refusal(module);
            const std::string& name = match(expert, module, file.adapter->matrixOf(Weights(*tensors)), path);
            addLayer(network.layers[name], file.adapter->kind(), *tensors, strength, {});
        }
        for (const auto& [name, tensor] : file.tensors) {
            if (!name.ends_with(".diff") && !name.ends_with(".diff_b")) throw refusal(name);
            addDifference(network.differences[match(expert, name, {tensor.numel()}, path)], tensor, strength);
        }
        return modules.size() + file.tensors.size();
    }

    const std::string& match(const std::string& expert, const std::string& name, const Shape& shape,
                             const fs::path& path) {
        std::string plain = name;
        for (const std::string_view prefix :
             {"diffusion_model.", "transformer.", "base_model.model.", "lora_unet_", "lycoris_"}) {
            if (plain.starts_with(prefix)) plain.erase(0, prefix.size());
        }
        std::ranges::replace(plain, '.', '_');
        const Known& known = m_known.try_emplace({expert, plain}, Known{name, shape}).first->second;
        if (known.shape != shape)
            throw InputError("lora_tool.shapes_differ", {{"path", path.string()}, {"name", name}});
        return known.spelling;
    }

    Changes* m_changes;
    std::map<std::pair<std::string, std::string>, Known> m_known;
    std::size_t m_mostInOneInput = 0;
};

/// What the result keeps of the inputs: the first one's type and base, and the trigger words of all.
void takeDescription(Changes& changes, const std::vector<fs::path>& inputs) {
    constexpr const char* kTrigger = "modelspec.trigger_phrase";
    for (const fs::path& input : inputs) {
        const fs::path path = adapterFilesAt(input).begin()->second;
        const StoredWeights stored(weightSetAt(path));
        const FileContents& contents = stored.files().front().contents;
        if (contents.metadata.contains(kTrigger)) {
            std::string& words = changes.metadata[kTrigger];
            words += (words.empty() ? "" : ", ") + contents.metadata.at(kTrigger);
        }
        if (&input != &inputs.front()) continue;
        for (const char* key : {"ss_base_model_version", "modelspec.resolution"}) {
            if (contents.metadata.contains(key)) changes.metadata[key] = contents.metadata.at(key);
        }
        for (const StoredTensor& tensor : contents.tensors) {
            if (tensor.header.shape.size() > 1 && at::isFloatingType(tensor.header.type))
                changes.type = exportedType(tensor.header.type);
        }
        if (const fs::path config = CheckpointFolder(path.parent_path()).peftConfig(); nameIsTaken(config)) {
            const Json settings = readJsonFile(config);
            for (const char* key : {"task_type", "base_model_name_or_path"}) {
                if (settings.contains(key)) changes.peftConfig[key] = settings[key];
            }
        }
    }
}

}  // namespace

Changes changesOfAdapters(const LoraToolRequest& request, const Model* model) {
    Changes changes;
    NameMatcher matcher(changes);
    for (std::size_t index = 0; const fs::path& input : request.inputs) {
        const double strength = request.strengthOf(index++);
        model != nullptr ? addWithModel(changes, input, strength, *model) : matcher.add(input, strength);
    }
    takeDescription(changes, request.inputs);
    return changes;
}

Changes changesBetween(const Model& base, const Model& finetune) {
    const TensorSource& before = *base.trainable().weights;
    const TensorSource& after = *finetune.trainable().weights;
    const auto refuse = [&](const std::string& name) {
        throw InputError("lora_tool.other_model", {{"path", finetune.files().root.string()}, {"name", name}});
    };
    if (finetune.trainable().network.size() != base.trainable().network.size())
        refuse(finetune.trainable().network.back().name);
    const std::string repository = repositoryOf(base.files().root);
    Changes changes{.peftConfig = {{"task_type", "CAUSAL_LM"},
                                   {"base_model_name_or_path",
                                    repository.empty() ? base.files().root.filename().string() : repository}},
                    .outside = 0};
    std::set<std::string> seen;
    for (const Unit& unit : base.trainable().network) {
        for (const WeightSpec& spec : unit.weights) {
            if (!seen.insert(spec.name).second) continue;
            if (!after.contains(spec.name) ||
                c10::multiply_integers(after.header(spec.name).shape) != c10::multiply_integers(spec.shape)) {
                refuse(spec.name);
            }
            const auto difference = [&before, &after, &spec] {
                const Tensor old = before.tensor(spec.name);
                return after.tensor(spec.name)
                    .to(at::kFloat, /*non_blocking=*/false, /*copy=*/true)
                    .view_as(old)
                    .sub_(old.to(at::kFloat));
            };
            if (!spec.adaptable) {
                *changes.outside += squaredNorm(difference());
                continue;
            }
            changes.type = exportedType(after.header(spec.name).type);
            NetworkChange& network = networkOf(changes, base, spec.name);
            network.layers[exportedModuleName(base, moduleOf(spec.name))].dense.emplace_back(difference);
        }
    }
    return changes;
}

}  // namespace danlu::lora_tools
