#pragma once

#include <memory>
#include <span>

#include "adapters/adapter.h"

namespace danlu {

/// LoRA's two roles, under PEFT's names. A layer's matrix becomes W + scale * up * down.
inline constexpr const char* kLoraDown = "lora_A.weight";
inline constexpr const char* kLoraUp = "lora_B.weight";

/// Files have no alpha tensors, since the scale is folded into `up`. That is the one form that ComfyUI, diffusers and
/// DiffSynth all load.
class Lora : public Adapter {
public:
    using Adapter::Adapter;

    [[nodiscard]] const std::vector<std::string>& roles() const override;
    [[nodiscard]] std::map<std::string, Shape> declare(const Shape& matrix) const override;
    [[nodiscard]] Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                    const Base& base) const override;
    [[nodiscard]] Tensor merge(const Tensor& matrix, const Weights& module) const override;
    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override;

    [[nodiscard]] bool hasLearnt(const std::string& role, const Tensor& value) const override;
    [[nodiscard]] bool averagesExactly() const override { return true; }
    [[nodiscard]] Tensor average(const std::string& role, const std::vector<Tensor>& values) const override;
    [[nodiscard]] TensorMap toFile(TensorMap module, const Base& base, AdapterForm form) const override;
    [[nodiscard]] Json peftConfig(const Weights& module) const override;

    [[nodiscard]] bool isShownBy(const std::string& storedName) const override;
    void foldScales(TensorMap& stored, const ScaleOf& scaleOf) const override;
    [[nodiscard]] std::optional<TensorMap> read(const Take& take) const override;
    [[nodiscard]] Shape matrixOf(const Weights& module) const override;
    [[nodiscard]] Tensor fromFile(const std::string& role, const TensorMap& stored, const Base& base) const override;
    [[nodiscard]] Message explainMisfit(const std::string& role, const Shape& shape, Json arguments) const override;
};

std::shared_ptr<const Adapter> makeLora(double scale);

/// A file's LoRA on some of the outputs of a layer that the network has as one.
struct LoraPiece {
    /// As the file names it.
    std::string module;
    std::int64_t firstRow = 0;
};

/// Replaces the pieces in `stored` by one LoRA for `module`, which has this many outputs. Its rank is the sum of
/// theirs, except that neighbours with the same `down` share it. A DoRA's magnitudes are joined if every row has one.
void joinLoraPieces(TensorMap& stored, std::span<const LoraPiece> pieces, const std::string& module,
                    std::int64_t outputs);

}  // namespace danlu
