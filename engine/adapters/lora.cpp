#include "adapters/lora.h"

#include <algorithm>

#include "adapters/dora.h"

namespace danlu {
namespace {

/// Where the module's name ends in that of an `up` tensor, and npos in any other name.
std::size_t endOfLoraModule(const std::string& storedName) {
    return std::min(storedName.rfind(".lora_B."), storedName.rfind(".lora_up."));
}

void joinMagnitudes(TensorMap& stored, std::span<const LoraPiece> pieces, const std::string& module,
                    std::int64_t outputs) {
    for (const std::string& ending : magnitudeEndings()) {
        std::vector<Tensor> parts;
        for (const LoraPiece& piece : pieces) {
            const auto found = stored.find(c10::str(piece.module, ".", ending));
            if (found != stored.end()) parts.push_back(found->second.to(at::kFloat).flatten());
        }
        const Tensor joined = parts.empty() ? Tensor() : at::cat(parts);
        if (!joined.defined() || joined.numel() != outputs) continue;
        for (const LoraPiece& piece : pieces) stored.erase(c10::str(piece.module, ".", ending));
        stored[c10::str(module, ".", ending)] = joined;
    }
}

}  // namespace

const std::vector<std::string>& Lora::roles() const {
    static const std::vector<std::string> kRoles{kLoraDown, kLoraUp};
    return kRoles;
}

std::map<std::string, Shape> Lora::declare(const Shape& matrix) const {
    return {{kLoraDown, {settings().rank, matrix[1]}}, {kLoraUp, {matrix[0], settings().rank}}};
}

/// As PEFT starts them.
Tensor Lora::initialise(const std::string& role, const Shape& shape, const Random& random, const Base& /*base*/) const {
    return role == kLoraUp ? at::zeros(shape) : randomMatrix(shape, random);
}

Tensor Lora::merge(const Tensor& matrix, const Weights& module) const {
    return matrix.addmm(module[kLoraUp].to(at::kFloat), module[kLoraDown].to(at::kFloat), 1, scale() * strength());
}

AdaptedWeight Lora::adapt(const Weights& module, LinearWeight weight) const {
    return {std::move(weight), {module.optional(kLoraDown), module.optional(kLoraUp), scale() * strength()}};
}

bool Lora::hasLearnt(const std::string& role, const Tensor& value) const {
    return role == kLoraUp && value.any().item<bool>();
}

/// They are set side by side, which gives the mean of their products exactly.
Tensor Lora::average(const std::string& role, const std::vector<Tensor>& values) const {
    return role == kLoraUp ? at::cat(values, 1) / std::ssize(values) : at::cat(values, 0);
}

TensorMap Lora::toFile(TensorMap module, const Base& /*base*/, AdapterForm /*form*/) const {
    module[kLoraUp] = module.at(kLoraUp) * scale();
    return module;
}

Json Lora::peftConfig(const Weights& module) const {
    const std::int64_t rank = module[kLoraDown].size(0);
    return {{"peft_type", "LORA"}, {"r", rank}, {"lora_alpha", rank}};
}

bool Lora::isShownBy(const std::string& storedName) const {
    return endOfLoraModule(storedName) != std::string::npos;
}

/// A module's own alpha tensor goes before the file's settings, and `read` folds that in.
void Lora::foldScales(TensorMap& stored, const ScaleOf& scaleOf) const {
    for (auto& [name, up] : stored) {
        const std::size_t end = endOfLoraModule(name);
        if (end == std::string::npos || up.dim() < 2 || stored.contains(name.substr(0, end) + ".alpha")) continue;
        up = up.to(at::kFloat) * scaleOf(name.substr(0, end), up.size(1));
    }
}

std::optional<TensorMap> Lora::read(const Take& take) const {
    const Tensor down = take({kLoraDown, "lora_A.default.weight", "lora_down.weight"});
    Tensor up = take({kLoraUp, "lora_B.default.weight", "lora_up.weight"});
    if (!down.defined() && !up.defined()) return TensorMap();
    const bool fits = down.defined() && up.defined() && down.dim() >= 2 && up.dim() >= 2 && down.size(0) > 0 &&
                      up.flatten(1).size(1) == down.size(0);
    const Tensor alpha = take({"alpha"});
    if (!fits || (alpha.defined() && alpha.numel() != 1)) return std::nullopt;
    if (alpha.defined()) up = up * alpha.item<double>() / down.size(0);
    return TensorMap{{kLoraDown, down.flatten(1)}, {kLoraUp, up.flatten(1)}};
}

Shape Lora::matrixOf(const Weights& module) const {
    return {module[kLoraUp].size(0), module[kLoraDown].size(1)};
}

Tensor Lora::fromFile(const std::string& role, const TensorMap& stored, const Base& /*base*/) const {
    return role == kLoraUp ? stored.at(role) / scale() : stored.at(role);
}

Message Lora::explainMisfit(const std::string& role, const Shape& shape, Json arguments) const {
    arguments["rank"] = role == kLoraUp ? shape.back() : shape.front();
    return {"initial_lora_differs", std::move(arguments)};
}

std::shared_ptr<const Adapter> makeLora(double scale) {
    return std::make_shared<Lora>(AdapterSettings{.rank = 1, .alpha = scale}, 1);
}

void joinLoraPieces(TensorMap& stored, std::span<const LoraPiece> pieces, const std::string& module,
                    std::int64_t outputs) {
    std::vector<Tensor> downs;
    std::vector<Tensor> ups;
    for (const LoraPiece& piece : pieces) {
        const Tensor down = stored.extract(piece.module + "." + kLoraDown).mapped().to(at::kFloat);
        const Tensor up = stored.extract(piece.module + "." + kLoraUp).mapped();
        if (downs.empty() || !down.equal(downs.back())) {
            downs.push_back(down);
            ups.push_back(at::zeros({outputs, down.size(0)}));
        }
        const Tensor rows = ups.back().narrow(0, piece.firstRow, up.size(0)).copy_(up);
        const auto alpha = stored.find(piece.module + ".alpha");
        if (alpha == stored.end() || alpha->second.numel() != 1) continue;
        rows.mul_(alpha->second.item<double>() / static_cast<double>(down.size(0)));
        stored.erase(alpha);
    }
    stored[module + "." + kLoraDown] = at::cat(downs);
    stored[module + "." + kLoraUp] = at::cat(ups, 1);
    joinMagnitudes(stored, pieces, module, outputs);
}

}  // namespace danlu
