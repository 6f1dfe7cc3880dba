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
    std::string underscored = "lora_unet_" + original;
    std::ranges::replace(underscored, '.', '_');
    return {exported, original, underscored, "transformer." + module, "base_model.model." + module, module};
}

/// Adds one expert's file to what has been read.
class AdapterReader {
public:
    AdapterReader(fs::path file, const Model& model, const Expert& expert, StoredAdapters& result)
        : m_file(std::move(file)), m_stored(loadSafetensors(m_file)), m_result(&result) {
        const AdapterKind kind = adapterKindIn(m_stored, m_file);
        if (!result.tensors.empty() && kind != result.kind) refuse("");
        result.kind = kind;
        m_adapter = makeAdapter(kind, 1);
        // Before any renaming, since layers that the model joins may each have their own scale.
        if (const Adapter::ScaleOf scaleOf = peftScalesOf(m_file, expert.component))
            m_adapter->foldScales(m_stored, scaleOf);
        m_stored = model.fromAdapterFile(std::move(m_stored));
        if (m_stored.empty()) refuse("");
        // The adaptable layers come first, so that the others' names need not be worked out for most files.
        for (const bool adaptable : {true, false}) {
            for (const Unit& unit : model.trainable().network) {
                for (const WeightSpec& spec : unit.weights) {
                    if (m_stored.empty() || spec.adaptable != adaptable || !spec.name.starts_with(expert.prefix) ||
                        !(spec.name.ends_with(".weight") || spec.name.ends_with(".bias"))) {
                        continue;
                    }
                    read(spec, spellingsOf(moduleOf(spec.name).substr(expert.prefix.size()), model));
                }
            }
        }
        if (!m_stored.empty()) refuse(m_stored.begin()->first);
    }

private:
    [[noreturn]] void refuse(const std::string& name) const {
        throw InputError("lora_misfit", {{"path", m_file.string()}, {"name", name}});
    }

    void read(const WeightSpec& spec, const std::vector<std::string>& spellings) {
        const Adapter::Take take = [&](const std::vector<std::string>& endings) {
            return takeAny(m_stored, spellings, endings);
        };
        const std::int64_t elements = c10::multiply_integers(spec.shape);
        const bool isBias = spec.name.ends_with(".bias");
        if (const Tensor change = take({isBias ? "diff_b" : "diff"}); change.defined()) {
            if (change.numel() != elements) refuse(spellings.front());
            m_result->differences[spec.name] = change.reshape(spec.shape);
        }
        if (isBias) return;
        const std::optional<TensorMap> tensors = m_adapter->read(take, {spec.shape[0], elements / spec.shape[0]});
        if (!tensors) refuse(spellings.front());
        for (const auto& [role, value] : *tensors) {
            (spec.adaptable ? m_result->tensors[moduleOf(spec.name) + "." + role]
                            : m_result->toMerge[spec.name][role]) = value;
        }
    }

    fs::path m_file;
    TensorMap m_stored;
    std::shared_ptr<const Adapter> m_adapter;
    StoredAdapters* m_result;
};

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
        TensorMap stored;
        for (const Parameter& tensor : tensors) {
            if (!tensor.name.starts_with(expert.prefix)) continue;
            const auto [module, role] = adapter.parse(tensor.name);
            stored[exportedModuleName(model, module) + "." + role] =
                adapter.toFile(role, values(tensor.name).to(at::kFloat));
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

AdapterSet readTrainedAdapters(const fs::path& fileOrFolder, const Model& model, double scale) {
    return asTrainedAdapters(readAdapters(fileOrFolder, model), fileOrFolder, scale);
}

AdapterSet asTrainedAdapters(StoredAdapters stored, const fs::path& file, double scale) {
    if (!stored.differences.empty() || !stored.toMerge.empty()) {
        const std::string& name =
            (stored.differences.empty() ? stored.toMerge.begin()->first : stored.differences.begin()->first);
        throw InputError("lora_has_differences", {{"path", file.string()}, {"name", name}});
    }
    const std::shared_ptr<const Adapter> adapter = makeAdapter(stored.kind, scale);
    for (auto& [name, value] : stored.tensors) value = adapter->fromFile(adapter->parse(name).role, value);
    return AdapterSet::of(adapter, std::move(stored.tensors));
}

std::vector<Message> notesOnAdapters(const fs::path& fileOrFolder, const Model& model) {
    return Pairing(fileOrFolder, model).notes;
}

void applyAdapters(Trainee& trainee, StoredAdapters stored, double strength) {
    const AdapterSet adapters = AdapterSet::of(makeAdapter(stored.kind, strength), std::move(stored.tensors));
    trainee.source = [base = std::move(trainee.source), adapter = adapters.adapter, toMerge = std::move(stored.toMerge),
                      differences = std::move(stored.differences), strength](const std::string& name) {
        Tensor weight = base(name);
        if (toMerge.contains(name)) weight = mergedWeight(*adapter, weight, toMerge.at(name));
        return differences.contains(name) ? weight.to(at::kFloat).add(differences.at(name), strength) : weight;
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
