#include "models/families/minimax/lora_files.h"

#include <regex>

#include "adapters/lora.h"

namespace danlu::minimax {
namespace {

/// PEFT leaves its adapter's name in the keys. Over the makers' names, only DiffSynth-Studio's files have that, which
/// is how diffusers tells them too.
TensorMap withoutAdapterName(const DitConfig& config, const TensorMap& stored) {
    static const std::regex kAdapterName(R"((\.lora_[AB])\.default\.)");
    TensorMap plain;
    for (const auto& [name, tensor] : stored) {
        const bool isInterleaved = name.ends_with(".qkv_proj.lora_B.default.weight") && tensor.dim() == 2 &&
                                   tensor.size(0) == 3 * config.attentionWidth();
        plain[std::regex_replace(name, kAdapterName, "$1.")] =
            isInterleaved ? tensor.unflatten(0, {config.heads, 3, -1}).transpose(0, 1).flatten(0, 2) : tensor;
    }
    return plain;
}

/// What the file has for one layer under diffusers' names. Empty if any of it has the wrong shape.
std::vector<LoraPiece> diffusersPieces(const WeightSpec& layer, const std::string& module, TensorMap& stored) {
    std::vector<Renaming::Slice> slices = diffusersNames().locate(module);
    const bool isSwapped = slices.front().count == 2;
    if (isSwapped) slices.resize(1);
    const std::int64_t rows = layer.shape[0] / std::ssize(slices);
    std::vector<LoraPiece> pieces;
    for (std::int64_t i = 0; i < std::ssize(slices); ++i) {
        for (const char* prefix : {"transformer.", "base_model.model.", ""}) {
            const std::string name = prefix + slices[i].name;
            const Weights halves(stored, name + ".");
            const Tensor down = halves.optional(kLoraDown);
            const Tensor up = halves.optional(kLoraUp);
            if (!down.defined() || !up.defined()) continue;
            if (down.dim() != 2 || down.size(1) != layer.shape[1] || up.sizes() != at::IntArrayRef{rows, down.size(0)})
                return {};
            pieces.push_back({name, i * rows});
            break;
        }
    }
    if (!isSwapped || pieces.empty()) return pieces;
    // A DoRA's magnitudes go by row too.
    for (auto& [name, tensor] : stored) {
        const bool isByRow = name.ends_with(kLoraUp) || name.find("lora_magnitude_vector") != std::string::npos;
        if (isByRow && name.starts_with(pieces.front().module + ".")) tensor = tensor.to(at::kFloat).roll(rows / 2, 0);
    }
    return pieces;
}

}  // namespace

TensorMap asStackedAdapters(const DitConfig& config, TensorMap stored) {
    stored = withoutAdapterName(config, stored);
    for (const Unit& unit : dit(config)) {
        for (const WeightSpec& layer : unit.weights) {
            if (!layer.linear) continue;
            const std::string module = layer.name.substr(0, layer.name.rfind('.'));
            const std::vector<LoraPiece> pieces = diffusersPieces(layer, module, stored);
            if (!pieces.empty()) joinLoraPieces(stored, pieces, "diffusion_model." + module, layer.shape[0]);
        }
    }
    return stored;
}

}  // namespace danlu::minimax
