#include "train/export/adapter_file.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <regex>

#include "base/error.h"
#include "models/api/model_files.h"
#include "models/discovery/config_reader.h"
#include "models/discovery/expert_names.h"
#include "nn/linear.h"
#include "train/trainee.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

std::string adapterFileName(const Expert& expert) {
    return expert.name.empty() ? kAdapterFile : "adapter_" + expert.name + ".safetensors";
}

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
    return {exported, original, underscored, "transformer." + module, module};
}

/// PEFT's settings for a file: diffusers and finetrainers keep them in its header, and PEFT in a file beside it.
/// Kohya's ss_network_alpha is not among them, since it stays in files whose alpha has been folded in.
Json peftSettingsOf(const fs::path& file, const Expert& expert) {
    const StoredWeights stored(weightSetAt(file));
    const std::map<std::string, std::string>& header = stored.files().front().contents.metadata;
    for (const char* key : {"lora_adapter_metadata", "lora_config"}) {
        if (!header.contains(key)) continue;
        const Json all = Json::parse(header.at(key), nullptr, false);
        ConfigReader(all, "PEFT").check(key, all.is_object());
        Json own = Json::object();
        for (const std::string& prefix : {std::string(), std::string("transformer."), expert.component + "."}) {
            for (const char* name : {"lora_alpha", "alpha_pattern", "use_rslora"}) {
                if (all.contains(prefix + name)) own[name] = all.at(prefix + name);
            }
        }
        if (own.contains("lora_alpha")) return own;
    }
    const fs::path configFile = file.parent_path() / kPeftConfigFile;
    return file.filename() == "adapter_model.safetensors" && fs::exists(configFile) ? readJsonFile(configFile) : Json();
}

/// As PEFT finds it: the first pattern that fits the end of the module's name, or else the general value.
double peftAlpha(const Json& settings, const std::string& module) {
    const ConfigReader reader(settings, "PEFT");
    const ConfigReader patterns = reader.section("alpha_pattern");
    const Json given = settings.value("alpha_pattern", Json());
    for (const auto& [pattern, alpha] : given.items()) {
        try {
            const std::string ending = "(^|\\.)(" + pattern.substr(pattern.starts_with('^') ? 1 : 0) + ")$";
            reader.check("alpha_pattern", ending.size() + module.size() < 2000);
            if (std::regex_search(module, std::regex(ending))) return patterns.positive(pattern, 8);
        } catch (const std::regex_error&) {
            reader.check("alpha_pattern", false);
        }
    }
    return reader.positive("lora_alpha", 8);
}

/// Before any renaming, since layers that the model joins may each have their own scale. An alpha tensor goes first.
void foldPeftScale(TensorMap& stored, const Json& settings) {
    if (!settings.is_object()) return;
    for (auto& [name, up] : stored) {
        const std::size_t half = std::min(name.rfind(".lora_B."), name.rfind(".lora_up."));
        if (half == std::string::npos || up.dim() < 2 || stored.contains(name.substr(0, half) + ".alpha")) continue;
        const auto rank = static_cast<double>(up.size(1));
        const double divisor = settings.value("use_rslora", Json()) == true ? std::sqrt(rank) : rank;
        up = up.to(at::kFloat) * (peftAlpha(settings, name.substr(0, half)) / divisor);
    }
}

/// These would otherwise be blamed on the model.
void refuseOtherKinds(const TensorMap& stored, const fs::path& file) {
    static const std::map<std::string, std::string> kKinds{{"lokr_", "LoKr"},
                                                           {"hada_", "LoHa"},
                                                           {"lora_magnitude", "DoRA"},
                                                           {"dora_scale", "DoRA"},
                                                           {".oft_", "OFT"},
                                                           {".boft_", "BOFT"},
                                                           {".ia3_", "IA3"},
                                                           {"lora_mid", "LoCon"},
                                                           {".vera_", "VeRA"},
                                                           {".lora_E", "AdaLoRA"},
                                                           {"lora_embedding_", "embedding LoRA"}};
    for (const auto& [name, tensor] : stored) {
        Json arguments{{"path", file.string()}, {"name", name}};
        if (name.starts_with("lora_te") || name.starts_with("text_encoder"))
            throw InputError("lora_for_text_encoder", arguments);
        for (const auto& [mark, kind] : kKinds) {
            if (name.find(mark) == std::string::npos) continue;
            arguments["kind"] = kind;
            throw InputError("lora_kind_unsupported", arguments);
        }
    }
}

