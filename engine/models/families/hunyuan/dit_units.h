#pragma once

#include "models/families/hunyuan/dit.h"
#include "nn/linear.h"

// The units of the transformer, and what they share. Between them, "x" and "text" hold this rank's shares of the
// tokens. The last double block appends the text to "x".

namespace danlu::hunyuan {

inline constexpr double kNormEpsilon = 1e-6;

Unit tokenRefiner(const DitConfig& config);
Unit doubleBlock(const DitConfig& config, std::int64_t index);
Unit singleBlock(const DitConfig& config, std::int64_t index);

/// A small fp32 network that turns one vector for each sample into a part of the condition.
class Embedder {
public:
    static Embedder ofNumber(const std::string& module) { return {module + ".mlp.0", module + ".mlp.2"}; }
    Embedder(std::string first, std::string second) : m_first(std::move(first)), m_second(std::move(second)) {}

    void declare(Unit& unit, std::int64_t width, std::int64_t inputWidth = kSinusoids) const;
    /// A number for each sample is spelled in sinusoids first.
    Tensor operator()(const Weights& weights, const Tensor& input, const Pass& pass) const;

private:
    static constexpr std::int64_t kSinusoids = 256;

    std::string m_first;
    std::string m_second;
};

/// From the sum of some embedders to what modulation layers read, [B, 1, width].
Tensor toCondition(const Tensor& sum_BD, at::ScalarType type);

/// The shifts, scales or gates that a layer makes of the condition: each fp32, [B, 1, width].
std::vector<Tensor> modulation(const Weights& layer, const Tensor& condition, const Pass& pass);

}  // namespace danlu::hunyuan
