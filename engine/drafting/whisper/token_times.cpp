#include "drafting/whisper/token_times.h"

#include <algorithm>
#include <cmath>

namespace danlu::whisper {
namespace {

/// [N, positions]: how well each token and each moment go together.
Tensor affinities(const Tensor& scores_HNP) {
    constexpr std::int64_t kMedianWidth = 7;
    const Tensor weights = scores_HNP.softmax(2);
    const Tensor centred = weights - weights.mean(1, /*keepdim=*/true);
    const Tensor standard = centred / centred.square().mean(1, /*keepdim=*/true).sqrt().clamp_min(1e-12);
    const Tensor padded = at::replication_pad1d(standard, {kMedianWidth / 2, kMedianWidth / 2});
    return std::get<0>(padded.unfold(2, kMedianWidth, 1).median(3)).mean(0);
}

/// Dynamic time warping: the column at which the best path from corner to corner enters each row.
std::vector<std::int64_t> entryColumns(const Tensor& gains) {
    const std::int64_t rows = gains.size(0);
    const std::int64_t columns = gains.size(1);
    const auto* gain = gains.const_data_ptr<float>();
    std::vector<float> sums((rows + 1) * (columns + 1), -std::numeric_limits<float>::infinity());
    const auto best = [&](std::int64_t row, std::int64_t column) -> float& {
        return sums[row * (columns + 1) + column];
    };
    best(0, 0) = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column) {
            const float before = std::max({best(row, column), best(row, column + 1), best(row + 1, column)});
            best(row + 1, column + 1) = before + gain[row * columns + column];
        }
    }
    std::vector<std::int64_t> entries(rows);
    for (std::int64_t row = rows, column = columns; row > 0 && column > 0;) {
        entries[row - 1] = column - 1;
        const float above = best(row - 1, column);
        const float left = best(row, column - 1);
        const bool isDiagonal = best(row - 1, column - 1) > std::max(above, left);
        if (isDiagonal || above > left) --row;
        if (isDiagonal || above <= left) --column;
    }
    return entries;
}

}  // namespace

std::vector<double> tokenTimes(const Network& network, DecoderState state, const Tokens& prefix, const Tokens& text,
                               double seconds) {
    Tokens tokens = prefix;
    tokens.insert(tokens.end(), text.begin(), text.end());
    const auto positions = std::clamp<std::int64_t>(std::lround(seconds * kPositionsPerSecond), 1, kWindowPositions);
    const Tensor scores = network.alignmentScores(tokens, std::move(state), positions);
    // The model listens to a token while it predicts it, which is at the token before.
    const Tensor gains = affinities(scores).slice(0, std::ssize(prefix) - 1).cpu().contiguous();
    std::vector<double> times;
    for (const std::int64_t column : entryColumns(gains))
        times.push_back(static_cast<double>(column) / kPositionsPerSecond);
    return times;
}

}  // namespace danlu::whisper
