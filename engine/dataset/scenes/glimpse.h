#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace danlu {

/// A frame shrunk so far that grain and compression no longer show, with what scene detection asks of it.
struct Glimpse {
    static constexpr int kWidth = 48;
    static constexpr int kHeight = 32;
    static constexpr int kPixels = kWidth * kHeight;

    /// In video range, where black is 16 and white 235.
    std::array<std::uint8_t, kPixels> luma{};
    /// Both colour planes, at half the width and height.
    std::array<std::uint8_t, kPixels / 2> chroma{};
    /// When it is first shown.
    double seconds = 0;

    // measure() sets the rest.

    /// The luma at a standard brightness and contrast, which a change of light leaves nearly as it is.
    std::array<std::uint8_t, kPixels> pattern{};
    /// The mean luma and its mean deviation, without the margins, where bars and logos lie.
    float brightness = 0;
    float contrast = 0;
    /// The mean squared step between neighbouring pixels.
    float detail = 0;
    /// All black or all white.
    bool isBlank = false;
    /// Whether two opposite edges are black.
    bool hasBlackEdges = false;

    void measure();
};

/// The mean difference of two planes.
float meanDifference(std::span<const std::uint8_t> one, std::span<const std::uint8_t> other);

/// How much of two frames no motion and no change of light explains: near 0 within a shot, and about 0.5 for unrelated
/// pictures.
float mismatch(const Glimpse& one, const Glimpse& other);
/// The same without looking for motion. It is cheap, and never less.
float plainMismatch(const Glimpse& one, const Glimpse& other);

/// A frame as a mixture of two others.
struct Mixture {
    /// The second one's share.
    float share = 0;
    /// What the mixture leaves unexplained, as a part of the difference between the two.
    float residue = 0;
};

Mixture mixtureOf(const Glimpse& frame, const Glimpse& first, const Glimpse& second);

}  // namespace danlu
