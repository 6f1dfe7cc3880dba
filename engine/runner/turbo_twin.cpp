#include "runner/turbo_twin.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "adapters/adapter_set.h"
#include "base/error.h"
#include "models/catalogue.h"
#include "weights/gguf/gguf.h"

namespace danlu {
namespace {

/// What decides where each weight lies in memory.
std::vector<std::tuple<std::string, std::size_t, std::int64_t>> placesOfWeights(const Model& model) {
    std::vector<std::tuple<std::string, std::size_t, std::int64_t>> places;
    for (const Unit& unit : model.trainable().network) {
        for (const WeightSpec& spec : unit.weights)
            places.emplace_back(spec.name, spec.shape.size(), c10::multiply_integers(spec.shape));
    }
    return places;
}

/// Of GGUF's types, only Q8_0 can be made from other weights.
bool canFillBlocksOf(const Component& twin, const Component& trained) {
    if (!twin.weights || !trained.weights) return true;
    const Packing made{Packing::Kind::Gguf, static_cast<int>(gguf::Type::Q8_0)};
    return std::ranges::all_of(adaptableModules(trained.network), [&](const auto& module) {
        const Packing own = trained.weights->header(module.first + ".weight").packing;
        return !gguf::isInBlocks(own) || own == made || own == twin.weights->header(module.first + ".weight").packing;
    });
}

}  // namespace

std::unique_ptr<Model> openTurboTwin(const JobFile& file, const Model& model, bool needsWeights) {
    const std::string key = "preview.turbo";
    if (!file.has(key)) return nullptr;
    const Release* release = findRelease(model.turboTwin());
    if (release == nullptr) throw InputError("turbo_twin_none");
    if (file.values().value("train.method", "") == "full") throw InputError("setting_needs_lora", {{"key", key}});
    ModelSource source{.path = file.at(key).get<std::string>(), .variant = release->variant};
    for (const auto& [name, part] : model.files().parts) {
        if (name != kTransformer) source.components[name] = part.path;
    }
    source.components.insert(model.files().tokenizers.begin(), model.files().tokenizers.end());
    std::unique_ptr<Model> twin = needsWeights ? openModel(source) : openOrOutlineModel(source);
    if (placesOfWeights(*twin) != placesOfWeights(model))
        throw InputError("turbo_twin_differs", {{"path", source.path.string()}, {"twin", release->name}});
    const std::string base = file.values().value("train.base_precision", "auto");
    if (needsWeights && (base == "auto" || base == "gguf") && !canFillBlocksOf(twin->trainable(), model.trainable()))
        throw InputError("turbo_twin_quantised", {{"path", source.path.string()}});
    return twin;
}

Json withSamplingOf(const Model& twin, Json defaults) {
    const Json own = twin.defaults(false);
    for (const char* key : {"preview.steps", "preview.guidance", "preview.shift"}) {
        defaults.erase(key);
        if (own.contains(key)) defaults[key] = own.at(key);
    }
    return defaults;
}

}  // namespace danlu
