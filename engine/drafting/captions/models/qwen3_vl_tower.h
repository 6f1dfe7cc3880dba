#pragma once

#include "models/shared/llama.h"

namespace danlu::drafting::captions {

struct QwenTowerConfig {
    /// Takes the whole model's config.json. Throws InputError.
    static QwenTowerConfig parse(const Json& config, const LlamaConfig& decoder);

    std::int64_t width = 0;
    std::int64_t layers = 0;
    std::int64_t heads = 0;
    std::int64_t feedForwardWidth = 0;
    std::int64_t patch = 0;
    std::int64_t framesInPatch = 0;
    /// The side of the squares of patches that become one feature.
    std::int64_t merge = 0;
    /// The side of the learnt table of positions, which is stretched over each picture.
    std::int64_t tableSide = 0;
    std::int64_t outputWidth = 0;
    /// The layers whose outputs also go to the decoder.
    std::vector<std::int64_t> deepLayers;
};

/// As VisionLanguageDesign::tower.
Network qwenTower(const QwenTowerConfig& config);

}  // namespace danlu::drafting::captions
