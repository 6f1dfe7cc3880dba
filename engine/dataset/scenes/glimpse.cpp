#include "dataset/scenes/glimpse.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace danlu {
namespace {

constexpr int kGlimpseWidth = Glimpse::kWidth;
constexpr int kGlimpseHeight = Glimpse::kHeight;
/// One standard deviation of luma, in the steps of a pattern.
constexpr float kPatternUnit = 32;

/// The mean difference of patterns after each block of `one` has found its best match near its place in `other`.
float residueAfterMotion(const Glimpse& one, const Glimpse& other) {
    constexpr int kBlock = 8;
    constexpr int kReach = 5;
    constexpr int kColumns = kGlimpseWidth / kBlock;
    constexpr int kStride = kGlimpseWidth + 2 * kReach;
    std::array<std::uint8_t, std::size_t{kStride} * (kGlimpseHeight + 2 * kReach)> padded{};
    for (int y = 0; y < kGlimpseHeight + 2 * kReach; ++y) {
        const std::uint8_t* row = &other.pattern[std::clamp(y - kReach, 0, kGlimpseHeight - 1) * kGlimpseWidth];
        std::uint8_t* target = &padded[y * kStride];
        std::fill_n(target, kReach, row[0]);
        std::copy_n(row, kGlimpseWidth, target + kReach);
        std::fill_n(target + kReach + kGlimpseWidth, kReach, row[kGlimpseWidth - 1]);
    }
    int total = 0;
    for (int top = 0; top < kGlimpseHeight; top += kBlock) {
        std::array<int, kColumns> least{};
        least.fill(255 * kBlock * kBlock);
        for (int shift = 0; shift < (2 * kReach + 1) * (2 * kReach + 1); ++shift) {
            // Whole rows at a time, which compilers turn into vector instructions.
            std::array<std::uint16_t, kGlimpseWidth> columns{};
            std::uint16_t* sums = columns.data();
            const std::uint8_t* own = &one.pattern[top * kGlimpseWidth];
            const std::uint8_t* moved = &padded[(top + shift / (2 * kReach + 1)) * kStride + shift % (2 * kReach + 1)];
            for (int y = 0; y < kBlock; ++y, own += kGlimpseWidth, moved += kStride) {
                for (int x = 0; x < kGlimpseWidth; ++x)
                    sums[x] += static_cast<std::uint8_t>(own[x] > moved[x] ? own[x] - moved[x] : moved[x] - own[x]);
            }
            for (int& best : least) {
                int sum = 0;
                for (int x = 0; x < kBlock; ++x) sum += *sums++;
                best = std::min(best, sum);
            }
        }
        for (const int best : least) total += best;
    }
    return static_cast<float>(total) / Glimpse::kPixels / kPatternUnit;
}

/// Sorted colours are compared, since motion only moves them about.
float colourShift(const Glimpse& one, const Glimpse& other) {
    constexpr int kPlane = Glimpse::kPixels / 4;
    constexpr float kLevelsPerUnit = 50;
    int moved = 0;
    for (const int start : {0, kPlane}) {
        std::array<int, 256> surplus{};
        for (int index = start; index < start + kPlane; ++index) {
            ++surplus[one.chroma[index]];
            --surplus[other.chroma[index]];
        }
        int carried = 0;
        for (const int count : surplus) moved += std::abs(carried += count);
    }
    return static_cast<float>(moved) / (2 * kPlane) / kLevelsPerUnit;
}

bool isBlackLine(const std::uint8_t* pixel, int count, int step) {
    constexpr int kBrightestBlack = 24;
    for (; count > 0; --count, pixel += step) {
        if (*pixel > kBrightestBlack) return false;
    }
    return true;
}

}  // namespace

