#include "dataset/media/appearance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace danlu {
namespace {

using DisplayMatrix = std::array<std::int32_t, 9>;

/// A photo's EXIF orientation comes with its picture, and a clip's rotation with its stream.
const std::uint8_t* findDisplayMatrix(const AVStream& stream, const AVFrame& picture) {
    if (const auto* data = av_frame_get_side_data(&picture, AV_FRAME_DATA_DISPLAYMATRIX)) return data->data;
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
    const AVPacketSideData* data = av_packet_side_data_get(
        stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return data == nullptr ? nullptr : data->data;
#else
    return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

double pixelAspectOf(const AVStream& stream, const AVFrame& picture) {
    for (const AVRational ratio : {stream.sample_aspect_ratio, picture.sample_aspect_ratio}) {
        if (ratio.num > 0 && ratio.den > 0) return std::clamp(av_q2d(ratio), 0.125, 8.0);
    }
    return 1;
}

}  // namespace

void Appearance::orient(long orientation) {
    if (transposed || flippedAcross || flippedDown) return;
    transposed = orientation >= 5 && orientation <= 8;
    flippedAcross = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
    flippedDown = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
    if (transposed) std::swap(width, height);
}

Appearance appearanceOf(const AVFrame& picture) {
    Appearance look{.width = picture.width, .height = picture.height};
    look.hdr = picture.color_trc == AVCOL_TRC_SMPTE2084 || picture.color_trc == AVCOL_TRC_ARIB_STD_B67;
#ifdef AV_FRAME_FLAG_INTERLACED
    look.interlaced = (picture.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
    look.interlaced = picture.interlaced_frame != 0;
#endif
    if (const AVFrameSideData* profile = av_frame_get_side_data(&picture, AV_FRAME_DATA_ICC_PROFILE))
        look.profile.assign(profile->data, profile->data + profile->size);
    return look;
}

Appearance appearanceOf(const AVStream& stream, const AVFrame& firstPicture) {
    Appearance look = appearanceOf(firstPicture);
    look.width = std::max(1, static_cast<int>(std::lround(firstPicture.width * pixelAspectOf(stream, firstPicture))));
    if (const std::uint8_t* bytes = findDisplayMatrix(stream, firstPicture)) {
        // It maps (x, y) to (m[0] x + m[3] y, m[1] x + m[4] y).
        DisplayMatrix m{};
        std::memcpy(m.data(), bytes, sizeof m);
        look.transposed = std::llabs(m[1]) > std::llabs(m[0]);
        look.flippedAcross = (look.transposed ? m[3] : m[0]) < 0;
        look.flippedDown = (look.transposed ? m[1] : m[4]) < 0;
    }
    if (look.transposed) std::swap(look.width, look.height);
    return look;
}

}  // namespace danlu
