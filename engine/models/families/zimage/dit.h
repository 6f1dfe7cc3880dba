#pragma once

#include "base/json.h"
#include "models/diffusion/flow_objective.h"

// Z-Image's transformer, under the names of diffusers' ZImageTransformer2DModel.

namespace danlu::zimage {

struct DitConfig {
    /// Takes diffusers' config.json; what it leaves out is as released. Throws InputError.
    static DitConfig parse(const Json& config);

    std::int64_t channels = 0;
    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t blocks = 0;
    /// For the picture alone, and as many for the caption alone.
    std::int64_t refiners = 0;
    std::int64_t textWidth = 0;
    double epsilon = 0;
    double rotaryBase = 0;
    Shape rotaryWidths;

    [[nodiscard]] std::int64_t hiddenWidth() const { return width * 8 / 3; }
    [[nodiscard]] std::int64_t timeWidth() const { return std::min<std::int64_t>(width, 256); }
    [[nodiscard]] bool isMiniature() const { return width <= 512; }
};

/// Returns "prediction": the velocity towards noise, which is the makers' output negated.
Network dit(const DitConfig& config);

FlowLayout flowLayout(const DitConfig& config);

}  // namespace danlu::zimage