class LoraReader {
public:
    LoraReader(fs::path file, const Model& model, const Expert& expert)
        : m_file(std::move(file)), m_stored(loadSafetensors(m_file)) {
        refuseOtherKinds(m_stored, m_file);
        foldPeftScale(m_stored, peftSettingsOf(m_file, expert));
        m_stored = model.fromAdapterFile(std::move(m_stored));
        // The layers that a LoRA adapts come first, so that the others' names need not be worked out for most files.
        for (const bool adaptable : {true, false}) {
            for (const Unit& unit : model.trainable().network) {
                for (const WeightSpec& spec : unit.weights) {
                    const std::size_t dot = spec.name.rfind('.');
                    if (m_stored.empty() || spec.adaptable != adaptable || !spec.name.starts_with(expert.prefix) ||
                        !(spec.name.ends_with(".weight") || spec.name.ends_with(".bias"))) {
                        continue;
                    }
                    read(spec, spellingsOf(spec.name.substr(0, dot).substr(expert.prefix.size()), model));
                }
            }
        }
        if (!m_stored.empty()) refuse(m_stored.begin()->first);
        if (lora.adapters.empty() && lora.differences.empty()) refuse("");
    }

    Lora lora;

private:
    [[noreturn]] void refuse(const std::string& name) const {
        throw InputError("lora_misfit", {{"path", m_file.string()}, {"name", name}});
    }

    void addDifference(const WeightSpec& spec, const Tensor& change, const std::string& name) {
        if (!change.defined()) return;
        if (change.numel() != c10::multiply_integers(spec.shape)) refuse(name);
        Tensor& sum = lora.differences[spec.name];
        sum = sum.defined() ? sum + change.reshape(spec.shape) : change.reshape(spec.shape);
    }

    void read(const WeightSpec& spec, const std::vector<std::string>& spellings) {
        const std::string& name = spellings.front();
        if (spec.name.ends_with(".bias")) return addDifference(spec, takeAny(m_stored, spellings, {"diff_b"}), name);
        addDifference(spec, takeAny(m_stored, spellings, {"diff"}), name);
        const Tensor down = takeAny(m_stored, spellings, {kLoraDown, "lora_A.default.weight", "lora_down.weight"});
        Tensor up = takeAny(m_stored, spellings, {kLoraUp, "lora_B.default.weight", "lora_up.weight"});
        if (!down.defined() && !up.defined()) return;
        const bool fits = down.defined() && up.defined() && down.dim() >= 2 && up.dim() >= 2 && down.size(0) > 0 &&
                          up.flatten(1).sizes() == at::IntArrayRef{spec.shape[0], down.size(0)} &&
                          down.flatten(1).size(1) * spec.shape[0] == c10::multiply_integers(spec.shape);
        const Tensor alpha = takeAny(m_stored, spellings, {"alpha"});
        if (!fits || (alpha.defined() && alpha.numel() != 1)) refuse(name);
        if (alpha.defined()) up = up * alpha.item<double>() / down.size(0);
        if (!spec.adaptable) return addDifference(spec, up.flatten(1).mm(down.flatten(1)), name);
        const std::string module = spec.name.substr(0, spec.name.rfind('.') + 1);
        lora.adapters[module + kLoraDown] = down.flatten(1);
        lora.adapters[module + kLoraUp] = up.flatten(1);
    }

    fs::path m_file;
    TensorMap m_stored;
};

