#include "train/export/adapter_file.h"

#include <c10/util/accumulate.h>

#include <algorithm>

#include "adapters/kinds.h"
#include "base/error.h"
#include "job/job_folder.h"
#include "models/api/model_files.h"
#include "models/catalogue.h"
#include "train/export/peft_config.h"
#include "train/trainee.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// Removes the first tensor that is named by a prefix and a suffix, and returns it in fp32.
Tensor takeAny(TensorMap& tensors, const std::vector<std::string>& prefixes, const std::vector<std::string>& suffixes) {
    for (const std::string& prefix : prefixes) {
        for (const std::string& suffix : suffixes) {
            if (const auto found = tensors.extract(c10::str(prefix, ".", suffix))) return found.mapped().to(at::kFloat);
        }
    }
    return {};
}

std::vector<std::string> spellingsOf(const std::string& module, const Model& model) {
    const std::string exported = model.adapterName(module);
    const std::string original = exported.substr(exported.find('.') + 1);
    const auto underscored = [](std::string name) {
        std::ranges::replace(name, '.', '_');
        return name;
    };
    return {exported,
            original,
            "lora_unet_" + underscored(original),
            "transformer." + module,
            "base_model.model." + module,
            module,
            "lycoris_" + underscored(module),
            "lycoris_" + underscored(original)};
}

/// Adds one expert's file to what has been read.
class AdapterReader {
public:
    AdapterReader(fs::path path, const Model& model, const Expert& expert, StoredAdapters& result)
        : m_path(std::move(path)), m_file(m_path, expert.component), m_result(&result) {
        if (!result.layers.empty() && m_file.adapter->kind() != result.kind) {
            throw InputError("lora_pair_differs", {{"path", m_path.string()},
                                                   {"found", titleOf(m_file.adapter->kind())},
                                                   {"wanted", titleOf(result.kind)}});
        }
        result.kind = m_file.adapter->kind();
        // Only now, since layers that the model joins may each have their own scale.
        TensorMap& stored = m_file.tensors = model.fromAdapterFile(std::move(m_file.tensors));
        if (stored.empty()) refuse("");
        // The adaptable layers come first, so that the others' names need not be worked out for most files.
        for (const bool adaptable : {true, false}) {
            for (const Unit& unit : model.trainable().network) {
                for (const WeightSpec& spec : unit.weights) {
                    if (stored.empty() || spec.adaptable != adaptable || !spec.name.starts_with(expert.prefix) ||
                        !(spec.name.ends_with(".weight") || spec.name.ends_with(".bias"))) {
                        continue;
                    }
                    read(spec, spellingsOf(moduleOf(spec.name).substr(expert.prefix.size()), model));
                }
            }
        }
        // Only what is left over, since CosyVoice-300M's language model has a text encoder within it.
        for (const auto& [name, tensor] : stored) {
            if (name.starts_with("lora_te") || name.starts_with("text_encoder"))
                throw InputError("lora_for_text_encoder", {{"path", m_path.string()}, {"name", name}});
        }
        if (!stored.empty()) refuse(stored.begin()->first);
    }

private:
    [[noreturn]] void refuse(const std::string& name) const {
        throw InputError("lora_misfit", {{"path", m_path.string()}, {"name", name}});
    }

    void read(const WeightSpec& spec, const std::vector<std::string>& spellings) {
        const Adapter::Take take = m_file.taking(spellings);
        const std::int64_t elements = c10::multiply_integers(spec.shape);
        const bool isBias = spec.name.ends_with(".bias");
        if (const Tensor change = take({isBias ? "diff_b" : "diff"}); change.defined()) {
            if (change.numel() != elements) refuse(spellings.front());
            m_result->differences[spec.name] = change.reshape(spec.shape);
        }
        if (isBias) return;
        const std::optional<TensorMap> layer = m_file.adapter->read(take);
        if (layer && layer->empty()) return;
        if (!layer || m_file.adapter->matrixOf(Weights(*layer)) != Shape{spec.shape[0], elements / spec.shape[0]})
            refuse(spellings.front());
        m_result->layers[spec.name] = *layer;
    }

