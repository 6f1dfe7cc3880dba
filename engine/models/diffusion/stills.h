#pragma once

#include "models/diffusion/flow_objective.h"

// What the image families have in common. A picture is a clip of one frame, and a token is 2 by 2 latents.

namespace danlu {

inline constexpr std::int64_t kStillPatch = 2;

struct StillVae {
    /// Part of the codec's identity.
    Json config;
    /// Reads "pixels". Returns "latents", or the "mean" and "deviation" of a posterior to draw them from.
    Network encoder;
    /// Reads "latents" and returns "video".
    Network decoder;
    std::shared_ptr<const TensorSource> weights;
    std::int64_t channels = 0;
    std::int64_t stride = 0;
    bool hasPosterior = false;
};

std::unique_ptr<const LatentCodec> makeStillCodec(StillVae vae);

/// The order of the values within a token.
enum class PatchOrder : std::uint8_t { ChannelsFirst, ChannelsLast };

/// All of a FlowLayout but its `inputs`.
FlowLayout stillLayout(PatchOrder order);

/// [rows * columns, 3] on the host: `first` on the first axis, and then each token's row and column.
Tensor patchPositions(at::IntArrayRef latentShape, std::int64_t first);

/// "text", [B, L, states, width], filled with zeros to a `multiple` of tokens; and "text_lengths", the captions' own,
/// which stay on the host since they decide the shapes of attention's inputs.
TensorMap paddedCaptions(const std::vector<TensorMap>& texts, std::int64_t multiple, const Placement& placement);

/// The job settings on which the leading trainers agree for both families.
Json stillDefaults(bool isMiniature, bool fullFinetune);

}  // namespace danlu
