#include "adapters/dora.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "adapters/lora.h"
#include "nn/device.h"

namespace danlu {
namespace {

/// Keeps a row of zeros from dividing by zero.
constexpr double kLeastNorm = 1e-12;

/// Of the rows of a stored weight, with up * down added if those are defined. Few rows are in fp32 at a time.
Tensor rowNormsOnHost(const Tensor& weight, const Tensor& up = {}, const Tensor& down = {}) {
    constexpr std::int64_t kRowsAtOnce = 128;
    std::vector<Tensor> norms;
    for (std::int64_t first = 0; first < weight.size(0); first += kRowsAtOnce) {
        Tensor rows = weight.slice(0, first, first + kRowsAtOnce).flatten(1).to(at::kFloat);
        if (up.defined()) rows = rows.addmm(up.slice(0, first, first + kRowsAtOnce), down);
        norms.push_back(rows.square().sum(1).sqrt_());
    }
    return at::cat(norms);
}

/// 1 over the norms of the rows of weight + term, in fp32. The sum is never formed: for a row w and its row u of `up`,
/// |w + s u D|^2 = |w|^2 + u . (2 s w D' + s^2 u D D').
Tensor inverseRowNorms(const LinearWeight& weight, const LowRank& term, at::ScalarType type) {
    const at::NoGradGuard unrecorded;
    const Tensor matrix = weight.to(type);
    // A GPU widens as it reads. A CPU would make a copy that the planner cannot see.
    const bool widensItself = computeCapabilityOf(matrix.device()) > 0;
    const Tensor squares =
        at::linalg_vector_norm(widensItself ? matrix : matrix.to(at::kFloat), 2, {1}, /*keepdim=*/false, at::kFloat)
            .square_();
    if (term.up.defined()) {
        const Tensor inner = matrix.mm(term.down.t());
        inner.addmm_(term.up, term.down.mm(term.down.t()), 2 * term.scale, term.scale * term.scale);
        squares.add_(inner.mul_(term.up).sum(1).to(at::kFloat));
    }
    return squares.clamp_min_(kLeastNorm * kLeastNorm).rsqrt_();
}

/// A layer without either magnitude, as some files have, is a LoRA's.
class Dora final : public Lora {
public:
    using Lora::Lora;

    [[nodiscard]] const std::vector<std::string>& roles() const override {
        static const std::vector<std::string> kRoles{kLoraDown, kLoraUp, kDoraMagnitude, kDoraScale};
        return kRoles;
    }

    [[nodiscard]] std::map<std::string, Shape> declare(const Shape& matrix) const override {
        std::map<std::string, Shape> shapes = Lora::declare(matrix);
        shapes[kDoraMagnitude] = {matrix[0]};
        return shapes;
    }

    [[nodiscard]] Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                    const Base& base) const override {
        return role == kDoraMagnitude ? rowNormsOnHost(base()) : Lora::initialise(role, shape, random, base);
    }

    [[nodiscard]] Tensor merge(const Tensor& matrix, const Weights& module) const override {
        const Tensor magnitude = magnitudeIn(module);
        if (!magnitude.defined()) return Lora::merge(matrix, module);
        Tensor merged = matrix.addmm(module[kLoraUp].to(at::kFloat), module[kLoraDown].to(at::kFloat), 1, scale());
        const Tensor norms = rowNormsOnHost(module.optional(kDoraScale).defined() ? matrix : merged);
        merged.mul_((magnitude / norms.clamp_min(kLeastNorm)).unsqueeze(1));
        return strength() == 1 ? merged : merged.lerp_(matrix, 1 - strength());
    }

    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override {
        AdaptedWeight adapted = Lora::adapt(module, std::move(weight));
        const Tensor magnitude = magnitudeIn(module);
        if (!magnitude.defined()) return adapted;
        LowRank& term = adapted.lowRank;
        const LowRank counted =
            module.optional(kDoraScale).defined() ? LowRank() : LowRank{term.down, term.up, scale()};
        const Tensor gains = magnitude * inverseRowNorms(adapted.weight, counted, term.up.scalar_type());
        adapted.gains = gains;
        if (strength() == 1) return adapted;
        // W + t (g (W + U D) - W) = G (W + t (g / G) U D), where G = 1 + t (g - 1).
        constexpr double kLeastGain = 1e-3;
        const Tensor blended = (gains - 1) * strength() + 1;
        adapted.gains = blended.masked_fill(blended.abs() < kLeastGain, kLeastGain);
        term.up = (term.up * (gains / adapted.gains).unsqueeze(1)).to(term.up.scalar_type());
        return adapted;
    }

