#pragma once

#include <optional>

#include "job/job.h"
#include "nn/linear_weight.h"
#include "nn/random.h"

namespace danlu {

/// The name of one of an adapter's tensors, in two parts: "blocks.0.attn.to_q" and "lora_A.weight".
struct AdapterTensorName {
    std::string module;
    std::string role;
};

/// Whose conventions a file follows, where the two differ.
enum class AdapterForm : std::uint8_t { ComfyUi, Peft };

/// One kind of adapter with its settings. It knows that kind's algebra and its names in files, and holds no tensors.
///
/// An adapted layer has tensors named "<module>.<role>", for the first of the kind's roles and some of the others. In
/// files the scale is folded into the tensors, so that every program computes the same with them.
class Adapter : public LinearAdapter {
public:
    /// Removes a layer's tensor from a file and returns it in fp32, under whichever of these endings the file has it.
    /// Undefined if it has none.
    using Take = std::function<Tensor(const std::vector<std::string>& endings)>;
    /// The scale that a file's settings give to a module of this rank, under the file's own name for it.
    using ScaleOf = std::function<double(const std::string& module, std::int64_t rank)>;
    /// Reads the layer's own weight.
    using Base = std::function<Tensor()>;

    /// The change that it makes to a matrix is multiplied by `strength`.
    Adapter(AdapterSettings settings, double strength) : m_settings(std::move(settings)), m_strength(strength) {}

    [[nodiscard]] AdapterKind kind() const { return m_settings.kind; }

    // Training.
    [[nodiscard]] virtual const std::vector<std::string>& roles() const = 0;
    /// The shapes by role, beside a matrix of [outputs, inputs].
    [[nodiscard]] virtual std::map<std::string, Shape> declare(const Shape& matrix) const = 0;
    /// A first value, with which the adapter changes nothing yet.
    [[nodiscard]] virtual Tensor initialise(const std::string& role, const Shape& shape, const Random& random,
                                            const Base& base) const = 0;
    /// The fp32 matrix with the module's adapter added in.
    [[nodiscard]] virtual Tensor merge(const Tensor& matrix, const Weights& module) const = 0;

    // Export.
    /// Whether this value shows that training has changed its layer.
    [[nodiscard]] virtual bool hasLearnt(const std::string& role, const Tensor& value) const = 0;
    /// Whether one adapter of this kind can have the mean effect of several.
    [[nodiscard]] virtual bool averagesExactly() const { return false; }
    /// If so, its value from several checkpoints' fp32 values.
    [[nodiscard]] virtual Tensor average(const std::string& role, const std::vector<Tensor>& values) const;
    /// From a module's fp32 tensors by role to a file's by ending.
    [[nodiscard]] virtual TensorMap toFile(TensorMap module, const Base& base, AdapterForm form) const = 0;
    /// What PEFT's adapter_config.json says of the kind, for a file with these values in its first layer.
    [[nodiscard]] virtual Json peftConfig(const Weights& module) const = 0;

    // Reading files, those of other trainers too.
    /// Whether a tensor of this name shows that its file holds this kind.
    [[nodiscard]] virtual bool isShownBy(const std::string& storedName) const = 0;
    /// Folds in the scales that a file keeps apart from its tensors.
    virtual void foldScales(TensorMap& stored, const ScaleOf& scaleOf) const = 0;
    /// A layer's tensors by role, for use at a scale of 1. The map is empty if the file leaves the layer alone, and
    /// absent if its tensors do not fit each other.
    [[nodiscard]] virtual std::optional<TensorMap> read(const Take& take) const = 0;
    /// [outputs, inputs] of the layer that such tensors are for.
    [[nodiscard]] virtual Shape matrixOf(const Weights& module) const = 0;
    /// Whether it can go on training what a file of that kind holds.
    [[nodiscard]] virtual bool continues(AdapterKind stored) const { return stored == kind(); }
    /// The shapes by role with which it trains what `read` gave, and one of those values.
    [[nodiscard]] virtual std::map<std::string, Shape> trainedShapes(const TensorMap& stored) const;
    [[nodiscard]] virtual Tensor fromFile(const std::string& role, const TensorMap& stored, const Base& base) const = 0;
    /// Says which settings would train a file's tensor of this shape. `arguments` has its "path" and "name".
    [[nodiscard]] virtual Message explainMisfit(const std::string& role, const Shape& shape, Json arguments) const = 0;

    /// Takes the name of one of its own tensors.
    [[nodiscard]] AdapterTensorName parse(const std::string& name) const;

protected:
    [[nodiscard]] const AdapterSettings& settings() const { return m_settings; }
    [[nodiscard]] double scale() const { return m_settings.scale(); }
    [[nodiscard]] double strength() const { return m_strength; }

    /// Uniform within 1 / sqrt(columns), as torch.nn.Linear begins.
    static Tensor randomMatrix(const Shape& shape, const Random& random);

private:
    AdapterSettings m_settings;
    double m_strength;
};

}  // namespace danlu
