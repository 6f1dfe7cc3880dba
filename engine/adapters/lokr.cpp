#include "adapters/lokr.h"

#include <algorithm>

namespace danlu {
namespace {

/// The factor if it divides the side. Otherwise the largest divisor that exceeds neither it nor the side's root.
std::int64_t blocksAlong(std::int64_t side, std::int64_t factor) {
    if (factor > 0 && side % factor == 0) return factor;
    std::int64_t blocks = 1;
    for (std::int64_t divisor = 2; divisor * divisor <= side && (factor == 0 || divisor <= factor); ++divisor) {
        if (side % divisor == 0) blocks = divisor;
    }
    return blocks;
}

/// A factor of the Kronecker product as a file has it: whole, or as up * down.
struct StoredFactor {
    StoredFactor(const Adapter::Take& take, const std::string& name)
        : whole(take({name, name + ".default"})),
          up(take({name + "_a", name + "_a.default"})),
          down(take({name + "_b", name + "_b.default"})) {}

    [[nodiscard]] bool isAbsent() const { return !whole.defined() && !up.defined() && !down.defined(); }
    [[nodiscard]] bool isSound() const {
        const auto isMatrix = [](const Tensor& each) { return each.defined() && each.dim() == 2 && each.numel() > 0; };
        if (whole.defined()) return isMatrix(whole) && !up.defined() && !down.defined();
        return isMatrix(up) && isMatrix(down) && up.size(1) == down.size(0);
    }

    Tensor whole;
    Tensor up;
    Tensor down;
};

/// Files have no alpha tensors, since the scale is folded into `mix`.
class Lokr final : public Adapter {
public:
    using Adapter::Adapter;

    [[nodiscard]] const std::vector<std::string>& roles() const override {
        static const std::vector<std::string> kRoles{kLokrMix, kLokrBlock, kLokrUp, kLokrDown};
        return kRoles;
    }

    [[nodiscard]] std::map<std::string, Shape> declare(const Shape& matrix) const override {
        const Shape mix{blocksAlong(matrix[0], settings().factor), blocksAlong(matrix[1], settings().factor)};
        const Shape block{matrix[0] / mix[0], matrix[1] / mix[1]};
        if (2 * rank() >= std::ranges::max(block)) return {{kLokrMix, mix}, {kLokrBlock, block}};
        return {{kLokrMix, mix}, {kLokrUp, {block[0], rank()}}, {kLokrDown, {rank(), block[1]}}};
    }

    [[nodiscard]] Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                    const Base& /*base*/) const override {
        return startsAtZero(role) ? at::zeros(shape) : randomMatrix(shape, random);
    }

    [[nodiscard]] Tensor merge(const Tensor& matrix, const Weights& module) const override {
        const auto [mix, down, up] = factorsIn(module);
        const Tensor block = up.defined() ? up.to(at::kFloat).mm(down.to(at::kFloat)) : down.to(at::kFloat);
        return at::kron((mix.to(at::kFloat) * (scale() * strength())).contiguous(), block.contiguous()).add_(matrix);
    }

    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override {
        KroneckerFactors factors = factorsIn(module);
        if (factors.mix.defined() && scale() * strength() != 1) factors.mix = factors.mix * (scale() * strength());
        return {.weight = std::move(weight), .kronecker = Kronecker(std::move(factors))};
    }

    [[nodiscard]] bool hasLearnt(const std::string& role, const Tensor& value) const override {
        return startsAtZero(role) && value.any().item<bool>();
    }

    [[nodiscard]] TensorMap toFile(TensorMap module, const Base& /*base*/, AdapterForm /*form*/) const override {
        module[kLokrMix] = module.at(kLokrMix) * scale();
        return module;
    }

    [[nodiscard]] Json peftConfig(const Weights& /*module*/) const override {
        const int factor = settings().factor > 0 ? settings().factor : -1;
        return {{"peft_type", "LOKR"}, {"r", rank()}, {"alpha", rank()}, {"decompose_factor", factor}};
    }

    [[nodiscard]] bool isShownBy(const std::string& storedName) const override {
        return storedName.find(".lokr_w") != std::string::npos;
    }

    /// PEFT scales whole blocks too, by a rank that only its settings tell.
    void foldScales(TensorMap& stored, const ScaleOf& scaleOf) const override {
        for (auto& [name, mix] : stored) {
            if (!name.ends_with(".lokr_w1") && !name.ends_with(".lokr_w1_a")) continue;
            const std::string module = name.substr(0, name.rfind('.'));
            if (!stored.contains(module + ".alpha")) mix = mix.to(at::kFloat) * scaleOf(module, 1);
        }
    }

    /// As in LyCORIS and ComfyUI, an alpha tensor counts only where a factor has a rank.
    [[nodiscard]] std::optional<TensorMap> read(const Take& take) const override {
        const StoredFactor first(take, kLokrMix);
        const StoredFactor second(take, kLokrBlock);
        if (first.isAbsent() && second.isAbsent()) return TensorMap();
        const Tensor alpha = take({"alpha"});
        if (!first.isSound() || !second.isSound() || (alpha.defined() && alpha.numel() != 1)) return std::nullopt;
        Tensor mix = first.whole.defined() ? first.whole : first.up.mm(first.down);
        const Tensor& narrow = second.down.defined() ? second.down : first.down;
        if (alpha.defined() && narrow.defined()) mix = mix * alpha.item<double>() / narrow.size(0);
        if (second.whole.defined()) return TensorMap{{kLokrMix, mix}, {kLokrBlock, second.whole}};
        return TensorMap{{kLokrMix, mix}, {kLokrUp, second.up}, {kLokrDown, second.down}};
    }

    [[nodiscard]] Shape matrixOf(const Weights& module) const override {
        const auto [mix, down, up] = factorsIn(module);
        return {mix.size(0) * (up.defined() ? up : down).size(0), mix.size(1) * down.size(1)};
    }

    [[nodiscard]] Tensor fromFile(const std::string& role, const TensorMap& stored,
                                  const Base& /*base*/) const override {
        return role == kLokrMix ? stored.at(role) / scale() : stored.at(role);
    }

    [[nodiscard]] Message explainMisfit(const std::string& /*role*/, const Shape& shape,
                                        Json arguments) const override {
        arguments["shape"] = c10::str(shape.front(), " x ", shape.back());
        return {"initial_lokr_differs", std::move(arguments)};
    }

private:
    static bool startsAtZero(const std::string& role) { return role == kLokrBlock || role == kLokrDown; }

    static KroneckerFactors factorsIn(const Weights& module) {
        const Tensor whole = module.optional(kLokrBlock);
        return {module.optional(kLokrMix), whole.defined() ? whole : module.optional(kLokrDown),
                module.optional(kLokrUp)};
    }

    [[nodiscard]] std::int64_t rank() const {
        constexpr std::int64_t kAboveAnyBlock = 1'000'000;
        return settings().rank >= AdapterSettings::kWholeRank ? kAboveAnyBlock : settings().rank;
    }
};

}  // namespace

std::shared_ptr<const Adapter> makeLokr(const AdapterSettings& settings, double strength) {
    return std::make_shared<Lokr>(settings, strength);
}

}  // namespace danlu
