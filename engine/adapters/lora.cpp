#include "adapters/lora.h"

#include <algorithm>
#include <cmath>

namespace danlu {
namespace {

/// Files have no alpha tensors, since the scale is folded into `up`. That is the one form that ComfyUI, diffusers and
/// DiffSynth all load.
class Lora final : public Adapter {
public:
    using Adapter::Adapter;

    [[nodiscard]] const std::vector<std::string>& roles() const override {
        static const std::vector<std::string> kRoles{kLoraDown, kLoraUp};
        return kRoles;
    }

    [[nodiscard]] std::map<std::string, Shape> declare(const Shape& matrix,
                                                       const AdapterSettings& settings) const override {
        return {{kLoraDown, {settings.rank, matrix[1]}}, {kLoraUp, {matrix[0], settings.rank}}};
    }

    /// As PEFT starts them.
    [[nodiscard]] Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                    const std::function<Tensor()>& /*matrix*/) const override {
        if (role == kLoraUp) return at::zeros(shape);
        return random.uniform(shape, 1 / std::sqrt(static_cast<double>(shape[1])));
    }

    [[nodiscard]] Tensor merge(const Tensor& matrix, const Weights& module) const override {
        return matrix.add(module[kLoraUp].to(at::kFloat).mm(module[kLoraDown].to(at::kFloat)), scale());
    }

    /// The layers' own low-rank term spares both the merged matrix and its gradient.
    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override {
        return {std::move(weight), {module.optional(kLoraDown), module.optional(kLoraUp), scale()}};
    }

    [[nodiscard]] bool hasLearnt(const std::string& role, const Tensor& value) const override {
        return role == kLoraUp && value.any().item<bool>();
    }

    /// They are set side by side, which gives the mean of their products exactly.
    [[nodiscard]] Tensor average(const std::string& role, const std::vector<Tensor>& values) const override {
        return role == kLoraUp ? at::cat(values, 1) / std::ssize(values) : at::cat(values, 0);
    }

    [[nodiscard]] Tensor toFile(const std::string& role, const Tensor& value) const override {
        return role == kLoraUp ? value * scale() : value;
    }

    [[nodiscard]] Json peftConfig(const Weights& module) const override {
        const std::int64_t rank = module[kLoraDown].size(0);
        return {{"peft_type", "LORA"}, {"r", rank}, {"lora_alpha", rank}};
    }

    [[nodiscard]] bool isShownBy(const std::string& storedName) const override {
        return endOfModule(storedName) != std::string::npos;
    }

    /// A module's own alpha tensor goes before the file's settings, and `read` folds that in.
    void foldScales(TensorMap& stored, const ScaleOf& scaleOf) const override {
        for (auto& [name, up] : stored) {
            const std::size_t end = endOfModule(name);
            if (end == std::string::npos || up.dim() < 2 || stored.contains(name.substr(0, end) + ".alpha")) continue;
            up = up.to(at::kFloat) * scaleOf(name.substr(0, end), up.size(1));
        }
    }

    [[nodiscard]] std::optional<TensorMap> read(const Take& take, const Shape& matrix) const override {
        const Tensor down = take({kLoraDown, "lora_A.default.weight", "lora_down.weight"});
        Tensor up = take({kLoraUp, "lora_B.default.weight", "lora_up.weight"});
        if (!down.defined() && !up.defined()) return TensorMap();
        const bool fits = down.defined() && up.defined() && down.dim() >= 2 && up.dim() >= 2 && down.size(0) > 0 &&
                          up.flatten(1).sizes() == at::IntArrayRef{matrix[0], down.size(0)} &&
                          down.flatten(1).size(1) == matrix[1];
        const Tensor alpha = take({"alpha"});
        if (!fits || (alpha.defined() && alpha.numel() != 1)) return std::nullopt;
        if (alpha.defined()) up = up * alpha.item<double>() / down.size(0);
        return TensorMap{{kLoraDown, down.flatten(1)}, {kLoraUp, up.flatten(1)}};
    }

    [[nodiscard]] Tensor fromFile(const std::string& role, const Tensor& stored) const override {
        return role == kLoraUp ? stored / scale() : stored;
    }

    [[nodiscard]] std::int64_t rankOf(const std::string& role, const Tensor& value) const override {
        return value.size(role == kLoraUp ? 1 : 0);
    }

private:
    /// Where the module's name ends in that of an `up` tensor, and npos in any other name.
    static std::size_t endOfModule(const std::string& storedName) {
        return std::min(storedName.rfind(".lora_B."), storedName.rfind(".lora_up."));
    }
};

}  // namespace

std::shared_ptr<const Adapter> makeLora(double scale) {
    return std::make_shared<Lora>(scale);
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
}

}  // namespace danlu
