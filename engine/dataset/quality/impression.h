#pragma once

#include "dataset/item.h"
#include "dataset/media/range_decoder.h"

namespace danlu {

/// What a few small frames show of an item, within its trim and crop.
struct Impression {
    /// It rises whenever `of` would answer otherwise for the same item.
    static constexpr int kVersion = 1;
    static constexpr int kSketchSide = 16;

    /// The level, of 255, that the brightest fiftieth of the brightest frame reaches.
    int highlights = 0;
    /// How abruptly edges turn in the sharpest region of any frame. It is absent for a picture without edges.
    std::optional<double> sharpness;
    /// The most that any region changes between frames, in levels. It is absent for a still or a very short clip.
    std::optional<double> motion;
    double seconds = 0;
    /// The first, middle and last frame in grey, or a still alone, and then the middle one's colours in 4x4 cells.
    std::vector<std::uint8_t> sketch;
    /// The signs of the middle frame's lowest frequencies, of which near copies share nearly all.
    std::uint64_t hash = 0;

    /// Throws InputError.
    static Impression of(const DatasetItem& item, RangeDecoder& decoder);

    [[nodiscard]] bool resembles(const Impression& other) const;
};

void to_json(Json& json, const Impression& impression);
void from_json(const Json& json, Impression& impression);

}  // namespace danlu
