#include "models/families/hunyuan/lora_files.h"

#include "adapters/lora.h"
#include "models/families/hunyuan/names.h"

namespace danlu::hunyuan {
namespace {

std::string markerName(const char* half) {
    return adapterName("double_blocks.0.img_attn_qkv.") + half;
}

/// Those that the file has for one of the network's layers. Empty if any of them has the wrong shape.
std::vector<LoraPiece> piecesOf(const DitConfig& config, const WeightSpec& layer, const std::string& module,
                                const TensorMap& stored) {
    std::vector<LoraPiece> pieces;
    const std::vector<Renaming::Slice> slices = diffusersTransformerNames().locate(module);
    for (std::int64_t i = 0; i < std::ssize(slices); ++i) {
        const std::string name =
            (stored.contains(slices[i].name + "." + kLoraDown) ? "" : "transformer.") + slices[i].name;
        const Weights halves(stored, name + ".");
        const Tensor down = halves.optional(kLoraDown);
        const Tensor up = halves.optional(kLoraUp);
        if (!down.defined() || !up.defined()) continue;
        const std::int64_t firstRow = i * config.width();
        const std::int64_t rows = i + 1 < std::ssize(slices) ? config.width() : layer.shape[0] - firstRow;
        if (down.dim() != 2 || down.size(1) != layer.shape[1] || up.sizes() != at::IntArrayRef{rows, down.size(0)})
            return {};
        pieces.push_back({name, firstRow});
    }
    return pieces;
}

}  // namespace

std::string adapterName(const std::string& module) {
    return "diffusion_model." + module;
}

TensorMap withRecognisableLayer(const DitConfig& config, TensorMap adapters) {
    const auto isRecognised = [](const auto& entry) { return entry.first.find("img_attn_qkv") != std::string::npos; };
    const auto down =
        std::ranges::find_if(adapters, [](const auto& entry) { return entry.first.ends_with(kLoraDown); });
    if (down == adapters.end() || std::ranges::any_of(adapters, isRecognised)) return adapters;
    // Of the others' rank, since diffusers scales a layer by how its rank compares with theirs.
    const std::int64_t rank = down->second.size(0);
    adapters[markerName(kLoraDown)] = at::zeros({rank, config.width()});
    adapters[markerName(kLoraUp)] = at::zeros({3 * config.width(), rank});
    return adapters;
}

TensorMap withoutRecognisableLayer(TensorMap stored) {
    const auto down = stored.find(markerName(kLoraDown));
    if (down == stored.end() || down->second.to(at::kFloat).any().item<bool>()) return stored;
    for (const char* half : {kLoraDown, kLoraUp}) stored.erase(markerName(half));
    return stored;
}

TensorMap fuseLayers(const DitConfig& config, TensorMap stored) {
    for (const Unit& unit : dit(config)) {
        for (const WeightSpec& layer : unit.weights) {
            if (!layer.adaptable) continue;
            const std::string module = layer.name.substr(0, layer.name.rfind('.'));
            const std::vector<LoraPiece> pieces = piecesOf(config, layer, module, stored);
            if (!pieces.empty()) joinLoraPieces(stored, pieces, adapterName(module), layer.shape[0]);
        }
    }
    return stored;
}

}  // namespace danlu::hunyuan