void Glimpse::measure() {
    const std::uint8_t* pixels = luma.data();
    int sum = 0;
    int squares = 0;
    int steps = 0;
    for (int index = 0; index < kPixels; ++index) {
        sum += pixels[index];
        squares += pixels[index] * pixels[index];
    }
    constexpr int kMarginAcross = kWidth / 6;
    constexpr int kMarginDown = kHeight / 6;
    constexpr float kInner = (kWidth - 2 * kMarginAcross) * (kHeight - 2 * kMarginDown);
    std::array<int, 256> counts{};
    for (int y = kMarginDown; y < kHeight - kMarginDown; ++y) {
        for (int index = y * kWidth + kMarginAcross; index < (y + 1) * kWidth - kMarginAcross; ++index) {
            ++counts[pixels[index]];
            const int across = pixels[index] - pixels[index + 1];
            const int down = pixels[index] - pixels[index + kWidth];
            steps += across * across + down * down;
        }
    }
    detail = static_cast<float>(steps) / kInner;
    brightness = contrast = 0;
    for (int level = 0; level < 256; ++level) brightness += static_cast<float>(counts[level] * level) / kInner;
    for (int level = 0; level < 256; ++level)
        contrast += static_cast<float>(counts[level]) * std::abs(static_cast<float>(level) - brightness) / kInner;

    // The floor keeps the noise of a flat picture from passing for a pattern.
    constexpr float kLeastDeviation = 10;
    const float mean = static_cast<float>(sum) / kPixels;
    const float deviation = std::sqrt(std::max(0.0F, static_cast<float>(squares) / kPixels - mean * mean));
    const float gain = kPatternUnit / std::max(deviation, kLeastDeviation);
    std::array<std::uint8_t, 256> levels{};
    for (int level = 0; level < 256; ++level)
        levels[level] =
            static_cast<std::uint8_t>(std::clamp(128 + gain * (static_cast<float>(level) - mean), 0.F, 255.F));
    for (int index = 0; index < kPixels; ++index) pattern[index] = levels[pixels[index]];

    const auto [darkest, brightest] = std::ranges::minmax(luma);
    isBlank = brightest - darkest <= 10 && (mean < 26 || mean > 226);
    hasBlackEdges = (isBlackLine(pixels, kWidth, 1) && isBlackLine(pixels + kPixels - kWidth, kWidth, 1)) ||
                    (isBlackLine(pixels, kHeight, kWidth) && isBlackLine(pixels + kWidth - 1, kHeight, kWidth));
}

float meanDifference(std::span<const std::uint8_t> one, std::span<const std::uint8_t> other) {
    const std::uint8_t* first = one.data();
    const std::uint8_t* second = other.data();
    const std::size_t count = one.size();
    int sum = 0;
    for (std::size_t index = 0; index < count; ++index) sum += std::abs(first[index] - second[index]);
    return static_cast<float>(sum) / static_cast<float>(count);
}

float mismatch(const Glimpse& one, const Glimpse& other) {
    return (residueAfterMotion(one, other) + residueAfterMotion(other, one)) / 2 + colourShift(one, other);
}

float plainMismatch(const Glimpse& one, const Glimpse& other) {
    return meanDifference(one.pattern, other.pattern) / kPatternUnit + colourShift(one, other);
}

Mixture mixtureOf(const Glimpse& frame, const Glimpse& first, const Glimpse& second) {
    const std::uint8_t* own = frame.luma.data();
    const std::uint8_t* from = first.luma.data();
    const std::uint8_t* to = second.luma.data();
    int whole = 0;
    int along = 0;
    int gone = 0;
    for (int index = 0; index < Glimpse::kPixels; ++index) {
        const int way = to[index] - from[index];
        const int step = own[index] - from[index];
        whole += way * way;
        along += way * step;
        gone += step * step;
    }
    if (whole == 0) return {0, 1};
    const float share = static_cast<float>(along) / static_cast<float>(whole);
    return {share, std::sqrt(std::max(0.0F, static_cast<float>(gone) / static_cast<float>(whole) - share * share))};
}

}  // namespace danlu
