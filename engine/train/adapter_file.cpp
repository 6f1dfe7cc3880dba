#include "train/adapter_file.h"

#include <algorithm>

#include "job/error.h"
#include "models/config_reader.h"
#include "nn/linear.h"
#include "train/trainee.h"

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

/// PEFT keeps alpha in a file beside the weights.
double peftScale(const fs::path& file, std::int64_t rank) {
    const fs::path configFile = file.parent_path() / kPeftConfigFile;
    if (file.filename() != "adapter_model.safetensors" || !fs::exists(configFile)) return 1;
    const Json config = readJsonFile(configFile);
    const ConfigReader reader(config, "PEFT");
    reader.expect("alpha_pattern", Json::object());
    const auto divisor = static_cast<double>(rank);
    return reader.positive("lora_alpha", 8) /
           (config.value("use_rslora", Json()) == true ? std::sqrt(divisor) : divisor);
}

TensorMap readOneFile(const fs::path& file, const Model& model, const Expert& expert) {
    const auto misfit = [&](const std::string& name) {
        return InputError("lora_misfit", {{"path", file.string()}, {"name", name}});
    };
    TensorMap stored = model.fromAdapterFile(loadSafetensors(file));
    TensorMap adapters;
    for (const auto& [module, shape] : adaptableModules(model.trainable().network)) {
        if (!module.starts_with(expert.prefix)) continue;
        const std::vector<std::string> spellings = spellingsOf(module.substr(expert.prefix.size()), model);
        const Tensor down = takeAny(stored, spellings, {kLoraDown, "lora_A.default.weight", "lora_down.weight"});
        const Tensor up = takeAny(stored, spellings, {kLoraUp, "lora_B.default.weight", "lora_up.weight"});
        if (!down.defined() && !up.defined()) continue;
        const bool fits = down.defined() && up.defined() && down.dim() == 2 && down.size(0) > 0 &&
                          down.size(1) == shape[1] && up.sizes() == at::IntArrayRef{shape[0], down.size(0)};
        const Tensor alpha = takeAny(stored, spellings, {"alpha"});
        if (!fits || (alpha.defined() && alpha.numel() != 1)) throw misfit(spellings.front());
        adapters[module + "." + kLoraDown] = down;
        adapters[module + "." + kLoraUp] =
            alpha.defined() ? up * alpha.view({}) / down.size(0) : up * peftScale(file, down.size(0));
    }
    if (!stored.empty() || adapters.empty()) throw misfit(stored.empty() ? "" : stored.begin()->first);
    return adapters;
}

/// It need not exist.
fs::path fileFor(const Expert& expert, const fs::path& path, const std::vector<Expert>& experts) {
    std::error_code absent;
    if (fs::is_directory(path, absent)) return path / adapterFileName(expert);
    std::string name = path.filename().string();
    for (const Expert& other : experts) {
        const std::size_t at = name.find(other.name);
        if (at != std::string::npos) return path.parent_path() / name.replace(at, other.name.size(), expert.name);
    }
    return path;
}

}  // namespace

void writeAdapterFiles(const fs::path& folder, const Model& model, const std::vector<Parameter>& adapters,
                       const ValueSource& values, double scale) {
    for (const Expert& expert : model.experts()) {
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

TensorMap readAdapterFile(const fs::path& fileOrFolder, const Model& model) {
    const std::vector<Expert> experts = model.experts();
    TensorMap adapters;
    for (const Expert& expert : experts) {
        const fs::path file = fileFor(expert, fileOrFolder, experts);
        std::error_code absent;
        if (fs::exists(file, absent)) adapters.merge(readOneFile(file, model, expert));
    }
    // Says why there is nothing, or takes a folder's only file.
    return adapters.empty() ? readOneFile(fileOrFolder, model, experts.front()) : adapters;
}

std::string exportedModuleName(const Model& model, const std::string& module) {
    for (const Expert& expert : model.experts()) {
        if (module.starts_with(expert.prefix)) return model.adapterName(module.substr(expert.prefix.size()));
    }
    return model.adapterName(module);
}

}  // namespace danlu