    fs::path m_path;
    AdapterFile m_file;
    StoredAdapters* m_result;
};

Adapter::Base baseOf(const Model& model, const std::string& module) {
    return [&model, module] { return model.trainable().weights->tensor(module + ".weight"); };
}

/// Throws InputError for the first weight that the file changes and no job's adapter can.
void requireTrainable(const StoredAdapters& stored, const Model& model, const fs::path& file) {
    for (const Unit& unit : model.trainable().network) {
        for (const WeightSpec& spec : unit.weights) {
            if (stored.differences.contains(spec.name) ||
                (stored.layers.contains(spec.name) && !spec.adaptable && !spec.linear)) {
                throw InputError("lora_has_differences", {{"path", file.string()}, {"name", spec.name}});
            }
        }
    }
}

/// Which file serves which expert.
struct Pairing {
    Pairing(const fs::path& path, const Model& model) {
        const std::vector<Expert> experts = model.experts();
        std::error_code absent;
        if (fs::is_directory(path, absent)) {
            for (const Expert& expert : experts) {
                if (fs::exists(CheckpointFolder(path).adapter(expert.name), absent))
                    files.emplace_back(expert, CheckpointFolder(path).adapter(expert.name));
            }
            if (!files.empty()) return;
        }
        const fs::path file = fs::is_directory(path, absent) ? weightSetAt(path).path() : path;
        const Family* family = findFamily(model.files().family);
        const std::optional<ExpertName> name =
            family != nullptr && family->experts ? family->experts->nameOfFile(file) : std::nullopt;
        const bool hasTwin = name && fs::exists(name->twin, absent);
        const bool isPaired =
            !experts.front().name.empty() && name && (name->isPlain || hasTwin) && fs::exists(file, absent);
        for (const Expert& expert : experts) {
            if (!isPaired || expert.name == name->expert) {
                files.emplace_back(expert, file);
            } else if (hasTwin) {
                files.emplace_back(expert, name->twin);
            }
        }
        Json arguments{{"path", file.string()}};
        if (isPaired) arguments.update({{"named", Message{"part." + name->expert}}, {"twin", name->twin.string()}});
        if (files.empty() && model.files().checksExpertNames) throw InputError("lora_other_expert", arguments);
        if (files.empty()) files.emplace_back(experts.front(), file);
        if (experts.size() > 1 && !hasTwin)
            notes.push_back({isPaired ? "lora_on_one_expert" : "lora_on_both_experts", arguments});
    }

    std::vector<std::pair<Expert, fs::path>> files;
    std::vector<Message> notes;
};

}  // namespace

Tensor StoredAdapters::appliedTo(const std::string& name, Tensor weight, double strength) const {
    if (layers.contains(name)) weight = mergedWeight(*makeStoredAdapter(kind, strength), weight, layers.at(name));
    return differences.contains(name) ? weight.to(at::kFloat).add(differences.at(name), strength) : weight;
}

AdapterFile::AdapterFile(const fs::path& file, const std::string& component)
    : tensors(loadSafetensors(file)), adapter(makeStoredAdapter(adapterKindIn(tensors, file))) {
    if (const Adapter::ScaleOf scaleOf = peftScalesOf(file, component)) adapter->foldScales(tensors, scaleOf);
}

Adapter::Take AdapterFile::taking(std::vector<std::string> spellings) {
    return [this, spellings = std::move(spellings)](const std::vector<std::string>& endings) {
        return takeAny(tensors, spellings, endings);
    };
}

