#pragma once

#include "models/shared/llama.h"

namespace danlu {

/// In features, of all views together.
struct FeatureBudget {
    double fewest = 0;
    double most = 0;
};

struct QwenTowerConfig {
    /// Takes the whole model's config.json. Throws InputError.
    static QwenTowerConfig parse(const Json& config, const LlamaConfig& decoder);

    /// The rows and columns of a view's features, by the rule of the makers' `smart_resize`.
    [[nodiscard]] std::pair<std::int64_t, std::int64_t> featureGrid(int pixelRows, int pixelColumns, double views,
                                                                    const FeatureBudget& budget) const;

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

/// Reads one view as "pixels" [3, T, H, W]. Returns "features" [rows * columns, outputWidth], and a "deep.K" like it
/// for each of the deepLayers.
Network qwenTower(const QwenTowerConfig& config);

/// From the `text_config`, whether each of a head's `pairs` of channels follows the time (0), the row (1) or the column
/// (2). They take turns, so that each has fast and slow channels, and time also takes what is left over.
std::vector<std::int64_t> qwenRotaryAxes(const Json& text, std::int64_t pairs);

}  // namespace danlu
