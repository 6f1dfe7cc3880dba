#pragma once

#include <optional>
#include <vector>

#include "dataset/buckets/bucket.h"
#include "dataset/media/appearance.h"
#include "dataset/media/colour_profile.h"

namespace danlu {

/// Makes stored pictures upright, opaque 8-bit sRGB at a bucket's size. `region` is as for centreCrop.
class PictureConverter {
public:
    PictureConverter(const Appearance& look, const Bucket& bucket, const std::optional<Crop>& region = {})
        : m_look(look),
          m_bucket(bucket),
          m_region(region),
          m_profile(look.hdr ? std::nullopt : ColourProfile::from(look.profile)) {}

    void append(AVFrame& picture, std::vector<std::uint8_t>& rgb_THWC);

private:
    [[nodiscard]] std::string filtersFor(const AVFrame& picture) const;

    Appearance m_look;
    Bucket m_bucket;
    std::optional<Crop> m_region;
    std::optional<ColourProfile> m_profile;
    std::string m_chainKey;
    std::optional<ffmpeg::FilterChain> m_chain;
};

}  // namespace danlu
