#include "models/families/hunyuan/lora_files.h"

#include "models/families/hunyuan/names.h"
#include "nn/linear.h"

namespace danlu::hunyuan {
namespace {

std::string markerName(const char* half) {
    return adapterName("double_blocks.0.img_attn_qkv.") + half;
}

/// A LoRA on some of a layer's outputs.
struct Piece {
    std::string module;
    std::int64_t firstRow = 0;
    Tensor down;
    Tensor up;
};

/// Those that the file has for one of the network's layers. Empty if any of them has the wrong shape.
std::vector<Piece> piecesOf(const DitConfig& config, const WeightSpec& layer, const std::string& module,
                            const TensorMap& stored) {
    std::vector<Piece> pieces;
    const std::vector<Renaming::Slice> slices = diffusersTransformerNames().locate(module);
    for (std::int64_t i = 0; i < std::ssize(slices); ++i) {
        const std::string name =
            (stored.contains(slices[i].name + "." + kLoraDown) ? "" : "transformer.") + slices[i].name;
        const Weights halves(stored, name + ".");
        const Piece piece{name, i * config.width(), halves.optional(kLoraDown), halves.optional(kLoraUp)};
        if (!piece.down.defined() || !piece.up.defined()) continue;
        const std::int64_t rows = i + 1 < std::ssize(slices) ? config.width() : layer.shape[0] - piece.firstRow;
        if (piece.down.dim() != 2 || piece.down.size(1) != layer.shape[1] ||
            piece.up.sizes() != at::IntArrayRef{rows, piece.down.size(0)}) {
            return {};
        }
        pieces.push_back(piece);
    }
    return pieces;
}

void replacePieces(const std::vector<Piece>& pieces, const WeightSpec& layer, const std::string& module,
                   TensorMap& stored) {
    std::vector<Tensor> downs;
    std::vector<Tensor> ups;
    for (const Piece& piece : pieces) {
        const Tensor down = piece.down.to(at::kFloat);
        if (downs.empty() || !down.equal(downs.back())) {
            downs.push_back(down);
            ups.push_back(at::zeros({layer.shape[0], down.size(0)}));
        }
        const Tensor rows = ups.back().narrow(0, piece.firstRow, piece.up.size(0)).copy_(piece.up);
        if (const auto alpha = stored.find(piece.module + ".alpha");
            alpha != stored.end() && alpha->second.numel() == 1) {
            rows.mul_(alpha->second.item<double>() / static_cast<double>(down.size(0)));
            stored.erase(alpha);
        }
        for (const char* half : {kLoraDown, kLoraUp}) stored.erase(piece.module + "." + half);
    }
    stored[adapterName(module) + "." + kLoraDown] = at::cat(downs);
    stored[adapterName(module) + "." + kLoraUp] = at::cat(ups, 1);
}

}  // namespace

std::string adapterName(const std::string& module) {
    return "diffusion_model." + module;
}

TensorMap withRecognisableLayer(const DitConfig& config, TensorMap adapters) {
    const auto isRecognised = [](const auto& entry) { return entry.first.find("img_attn_qkv") != std::string::npos; };
    if (adapters.empty() || std::ranges::any_of(adapters, isRecognised)) return adapters;
    // Of the others' rank, since diffusers scales a layer by how its rank compares with theirs.
    const auto& [name, first] = *adapters.begin();
    const std::int64_t rank = first.size(name.ends_with(kLoraDown) ? 0 : 1);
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
            const std::vector<Piece> pieces = piecesOf(config, layer, module, stored);
            if (!pieces.empty()) replacePieces(pieces, layer, module, stored);
        }
    }
    return stored;
}

}  // namespace danlu::hunyuan
