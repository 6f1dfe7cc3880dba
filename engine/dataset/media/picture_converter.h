#pragma once

#include <optional>
#include <vector>

#include "dataset/buckets/bucket.h"
#include "dataset/media/appearance.h"
#include "dataset/media/colour_profile.h"
#include "dataset/media/rendering.h"

namespace danlu {

bool hasAlpha(const AVFrame& picture);

/// Makes stored pictures upright, opaque 8-bit sRGB at a bucket's size. `region` is as for centreCrop.
class PictureConverter {
public:
    PictureConverter(const Appearance& look, const Bucket& bucket, const std::optional<Crop>& region = {},
                     Rendering rendering = Rendering::Picture)
        : m_look(look),
          m_bucket(bucket),
          m_region(region),
          m_rendering(rendering),
          m_profile(look.hdr || rendering != Rendering::Picture ? std::nullopt : ColourProfile::from(look.profile)) {}

    void append(AVFrame& picture, std::vector<std::uint8_t>& rgb_THWC);

private:
    [[nodiscard]] std::string filtersFor(const AVFrame& picture) const;

    Appearance m_look;
    Bucket m_bucket;
    std::optional<Crop> m_region;
    Rendering m_rendering;
    std::optional<ColourProfile> m_profile;
    std::string m_chainKey;
    std::optional<ffmpeg::FilterChain> m_chain;
};

}  // namespace danlu