/// Which file serves which expert.
struct Pairing {
    Pairing(const fs::path& path, const Model& model) {
        const std::vector<Expert> experts = model.experts();
        std::error_code absent;
        if (fs::is_directory(path, absent)) {
            for (const Expert& expert : experts) {
                if (fs::exists(path / adapterFileName(expert), absent))
                    files.emplace_back(expert, path / adapterFileName(expert));
            }
            if (!files.empty()) return;
        }
        const fs::path file = fs::is_directory(path, absent) ? weightSetAt(path).path() : path;
        const std::optional<ExpertName> name = ExpertName::of(file);
        const bool hasTwin = name && fs::exists(name->twin, absent);
        const bool isPaired =
            experts.front().name.ends_with("_noise") && name && (name->isPlain || hasTwin) && fs::exists(file, absent);
        for (const Expert& expert : experts) {
            if (!isPaired || expert.name == name->expert()) {
                files.emplace_back(expert, file);
            } else if (hasTwin) {
                files.emplace_back(expert, name->twin);
            }
        }
        Json arguments{{"path", file.string()}};
        if (isPaired) arguments.update({{"named", Message{"part." + name->expert()}}, {"twin", name->twin.string()}});
        if (files.empty() && model.files().checksExpertNames) throw InputError("lora_other_expert", arguments);
        if (files.empty()) files.emplace_back(experts.front(), file);
        if (experts.size() > 1 && !hasTwin)
            notes.push_back({isPaired ? "lora_on_one_expert" : "lora_on_both_experts", arguments});
    }

    std::vector<std::pair<Expert, fs::path>> files;
    std::vector<Message> notes;
};

}  // namespace

void writeAdapterFiles(const fs::path& folder, const Model& model, const std::vector<Parameter>& adapters,
                       const ValueSource& values, double scale, bool omitsUntrained) {
    const auto hasLearnt = [&](const Expert& expert) {
        return std::ranges::any_of(adapters, [&](const Parameter& each) {
            return each.name.starts_with(expert.prefix) && each.name.ends_with(kLoraUp) &&
                   values(each.name).any().item<bool>();
        });
    };
    std::vector<Expert> experts = model.experts();
    if (omitsUntrained && experts.size() > 1 && std::ranges::any_of(experts, hasLearnt))
        std::erase_if(experts, std::not_fn(hasLearnt));
    for (const Expert& expert : experts) {
        TensorMap tensors;
        for (const Parameter& adapter : adapters) {
            const std::string& name = adapter.name;
            if (!name.starts_with(expert.prefix)) continue;
            const std::size_t half = name.rfind(".lora_");
            tensors[exportedModuleName(model, name.substr(0, half)) + name.substr(half)] =
                values(name).to(at::kFloat) * (name.ends_with(kLoraUp) ? scale : 1);
        }
        if (!tensors.empty())
            saveSafetensors(folder / adapterFileName(expert), model.toAdapterFile(std::move(tensors)));
    }
}

Lora readLora(const fs::path& fileOrFolder, const Model& model) {
    const Pairing pairing(fileOrFolder, model);
    Lora whole;
    for (const auto& [expert, file] : pairing.files) {
        Lora part = LoraReader(file, model, expert).lora;
        whole.adapters.merge(part.adapters);
        whole.differences.merge(part.differences);
    }
    return whole;
}

TensorMap readAdapterFile(const fs::path& fileOrFolder, const Model& model) {
    Lora lora = readLora(fileOrFolder, model);
    if (lora.differences.empty()) return std::move(lora.adapters);
    throw InputError("lora_has_differences",
                     {{"path", fileOrFolder.string()}, {"name", lora.differences.begin()->first}});
}

std::vector<Message> notesOnLora(const fs::path& fileOrFolder, const Model& model) {
    return Pairing(fileOrFolder, model).notes;
}

void applyLora(Trainee& trainee, Lora lora, double strength) {
    trainee.source = [base = std::move(trainee.source), differences = std::move(lora.differences),
                      strength](const std::string& name) {
        const auto change = differences.find(name);
        return change == differences.end() ? base(name) : base(name).to(at::kFloat).add(change->second, strength);
    };
    attachAdapters(trainee, Adapters::of(std::move(lora.adapters)), strength, false);
}

std::string exportedModuleName(const Model& model, const std::string& module) {
    for (const Expert& expert : model.experts()) {
        if (module.starts_with(expert.prefix)) return model.adapterName(module.substr(expert.prefix.size()));
    }
    return model.adapterName(module);
}

}  // namespace danlu
