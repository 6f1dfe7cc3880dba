#pragma once

#include "base/json.h"
#include "nn/placement.h"

namespace danlu::opensora {

struct DitConfig {
    /// Takes STDiT2's config.json; what it leaves out is as in the released models. Throws InputError.
    static DitConfig parse(const Json& config);

    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t hiddenWidth = 0;
    std::int64_t blocks = 0;
    std::int64_t channels = 0;
    std::int64_t textWidth = 0;
    /// The most tokens of a caption.
    std::int64_t textRows = 0;
    /// The side of the square picture at which positions are not scaled.
    double referenceSide = 0;
    bool normsQueriesAndKeys = true;

    [[nodiscard]] std::int64_t headWidth() const { return width / heads; }
};

/// A token is this many latents high and wide, within one frame.
inline constexpr std::int64_t kPatchSide = 2;
inline constexpr double kNormEpsilon = 1e-6;

/// What the network is told about one sample. Tensors may be on the host.
struct Condition {
    /// [L, textWidth], unpadded.
    Tensor text;
    /// The learnt null caption stands in, with as many rows as `text`.
    bool dropsCaption = false;
    /// Height and width in pixels, then the frame rate before any frames were skipped.
    Tensor format;
    int timestep = 0;
    /// Frames that are given, and so have timestep 0.
    std::vector<int> heldFrames;
};

/// STDiT2. It reads ditInputs and returns "prediction", [B, 2C, T, H, W] in fp32: the noise, then the variance.
/// It means nothing for held frames, on which no loss ever falls.
Network dit(const DitConfig& config);

/// Among them are "latents" as given, and "held", [B, T], which is 1 for a held frame.
TensorMap ditInputs(const Tensor& latents_BCTHW, const std::vector<Condition>& conditions, const Placement& placement);

}  // namespace danlu::opensora
