#pragma once

#include "models/shared/clip_layer.h"

namespace danlu {

struct ClipVisionConfig : ClipLayerConfig {
    /// Takes the config.json of transformers' CLIPVisionModel. Throws InputError.
    static ClipVisionConfig parse(const Json& config);

    /// In pixels.
    std::int64_t side = 0;
    std::int64_t patch = 0;

    /// One for each patch, and one for the whole picture.
    [[nodiscard]] std::int64_t tokens() const { return (side / patch) * (side / patch) + 1; }
};

/// The first `layers` layers of CLIP's image encoder, for inference. Reads "pixels" [1, 3, H, W] as uint8, which it
/// squeezes into its square rather than crops, and returns "features" [1, tokens, width] in fp32.
Network clipVisionNetwork(const ClipVisionConfig& config, std::int64_t layers);

}  // namespace danlu
