#pragma once

#include <cstdint>
#include <span>

#include "base/json.h"
#include "models/api/component.h"

namespace danlu {

struct Umt5Config {
    /// Takes the config.json of transformers' UMT5EncoderModel, or of its T5EncoderModel for T5 v1.1.
    /// Throws InputError.
    static Umt5Config parse(const Json& config);

    std::int64_t vocabulary = 0;
    std::int64_t width = 0;
    std::int64_t layers = 0;
    std::int64_t heads = 0;
    std::int64_t headWidth = 0;
    std::int64_t feedForwardWidth = 0;
    std::int64_t positionBuckets = 0;
    /// Tokens further apart than this share the last bucket.
    std::int64_t longestDistance = 0;
    double epsilon = 0;
    /// True for T5, whose layers all use the first one's position bias. In umT5 each has its own.
    bool sharesPositionBias = false;
};

/// The encoder, for inference. Reads "ids" [1, L], one caption with no padding, and returns "text" [1, L, width]
/// in fp32.
Network umt5Network(const Umt5Config& config);

/// Streams such an encoder over the texts. Each result is "text", [L, width] in the placement's type, on the host.
std::vector<TensorMap> encodeWithT5(const Component& encoder, std::span<const std::string> texts,
                                    const std::function<std::vector<std::int64_t>(std::string_view)>& tokenize,
                                    const Placement& placement);

}  // namespace danlu
