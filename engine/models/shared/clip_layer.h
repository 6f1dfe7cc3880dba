#pragma once

#include "models/discovery/config_reader.h"
#include "nn/unit.h"

namespace danlu {

/// For WeightSpec::fullPrecision.
inline constexpr bool kFullPrecision = true;

/// What CLIP's text and vision towers have in common, and SigLIP's too.
struct ClipLayerConfig {
    enum class Gelu : std::uint8_t { Quick, Exact, Tanh };

    /// Takes transformers' config.json of one tower, and the sizes that it has by default. Throws InputError.
    static ClipLayerConfig parse(const Json& config, std::int64_t defaultWidth, std::int64_t defaultHeads);

    std::int64_t width = 0;
    std::int64_t layers = 0;
    std::int64_t heads = 0;
    std::int64_t feedForwardWidth = 0;
    Gelu gelu = Gelu::Quick;
    double epsilon = 0;
};

/// Reads and returns "features" [B, L, width], which are fp32 whatever type the weights have.
Unit clipLayer(const ClipLayerConfig& config, const std::string& module, bool causal);

}  // namespace danlu
