#pragma once

#include "models/shared/clip_layer.h"

namespace danlu {

struct ClipTextConfig : ClipLayerConfig {
    /// Takes the config.json of transformers' CLIPTextModel. Throws InputError.
    static ClipTextConfig parse(const Json& config);

    std::int64_t vocabulary = 0;
    std::int64_t positions = 0;
};

/// CLIP's text tower. Reads "ids" [1, L], which stop at the first end token, and returns that token's features as
/// "pooled" [1, width] in fp32.
Network clipTextNetwork(const ClipTextConfig& config);

}  // namespace danlu
