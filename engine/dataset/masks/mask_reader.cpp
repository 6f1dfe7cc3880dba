#include "dataset/masks/mask_reader.h"

#include <algorithm>
#include <cmath>

namespace danlu {
namespace {

std::optional<Crop> regionInMask(const std::optional<Crop>& region, const MaskTrack& mask) {
    if (!region) return std::nullopt;
    const auto scaled = [](int pixels, double scale) { return static_cast<int>(std::lround(pixels * scale)); };
    return Crop{scaled(region->left, mask.scaleAcross), scaled(region->top, mask.scaleDown),
                std::max(1, scaled(region->width, mask.scaleAcross)),
                std::max(1, scaled(region->height, mask.scaleDown))};
}

/// Compression leaves black and white a little off.
std::uint8_t withoutNoise(std::uint8_t level) {
    constexpr int kNoise = 4;
    if (level <= kNoise) return 0;
    return level >= 255 - kNoise ? 255 : level;
}

}  // namespace

MaskReader::MaskReader(const MaskTrack& mask, const Bucket& bucket, double fps, double startSeconds,
                       const std::optional<Crop>& region)
    : m_moves(mask.moves),
      m_reader(mask.file, {mask.moves ? bucket.frames : 1, bucket.height, bucket.width}, fps / mask.timeScale,
               mask.moves ? startSeconds * mask.timeScale : 0, regionInMask(region, mask),
               mask.isOpacity ? Rendering::Opacity : Rendering::Mask) {}

const std::vector<std::uint8_t>& MaskReader::levelsAt(int index) {
    if (!m_moves && !m_levels_HW.empty()) return m_levels_HW;
    std::vector<std::uint8_t> rgb;
    m_reader.append(m_moves ? index : 0, rgb);
    m_levels_HW.resize(rgb.size() / 3);
    // The brightest channel counts, so that a mask may be painted in any full colour.
    for (std::size_t pixel = 0; pixel < m_levels_HW.size(); ++pixel)
        m_levels_HW[pixel] = withoutNoise(std::max({rgb[3 * pixel], rgb[3 * pixel + 1], rgb[3 * pixel + 2]}));
    return m_levels_HW;
}

std::vector<std::uint8_t> asGreyPixels(const std::vector<std::uint8_t>& levels) {
    std::vector<std::uint8_t> rgb(3 * levels.size());
    for (std::size_t index = 0; index < rgb.size(); ++index) rgb[index] = levels[index / 3];
    return rgb;
}

}  // namespace danlu
