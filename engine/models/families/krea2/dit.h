#pragma once

#include "base/json.h"
#include "models/diffusion/flow_objective.h"

// Krea 2's transformer, under its makers' names.

namespace danlu::krea2 {

/// Of attention and the feed-forward in one kind of block.
struct BlockSize {
    std::int64_t width = 0;
    std::int64_t heads = 0;
    /// Each serves a group of the heads.
    std::int64_t keyHeads = 0;
    std::int64_t hiddenWidth = 0;

    [[nodiscard]] std::int64_t headWidth() const { return width / heads; }
};

struct DitConfig {
    /// Takes diffusers' config.json; what it leaves out is as released. Throws InputError.
    static DitConfig parse(const Json& config);

    std::int64_t patchWidth = 0;
    BlockSize main;
    std::int64_t blocks = 0;
    std::int64_t timeWaves = 0;
    BlockSize text;
    /// The hidden states of the text encoder that each token brings.
    std::int64_t textStates = 0;
    /// These attend across a token's states, and those after them along the caption.
    std::int64_t stateBlocks = 0;
    std::int64_t captionBlocks = 0;
    double epsilon = 0;
    double rotaryBase = 0;
    Shape rotaryWidths;
    /// The makers store each block's six rows of modulation as one, and diffusers apart.
    bool hasFlatModulation = false;

    [[nodiscard]] bool isMiniature() const { return main.width <= 512; }
};

/// The key of DitConfig::hasFlatModulation in a config.
inline constexpr const char* kFlatModulation = "flat_modulation";

Network dit(const DitConfig& config);

FlowLayout flowLayout(const DitConfig& config);

}  // namespace danlu::krea2
