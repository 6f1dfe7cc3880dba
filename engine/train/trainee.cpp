#include "train/trainee.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "nn/linear.h"
#include "train/export/adapter_file.h"
#include "train/fp8_rows.h"

namespace danlu {
namespace {

std::string moduleOf(const std::string& weightName) {
    return weightName.substr(0, weightName.rfind('.'));
}

ValueSource overlay(Adapters adapters, ValueSource others) {
    return [adapters = std::move(adapters), others = std::move(others)](const std::string& name) {
        return adapters.shapes.contains(name) ? adapters.values(name) : others(name);
    };
}

decltype(Parameter::derive) inFp8(std::shared_ptr<const TensorSource> weights, std::string name,
                                  Tensor (Fp8Rows::*half)(std::int64_t, std::int64_t, at::Device) const) {
    return [weights = std::move(weights), name = std::move(name), half] {
        return std::bind_front(half, Fp8Rows(*weights, name));
    };
}

/// A target is one or more whole parts of a module's name, as the model or as exports spell it.
std::map<std::string, Shape> targetedModules(const Model& model, const std::vector<std::string>& targets) {
    std::map<std::string, Shape> modules = adaptableModules(model.trainable().network);
    const auto matches = [&](const std::string& module, const std::string& target) {
        return c10::str(".", module, ". .", exportedModuleName(model, module), ".").find("." + target + ".") !=
               std::string::npos;
    };
    for (const std::string& target : targets) {
        if (std::ranges::any_of(modules, [&](const auto& module) { return matches(module.first, target); })) continue;
        throw InputError("lora_target_unknown", {{"target", target}, {"example", modules.begin()->first}});
    }
    std::erase_if(modules, [&](const auto& module) {
        return !targets.empty() &&
               std::ranges::none_of(targets, [&](const std::string& target) { return matches(module.first, target); });
    });
    return modules;
}

/// Takes the layers that the file has from it. Files hold the scale folded into B, so it is divided out again.
void continueFrom(Adapters& adapters, const LoraSettings& settings, const Model& model) {
    TensorMap initial = readAdapterFile(settings.initial, model);
    for (auto& [name, value] : initial) {
        const auto found = adapters.shapes.find(name);
        if (found == adapters.shapes.end() || found->second != value.sizes().vec()) {
            throw InputError("initial_lora_differs", {{"path", settings.initial.string()},
                                                      {"name", name},
                                                      {"rank", value.size(name.ends_with(kLoraUp) ? 1 : 0)}});
        }
        if (name.ends_with(kLoraUp)) value = value / settings.scale();
    }
    adapters.values = overlay(Adapters::of(std::move(initial)), std::move(adapters.values));
}

}  // namespace

std::vector<Parameter> Trainee::trainable() const {
    std::vector<Parameter> all;
    std::set<std::string> seen;
    for (const std::vector<Parameter>& unit : parameters) {
        std::ranges::copy_if(unit, std::back_inserter(all), [&](const Parameter& parameter) {
            return parameter.trainable && seen.insert(parameter.name).second;
        });
    }
    return all;
}

Trainee pretrained(const Component& component, Unit loss, const Precision& precision, bool trainable) {
    Trainee trainee{.network = &component.network, .loss = std::move(loss), .computeType = precision.compute};
    for (const Unit& unit : component.network) {
        std::vector<Parameter>& parameters = trainee.parameters.emplace_back();
        for (const WeightSpec& spec : unit.weights) {
            if (precision.fp8Base && spec.adaptable && !trainable) {
                parameters.push_back({spec.name, spec.shape, at::kFloat8_e4m3fn, false,
                                      inFp8(component.weights, spec.name, &Fp8Rows::values)});
                parameters.push_back({moduleOf(spec.name) + "." + kFp8Scale,
                                      {spec.shape[0], 1},
                                      at::kFloat,
                                      false,
                                      inFp8(component.weights, spec.name, &Fp8Rows::scales)});
            } else {
                const at::ScalarType type = spec.fullPrecision ? at::kFloat : precision.compute;
                parameters.push_back({spec.name, spec.shape, type, trainable && !spec.constant});
            }
        }
    }
    trainee.source = [weights = component.weights](const std::string& name) { return weights->tensor(name); };
    return trainee;
}

std::map<std::string, Shape> adaptableModules(const Network& network) {
    std::map<std::string, Shape> modules;
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) {
            if (spec.adaptable) modules[moduleOf(spec.name)] = spec.shape;
        }
    }
    return modules;
}

Adapters Adapters::of(TensorMap tensors) {
    Adapters adapters;
    for (const auto& [name, tensor] : tensors) adapters.shapes[name] = tensor.sizes().vec();
    adapters.values = [tensors = std::move(tensors)](const std::string& name) { return tensors.at(name); };
    return adapters;
}

Adapters Adapters::fresh(const std::map<std::string, Shape>& modules, int rank, const Random& random) {
    std::map<std::string, Shape> shapes;
    for (const auto& [module, shape] : modules) {
        shapes[module + "." + kLoraDown] = {rank, shape[1]};
        shapes[module + "." + kLoraUp] = {shape[0], rank};
    }
    // As PEFT starts them.
    const auto values = [shapes, random](const std::string& name) {
        const Shape& shape = shapes.at(name);
        if (name.ends_with(kLoraUp)) return at::zeros(shape);
        return random.at(name).uniform(shape, 1 / std::sqrt(static_cast<double>(shape[1])));
    };
    return {shapes, values};
}

void attachAdapters(Trainee& trainee, Adapters adapters, double scale, bool trainable) {
    for (std::size_t unit = 0; unit < trainee.parameters.size(); ++unit) {
        for (const WeightSpec& spec : (*trainee.network)[unit].weights) {
            if (!spec.adaptable) continue;
            for (const char* half : {kLoraDown, kLoraUp}) {
                const auto found = adapters.shapes.find(moduleOf(spec.name) + "." + half);
                if (found == adapters.shapes.end()) continue;
                trainee.parameters[unit].push_back({found->first, found->second, trainee.computeType, trainable});
            }
        }
    }
    trainee.loraScale = scale;
    trainee.source = overlay(std::move(adapters), std::move(trainee.source));
}

Trainee traineeFor(const Job& job, const Model& model, const Precision& precision) {
    Trainee trainee = pretrained(model.trainable(), model.loss(), precision, !job.lora);
    if (job.lora) {
        Adapters adapters =
            Adapters::fresh(targetedModules(model, job.lora->targets), job.lora->rank, Random(job.seed).at("lora"));
        if (!job.lora->initial.empty()) continueFrom(adapters, *job.lora, model);
        attachAdapters(trainee, std::move(adapters), job.lora->scale(), true);
    }
    return trainee;
}

}  // namespace danlu
