#pragma once

#include <optional>
#include <span>

#include "job/job.h"
#include "nn/linear_weight.h"
#include "nn/random.h"

namespace danlu {

/// The name of one of an adapter's tensors, in two parts: "blocks.0.attn.to_q" and "lora_A.weight".
struct AdapterTensorName {
    std::string module;
    std::string role;
};

/// One kind of adapter at one scale. It knows that kind's algebra and its names in files, and holds no tensors.
///
/// An adapted layer has one tensor for each of the kind's roles, named "<module>.<role>". In files the scale is folded
/// into the tensors, so that every program computes the same with them.
class Adapter : public LinearAdapter {
public:
    /// Removes a layer's tensor from a file and returns it in fp32, under whichever of these endings the file has it.
    /// Undefined if it has none.
    using Take = std::function<Tensor(const std::vector<std::string>& endings)>;
    /// The scale that a file's settings give to a module of this rank, under the file's own name for it.
    using ScaleOf = std::function<double(const std::string& module, std::int64_t rank)>;

    explicit Adapter(double scale) : m_scale(scale) {}

    // Training.
    [[nodiscard]] virtual const std::vector<std::string>& roles() const = 0;
    /// The shape for each role, beside a matrix of [outputs, inputs].
    [[nodiscard]] virtual std::map<std::string, Shape> declare(const Shape& matrix,
                                                               const AdapterSettings& settings) const = 0;
    /// A first value, with which the adapter changes nothing yet. `matrix` reads the layer's own.
    [[nodiscard]] virtual Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                            const std::function<Tensor()>& matrix) const = 0;
    /// The fp32 matrix with the module's adapter added in. It must be differentiable in the adapter's tensors.
    [[nodiscard]] virtual Tensor merge(const Tensor& matrix, const Weights& module) const = 0;
    /// Layers compute with the merged matrix, which suits any kind. A kind overrides this if it has a cheaper way.
    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override;

    // Export.
    /// Whether this value shows that training has changed its layer.
    [[nodiscard]] virtual bool hasLearnt(const std::string& role, const Tensor& value) const = 0;
    /// From several checkpoints' fp32 values, that of an adapter whose effect is the mean of theirs.
    [[nodiscard]] virtual Tensor average(const std::string& role, const std::vector<Tensor>& values) const = 0;
    [[nodiscard]] virtual Tensor toFile(const std::string& role, const Tensor& value) const = 0;
    /// What PEFT's adapter_config.json says of the kind, for a file with these values in each layer.
    [[nodiscard]] virtual Json peftConfig(const Weights& module) const = 0;

    // Reading files, those of other trainers too.
    /// Whether a tensor of this name shows that its file holds this kind.
    [[nodiscard]] virtual bool isShownBy(const std::string& storedName) const = 0;
    /// Folds in the scales that a file keeps apart from its tensors.
    virtual void foldScales(TensorMap& stored, const ScaleOf& scaleOf) const = 0;
    /// A layer's tensors by role, as toFile would give them. The map is empty if the file leaves the layer alone, and
    /// absent if its tensors do not fit the matrix.
    [[nodiscard]] virtual std::optional<TensorMap> read(const Take& take, const Shape& matrix) const = 0;
    /// The reverse of toFile.
    [[nodiscard]] virtual Tensor fromFile(const std::string& role, const Tensor& stored) const = 0;
    /// The `train.lora_rank` that gives a tensor of this shape.
    [[nodiscard]] virtual std::int64_t rankOf(const std::string& role, const Tensor& value) const = 0;

    /// Takes the name of one of its own tensors.
    [[nodiscard]] AdapterTensorName parse(const std::string& name) const;

protected:
    [[nodiscard]] double scale() const { return m_scale; }

private:
    double m_scale;
};

}  // namespace danlu
