#include "train/adapter_targets.h"

#include <algorithm>

#include "base/error.h"
#include "train/export/adapter_file.h"

namespace danlu {
namespace {

using Modules = std::map<std::string, Shape>;

class LinearLayers {
public:
    explicit LinearLayers(const Model& model) {
        for (const Unit& unit : model.trainable().network) {
            for (const WeightSpec& spec : unit.weights) {
                if (!spec.adaptable && !spec.linear) continue;
                const std::string module = moduleOf(spec.name);
                m_layers[module] = {c10::str(".", module, ". .", exportedModuleName(model, module), "."), &spec};
            }
        }
    }

    [[nodiscard]] bool contains(const std::string& module) const { return m_layers.contains(module); }

    [[nodiscard]] Modules chosenBy(const std::string& target) const {
        const std::string parts = "." + target + ".";
        Modules adaptable;
        Modules others;
        for (const auto& [module, layer] : m_layers) {
            if (layer.names.find(parts) != std::string::npos)
                (layer.spec->adaptable ? adaptable : others)[module] = layer.spec->shape;
        }
        return adaptable.empty() ? others : adaptable;
    }

    /// The fewest leading parts of its name that choose the module.
    [[nodiscard]] std::string targetFor(const std::string& module) const {
        for (std::size_t end = module.find('.'); end != std::string::npos; end = module.find('.', end + 1)) {
            if (chosenBy(module.substr(0, end)).contains(module)) return module.substr(0, end);
        }
        return module;
    }

private:
    struct Layer {
        std::string names;
        const WeightSpec* spec = nullptr;
    };

    std::map<std::string, Layer> m_layers;
};

}  // namespace

Modules targetedModules(const Model& model, const std::vector<std::string>& targets) {
    Modules adaptable = adaptableModules(model.trainable().network);
    if (targets.empty()) return adaptable;
    const LinearLayers layers(model);
    Modules modules;
    for (const std::string& target : targets) {
        Modules chosen = layers.chosenBy(target);
        if (chosen.empty())
            throw InputError("lora_target_unknown", {{"target", target}, {"example", adaptable.begin()->first}});
        modules.merge(chosen);
    }
    return modules;
}

std::vector<std::string> targetsCovering(const fs::path& file, const Model& model, std::vector<std::string> targets) {
    const LinearLayers layers(model);
    Modules covered = targetedModules(model, targets);
    std::vector<std::string> wanted;
    for (const auto& [weight, tensors] : readAdapters(file, model).layers) {
        if (layers.contains(moduleOf(weight)) && !covered.contains(moduleOf(weight)))
            wanted.push_back(moduleOf(weight));
    }
    if (!wanted.empty() && targets.empty()) {
        // The first target ends the default, which then has to be spelt out.
        for (const auto& [module, matrix] : std::exchange(covered, {})) wanted.push_back(module);
        std::ranges::sort(wanted);
    }
    for (const std::string& module : wanted) {
        if (covered.contains(module)) continue;
        targets.push_back(layers.targetFor(module));
        covered.merge(layers.chosenBy(targets.back()));
    }
    return targets;
}

}  // namespace danlu
