// Padding is left out of the keys instead of being masked, because the flash kernel takes no mask. Under a sequence
// split the tokens stay in the order in which the members sent them, which attention does not mind.

#include "nn/attention/joint_attention.h"

#include <algorithm>

#include "nn/attention/attention.h"
#include "nn/sequence.h"

namespace danlu {
namespace {

/// `x` holds each member's share of each stream.
Tensor withoutPadding(const Tensor& x_BNHD, std::span<const TokenStream> streams, std::size_t sample, int members) {
    // Real tokens and padding in turn.
    Shape lengths;
    std::int64_t real = 0;
    for (int member = 0; member < members; ++member) {
        for (const auto& [share, bySample] : streams) {
            const std::int64_t count = std::clamp<std::int64_t>(bySample[sample] - member * share, 0, share);
            real += count;
            if (count < share) lengths.insert(lengths.end(), {std::exchange(real, 0), share - count});
        }
    }
    if (lengths.empty()) return x_BNHD;
    lengths.push_back(real);
    const std::vector<Tensor> pieces = x_BNHD.split_with_sizes(lengths, 1);
    std::vector<Tensor> kept;
    for (std::size_t i = 0; i < pieces.size(); i += 2) {
        if (lengths[i] > 0) kept.push_back(pieces[i]);
    }
    return kept.size() == 1 ? kept.front() : at::cat(kept, 1);
}

}  // namespace

std::int64_t shareLength(std::int64_t tokens, const Pass& pass) {
    return (tokens + pass.sequence.size - 1) / pass.sequence.size;
}

Tensor attendWithin(const Tensor& query, const Tensor& key, const Tensor& value,
                    std::span<const std::int64_t> textLengths, Pass& pass) {
    if (std::ranges::count(textLengths, key.size(1)) == std::ssize(textLengths))
        return attend(query, key, value, {}, pass);
    std::vector<Tensor> outputs;
    for (std::int64_t i = 0; i < std::ssize(textLengths); ++i) {
        const auto real = [&](const Tensor& x) { return x.narrow(0, i, 1).narrow(1, 0, textLengths[i]); };
        outputs.push_back(attend(query.narrow(0, i, 1), real(key), real(value), {}, pass));
    }
    return at::cat(outputs);
}

Tensor attendJointly(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t videoTokens,
                     std::span<const std::int64_t> textLengths, Pass& pass) {
    const std::int64_t videoShare = shareLength(videoTokens, pass);
    const Shape videoLengths(textLengths.size(), videoTokens);
    const std::array streams{TokenStream{videoShare, videoLengths},
                             TokenStream{query.size(1) - videoShare, textLengths}};
    return attendAcrossStreams(query, key, value, streams, pass);
}

Tensor attendAcrossStreams(const Tensor& query, const Tensor& key, const Tensor& value,
                           std::span<const TokenStream> streams, Pass& pass) {
    const int members = pass.sequence.size;
    // Samples that differ in a length have a call each.
    const bool together = std::ranges::all_of(streams, [](const TokenStream& stream) {
        return std::ranges::adjacent_find(stream.lengths, std::not_equal_to{}) == stream.lengths.end();
    });
    const auto gather = [&](const Tensor& share) {
        const Tensor whole = toHeadShare(share, members * share.size(1), pass);
        return together ? std::vector{whole} : whole.split(1);
    };
    const auto gatherReal = [&](const Tensor& share) {
        std::vector<Tensor> parts = gather(share);
        for (std::size_t i = 0; i < parts.size(); ++i) {
            parts[i] = withoutPadding(parts[i], streams, i, members);
        }
        return parts;
    };
    // Named values, because the order of these collectives must not be left to the compiler.
    const std::vector<Tensor> queries = gather(query);
    const std::vector<Tensor> keys = gatherReal(key);
    const std::vector<Tensor> values = gatherReal(value);
    yieldLinkToEngine(pass);

    std::vector<Tensor> outputs;
    outputs.reserve(queries.size());
    for (std::size_t i = 0; i < queries.size(); ++i)
        outputs.push_back(attend(queries[i], keys[i], values[i], {}, pass));
    return toTokenShare(together ? outputs.front() : at::cat(outputs), query.size(2), pass);
}

}  // namespace danlu
