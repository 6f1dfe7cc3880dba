#pragma once

#include <span>

#include "nn/pass.h"

namespace danlu {

/// Attention among a clip's `videoTokens` and its caption's tokens. Tensors are [B, N, H, D] and hold this rank's
/// tokenShare of the video, followed by its tokenShare of the captions. Those are padded to the longest of
/// `textLengths`, and no token attends to padding.
Tensor attendJointly(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t videoTokens,
                     std::span<const std::int64_t> textLengths, Pass& pass);

/// One kind of token within a sequence.
struct TokenStream {
    /// The length of a rank's tokenShare.
    std::int64_t share = 0;
    /// By sample. The rest is padding.
    std::span<const std::int64_t> lengths;
};

/// As attendJointly, for any number of streams, whose shares follow each other.
Tensor attendAcrossStreams(const Tensor& query, const Tensor& key, const Tensor& value,
                           std::span<const TokenStream> streams, Pass& pass);

/// Attention within each of the captions, which this rank holds whole and padded to the longest.
Tensor attendWithin(const Tensor& query, const Tensor& key, const Tensor& value,
                    std::span<const std::int64_t> textLengths, Pass& pass);

/// The values of an int64 vector on the host.
inline std::span<const std::int64_t> lengthsIn(const Tensor& lengths) {
    return {lengths.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(lengths.numel())};
}

/// The length of a tokenShare of so many tokens.
std::int64_t shareLength(std::int64_t tokens, const Pass& pass);

}  // namespace danlu