void writeAdapterFiles(const fs::path& folder, const Model& model, const Adapter& adapter,
                       const std::vector<Parameter>& tensors, const ValueSource& values, bool omitsUntrained,
                       const FileMetadata& metadata) {
    const auto hasLearnt = [&](const Expert& expert) {
        return std::ranges::any_of(tensors, [&](const Parameter& each) {
            return each.name.starts_with(expert.prefix) &&
                   adapter.hasLearnt(adapter.parse(each.name).role, values(each.name));
        });
    };
    std::vector<Expert> experts = model.experts();
    if (omitsUntrained && experts.size() > 1 && std::ranges::any_of(experts, hasLearnt))
        std::erase_if(experts, std::not_fn(hasLearnt));
    for (const Expert& expert : experts) {
        std::map<std::string, TensorMap> modules;
        for (const Parameter& tensor : tensors) {
            if (!tensor.name.starts_with(expert.prefix)) continue;
            const auto [module, role] = adapter.parse(tensor.name);
            modules[module][role] = values(tensor.name).to(at::kFloat);
        }
        TensorMap stored;
        for (auto& [module, roles] : modules) {
            const std::string name = exportedModuleName(model, module);
            // A family's names say which program its files are for.
            const AdapterForm form = name.starts_with("diffusion_model.") ? AdapterForm::ComfyUi : AdapterForm::Peft;
            for (const auto& [ending, value] : adapter.toFile(std::move(roles), baseOf(model, module), form))
                stored[c10::str(name, ".", ending)] = value;
        }
        if (stored.empty()) continue;
        FileMetadata own = metadata;
        if (!own.empty() && !expert.name.empty()) own["danlu.expert"] = expert.name;
        saveSafetensors(CheckpointFolder(folder).adapter(expert.name), model.toAdapterFile(std::move(stored)),
                        std::move(own));
    }
}

StoredAdapters readAdapters(const fs::path& fileOrFolder, const Model& model) {
    const Pairing pairing(fileOrFolder, model);
    StoredAdapters stored;
    for (const auto& [expert, file] : pairing.files) const AdapterReader reader(file, model, expert, stored);
    return stored;
}

AdapterSet readTrainedAdapters(const fs::path& fileOrFolder, const Model& model, const AdapterSettings& settings) {
    const auto stored = std::make_shared<const StoredAdapters>(readAdapters(fileOrFolder, model));
    AdapterSet set{makeAdapter(settings)};
    if (!set.adapter->continues(stored->kind)) {
        throw InputError("adapter_other_kind", {{"path", fileOrFolder.string()},
                                                {"found", titleOf(stored->kind)},
                                                {"wanted", titleOf(settings.kind)},
                                                {"method", nameOf(stored->kind)}});
    }
    requireTrainable(*stored, model, fileOrFolder);
    for (const auto& [weight, layer] : stored->layers) {
        for (const auto& [role, shape] : set.adapter->trainedShapes(layer))
            set.shapes[c10::str(moduleOf(weight), ".", role)] = shape;
    }
    // Only on demand, since a value may take the model's weights, which a plan is made without.
    set.values = [stored, adapter = set.adapter, &model](const std::string& name) {
        const auto [module, role] = adapter->parse(name);
        return adapter->fromFile(role, stored->layers.at(module + ".weight"), baseOf(model, module));
    };
    return set;
}

std::vector<Message> notesOnAdapters(const fs::path& fileOrFolder, const Model& model) {
    return Pairing(fileOrFolder, model).notes;
}

void applyAdapters(Trainee& trainee, StoredAdapters stored, double strength) {
    TensorMap attached;
    for (const auto& [module, matrix] : adaptableModules(*trainee.network)) {
        const auto layer = stored.layers.extract(module + ".weight");
        if (!layer) continue;
        for (const auto& [role, value] : layer.mapped()) attached[c10::str(module, ".", role)] = value;
    }
    const AdapterSet adapters = AdapterSet::of(makeStoredAdapter(stored.kind, strength), std::move(attached));
    trainee.source = [base = std::move(trainee.source), rest = std::move(stored), strength](const std::string& name) {
        return rest.appliedTo(name, base(name), strength);
    };
    attachAdapters(trainee, adapters, false);
}

std::string exportedModuleName(const Model& model, const std::string& module) {
    for (const Expert& expert : model.experts()) {
        if (module.starts_with(expert.prefix)) return model.adapterName(module.substr(expert.prefix.size()));
    }
    return model.adapterName(module);
}

}  // namespace danlu