    [[nodiscard]] bool averagesExactly() const override { return false; }

    [[nodiscard]] TensorMap toFile(TensorMap module, const Base& base, AdapterForm form) const override {
        module = Lora::toFile(std::move(module), base, form);
        if (form == AdapterForm::Peft) return module;
        const Tensor weight = base();
        const Tensor norms = rowNormsOnHost(weight, module.at(kLoraUp), module.at(kLoraDown)).clamp_min(kLeastNorm);
        // ComfyUI broadcasts it against a column.
        module[kDoraScale] = (module.extract(kDoraMagnitude).mapped() * rowNormsOnHost(weight) / norms).unsqueeze(1);
        return module;
    }

    [[nodiscard]] Json peftConfig(const Weights& module) const override {
        Json config = Lora::peftConfig(module);
        config["use_dora"] = true;
        return config;
    }

    [[nodiscard]] bool isShownBy(const std::string& storedName) const override {
        return std::ranges::any_of(magnitudeEndings(),
                                   [&](const std::string& ending) { return storedName.ends_with("." + ending); });
    }

    [[nodiscard]] std::optional<TensorMap> read(const Take& take) const override {
        std::optional<TensorMap> module = Lora::read(take);
        if (!module || module->empty()) return module;
        const Tensor relative = take({kDoraScale});
        const Tensor magnitude = relative.defined() ? relative : take(magnitudeEndings());
        if (!magnitude.defined()) return module;
        if (magnitude.numel() != module->at(kLoraUp).size(0)) return std::nullopt;
        (*module)[relative.defined() ? kDoraScale : kDoraMagnitude] = magnitude.flatten();
        return module;
    }

    [[nodiscard]] bool continues(AdapterKind stored) const override { return stored != AdapterKind::Lokr; }

    [[nodiscard]] std::map<std::string, Shape> trainedShapes(const TensorMap& stored) const override {
        std::map<std::string, Shape> shapes = Lora::trainedShapes(stored);
        shapes.erase(kDoraScale);
        shapes[kDoraMagnitude] = {stored.at(kLoraUp).size(0)};
        return shapes;
    }

    [[nodiscard]] Tensor fromFile(const std::string& role, const TensorMap& stored, const Base& base) const override {
        if (stored.contains(role)) return Lora::fromFile(role, stored, base);
        const Tensor weight = base();
        Tensor norms = rowNormsOnHost(weight, stored.at(kLoraUp), stored.at(kLoraDown));
        if (!stored.contains(kDoraScale)) return norms;
        return norms * stored.at(kDoraScale) / rowNormsOnHost(weight).clamp_min(kLeastNorm);
    }

private:
    static Tensor magnitudeIn(const Weights& module) {
        Tensor own = module.optional(kDoraMagnitude);
        return own.defined() ? own : module.optional(kDoraScale);
    }
};

}  // namespace

const std::vector<std::string>& magnitudeEndings() {
    // The last is ai-toolkit's.
    static const std::vector<std::string> kEndings{kDoraScale, kDoraMagnitude, "lora_magnitude_vector.weight",
                                                   "lora_magnitude_vector.default.weight", "magnitude"};
    return kEndings;
}

std::shared_ptr<const Adapter> makeDora(const AdapterSettings& settings, double strength) {
    return std::make_shared<Dora>(settings, strength);
}

}  // namespace danlu
