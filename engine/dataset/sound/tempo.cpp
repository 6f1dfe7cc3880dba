#include "dataset/sound/tempo.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace danlu {
namespace {

/// Pieces are twice as long as this, and overlap by half.
constexpr double kTempoHopSeconds = 0.016;
/// Either way. Together that is a whole period of a voice as low as 63 Hz.
constexpr double kTempoSearchSeconds = 0.008;

/// How well the waveform at `candidate` could stand for that at `wanted`.
float likenessOf(const float* wanted, const float* candidate, std::int64_t length) {
    constexpr std::int64_t kEverySoMany = 4;
    float product = 0;
    float energy = 1e-12F;
    for (std::int64_t index = 0; index < 2 * length; index += 2 * kEverySoMany) {
        const float own = candidate[index] + candidate[index + 1];
        product += own * (wanted[index] + wanted[index + 1]);
        energy += own * own;
    }
    return product / std::sqrt(energy);
}

}  // namespace

StereoSound withTempo(const StereoSound& source, double speed, std::int64_t length) {
    const auto samplesIn = [&](double seconds) {
        return std::max<std::int64_t>(1, std::llround(seconds * source.rate));
    };
    const std::int64_t hop = samplesIn(kTempoHopSeconds);
    const std::int64_t reach = samplesIn(kTempoSearchSeconds);
    const std::int64_t margin = samplesIn(kTempoMarginSeconds);
    const auto centreOf = [&](std::int64_t place) { return margin + std::llround(static_cast<double>(place) * speed); };
    std::vector<float> padded = source.samples;
    padded.resize(std::max<std::size_t>(padded.size(), 2 * (centreOf(length + hop) + reach + hop)));
    const auto at = [&](std::int64_t sample) { return padded.data() + 2 * sample; };

    StereoSound result{.rate = source.rate, .samples = std::vector<float>(2 * length)};
    // Each hop fades from the second half of one piece into the first half of the next.
    for (std::int64_t place = 0, leaving = margin; place < length; place += hop) {
        const std::int64_t due = centreOf(place + hop) - hop;
        std::int64_t entering = due;
        float best = likenessOf(at(leaving), at(due), hop);
        for (std::int64_t candidate = due - reach; candidate <= due + reach; ++candidate) {
            const float likeness = likenessOf(at(leaving), at(candidate), hop);
            if (likeness <= best) continue;
            best = likeness;
            entering = candidate;
        }
        for (std::int64_t index = 0; index < std::min(hop, length - place); ++index) {
            const auto share = static_cast<float>(
                0.5 - 0.5 * std::cos(std::numbers::pi * static_cast<double>(index) / static_cast<double>(hop)));
            for (const int side : {0, 1})
                result.samples[2 * (place + index) + side] =
                    std::lerp(at(leaving + index)[side], at(entering + index)[side], share);
        }
        leaving = entering + hop;
    }
    return result;
}

}  // namespace danlu
