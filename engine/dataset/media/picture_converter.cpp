#include "dataset/media/picture_converter.h"

extern "C" {
#include <libavutil/pixdesc.h>
}

#include <algorithm>
#include <cmath>
#include <span>

namespace danlu {
namespace {

using std::to_string;

constexpr const char* kScale = ",scale=flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp+bitexact";

std::string matrixOf(const AVFrame& picture) {
    switch (picture.colorspace) {
        case AVCOL_SPC_BT709:
            return "bt709";
        case AVCOL_SPC_BT2020_NCL:
        case AVCOL_SPC_BT2020_CL:
            return "bt2020";
        case AVCOL_SPC_SMPTE240M:
            return "smpte240m";
        case AVCOL_SPC_UNSPECIFIED:
            // Players take an untagged clip for BT.709 if it is larger than standard definition.
            return std::max(picture.width, picture.height) >= 1280 || std::min(picture.width, picture.height) > 576
                       ? "bt709"
                       : "smpte170m";
        default:
            return "smpte170m";
    }
}

/// What follows `scale` to reach sRGB from HDR or a wide gamut; empty if the picture is close enough already.
std::string colourFilters(const AVFrame& picture, bool hdr) {
    const AVColorPrimaries primaries = picture.color_primaries;
    const bool wide = primaries == AVCOL_PRI_BT2020 || primaries == AVCOL_PRI_SMPTE432;
    if (!hdr && !wide) return {};
    // zscale applies the matrix: scale's RGB is 0.4% too dark at 16 bits, which HDR's steep curves would magnify.
    const std::string matrix = matrixOf(picture);
    const std::string tagged = ":out_color_matrix=" + matrix + ":out_range=tv,format=yuv444p16le,setparams=range=tv" +
                               ":colorspace=" + (matrix == "bt2020" ? "bt2020nc" : matrix) + ":color_primaries=" +
                               to_string(wide || primaries == AVCOL_PRI_BT709 ? primaries : AVCOL_PRI_BT2020) +
                               ":color_trc=" + to_string(hdr ? picture.color_trc : AVCOL_TRC_IEC61966_2_1);
    // Linear 1 is HDR's reference white of 203 nits (ITU-R BT.2408). Tones up to half of it stay as they are, and the
    // rest are rolled off to reach white at 1000 nits.
    const std::string toneMap = hdr ? ",tonemap=mobius:param=0.5:peak=4.926:desat=0" : "";
    return tagged + ",zscale=t=linear:p=bt709:npl=203:agamma=0,format=gbrpf32le" + toneMap +
           ",zscale=t=iec61966-2-1:agamma=0,format=gbrp";
}

/// The crop in stored pixels, which may be neither upright nor square.
std::string cropFilter(const AVFrame& picture, const Appearance& look, const Bucket& bucket,
                       const std::optional<Crop>& region) {
    const Crop shown = centreCrop(look.width, look.height, bucket, region);
    double across = static_cast<double>(shown.width) / look.width;
    double down = static_cast<double>(shown.height) / look.height;
    if (look.transposed) std::swap(across, down);
    const long width = std::max(1L, std::lround(across * picture.width));
    const long height = std::max(1L, std::lround(down * picture.height));
    long left = (picture.width - width) / 2;
    long top = (picture.height - height) / 2;
    if (region) {
        double x =
            static_cast<double>(look.flippedAcross ? look.width - shown.left - shown.width : shown.left) / look.width;
        double y =
            static_cast<double>(look.flippedDown ? look.height - shown.top - shown.height : shown.top) / look.height;
        if (look.transposed) std::swap(x, y);
        left = std::clamp(std::lround(x * picture.width), 0L, std::max(0L, picture.width - width));
        top = std::clamp(std::lround(y * picture.height), 0L, std::max(0L, picture.height - height));
    }
    // An offset between two colour samples would shift colour against brightness.
    const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
    left = left >> format.log2_chroma_w << format.log2_chroma_w;
    top = top >> format.log2_chroma_h << format.log2_chroma_h;
    return "crop=exact=1:w=" + to_string(width) + ":h=" + to_string(height) + ":x=" + to_string(left) +
           ":y=" + to_string(top);
}

/// Ends in a `scale` filter that can take further options.
std::string resizeFilters(const AVFrame& picture, int width, int height) {
    // Asked to shrink much further at once, scale splits the work itself and forgets the colour matrix.
    constexpr std::int64_t kMostShrinking = 32;
    std::string filters;
    if (picture.width > kMostShrinking * width || picture.height > kMostShrinking * height) {
        filters = kScale + (":w='min(iw," + to_string(kMostShrinking * width) + ")':h='min(ih," +
                            to_string(kMostShrinking * height) + ")'");
    }
    return filters + kScale + ":w=" + to_string(width) + ":h=" + to_string(height);
}

/// Lays premultiplied pixels over white.
void appendOverWhite(std::span<const std::uint8_t> rgba, std::vector<std::uint8_t>& rgb) {
    for (std::size_t pixel = 0; pixel < rgba.size(); pixel += 4) {
        for (const int value : rgba.subspan(pixel, 3)) rgb.push_back(std::min(255, value + 255 - rgba[pixel + 3]));
    }
}

/// The same for pixels with a profile, which describes their colours before they are multiplied.
void appendOverWhite(std::span<const std::uint8_t> rgba, const ColourProfile& profile, std::vector<std::uint8_t>& rgb) {
    const std::size_t start = rgb.size();
    for (std::size_t pixel = 0; pixel < rgba.size(); pixel += 4) {
        const int alpha = std::max<int>(rgba[pixel + 3], 1);
        for (const int value : rgba.subspan(pixel, 3)) rgb.push_back(std::min(255, (255 * value + alpha / 2) / alpha));
    }
    const std::span row = std::span(rgb).subspan(start);
    profile.toSrgb(row);
    for (std::size_t index = 0; index < row.size(); ++index)
        row[index] = 255 - ((255 - row[index]) * rgba[index / 3 * 4 + 3] + 127) / 255;
}

/// Takes premultiplied pixels too.
void appendAsMask(std::span<const std::uint8_t> rgba, bool takesOpacity, std::vector<std::uint8_t>& rgb) {
    for (std::size_t pixel = 0; pixel < rgba.size(); pixel += 4) {
        for (std::size_t channel = 0; channel < 3; ++channel) rgb.push_back(rgba[pixel + (takesOpacity ? 3 : channel)]);
    }
}

}  // namespace

bool hasAlpha(const AVFrame& picture) {
    return (av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format))->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

std::string PictureConverter::filtersFor(const AVFrame& picture) const {
    const int width = m_look.transposed ? m_bucket.height : m_bucket.width;
    const int height = m_look.transposed ? m_bucket.width : m_bucket.height;
    const std::string resize = resizeFilters(picture, width, height);
    const std::string fromYuv = ":in_color_matrix=" + matrixOf(picture);
    std::string filters = cropFilter(picture, m_look, m_bucket, m_region);
    if (hasAlpha(picture) || m_rendering == Rendering::Opacity) {
        // Premultiplied before scaling, or hidden colour would bleed into its neighbours.
        filters += kScale + fromYuv + ",format=gbrap,premultiply=inplace=1" + resize + ",format=rgba";
    } else {
        filters += resize + fromYuv + (m_profile ? "" : colourFilters(picture, m_look.hdr)) + ",format=rgb24";
    }
    if (m_look.transposed) filters += ",transpose=cclock_flip";
    if (m_look.flippedAcross) filters += ",hflip";
    if (m_look.flippedDown) filters += ",vflip";
    return filters;
}

void PictureConverter::append(AVFrame& picture, std::vector<std::uint8_t>& rgb_THWC) {
    // Recorded calls and streams change size in mid-clip.
    const std::string filters = filtersFor(picture);
    const std::string key =
        to_string(picture.width) + "x" + to_string(picture.height) + " " + to_string(picture.format);
    if (!m_chain || key + filters != m_chainKey) {
        m_chain.emplace(picture, AVRational{1, 1}, filters);
        m_chainKey = key + filters;
    }
    m_chain->push(&picture);
    const ffmpeg::Picture converted = m_chain->pull();
    if (!converted) ffmpeg::require(AVERROR_BUG);
    const bool alpha = converted->format == AV_PIX_FMT_RGBA;
    for (std::ptrdiff_t y = 0; y < m_bucket.height; ++y) {
        const std::span<const std::uint8_t> row(converted->data[0] + y * converted->linesize[0],
                                                static_cast<std::size_t>(m_bucket.width) * (alpha ? 4 : 3));
        if (alpha && m_rendering != Rendering::Picture) {
            appendAsMask(row, m_rendering == Rendering::Opacity, rgb_THWC);
        } else if (alpha) {
            m_profile ? appendOverWhite(row, *m_profile, rgb_THWC) : appendOverWhite(row, rgb_THWC);
        } else {
            rgb_THWC.insert(rgb_THWC.end(), row.begin(), row.end());
            if (m_profile) m_profile->toSrgb(std::span(rgb_THWC).last(row.size()));
        }
    }
}

}  // namespace danlu
