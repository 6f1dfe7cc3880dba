#include "app/playback/sound_images.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace danlu {

QImage waveformMask(const SoundPicture& picture, QSize size) {
    if (picture.columns.empty() || size.isEmpty()) return {};
    QImage mask(size, QImage::Format_Indexed8);
    mask.fill(0);
    const qsizetype count = std::ssize(picture.columns);
    const float middle = static_cast<float>(size.height()) / 2;
    for (int x = 0; x < size.width(); ++x) {
        const qsizetype first = x * count / size.width();
        float lowest = 1;
        float highest = -1;
        for (qsizetype index = first; index < std::max(first + 1, (x + 1) * count / size.width()); ++index) {
            lowest = std::min(lowest, picture.columns[index].lowest);
            highest = std::max(highest, picture.columns[index].highest);
        }
        // Silence is a thin line.
        const float top = middle * (1 - highest) - 0.5F;
        const float bottom = middle * (1 - lowest) + 0.5F;
        for (int y = std::max(0, static_cast<int>(top)); y < size.height() && y < bottom; ++y) {
            mask.scanLine(y)[x] = static_cast<uchar>(255 * (std::min<float>(bottom, y + 1) - std::max<float>(top, y)));
        }
    }
    return mask;
}

QImage tinted(QImage mask, const QColor& color) {
    QList<QRgb> shades;
    for (int cover = 0; cover < 256; ++cover) shades << qRgba(color.red(), color.green(), color.blue(), cover);
    mask.setColorTable(shades);
    return mask;
}

QImage spectrogramOf(const SoundPicture& picture) {
    if (picture.columns.empty() || picture.columns.front().bands.empty()) return {};
    // From near black over purple and orange to pale yellow, getting lighter all the way.
    constexpr std::array<std::array<double, 3>, 5> kStops{
        {{12, 8, 24}, {80, 24, 112}, {184, 56, 104}, {248, 140, 64}, {252, 244, 184}}};
    std::array<QRgb, 256> shades{};
    for (std::size_t level = 0; level < shades.size(); ++level) {
        const auto mix = [&](int channel) {
            return qRound(std::lerp(kStops.at(level / 64).at(channel), kStops.at(level / 64 + 1).at(channel),
                                    (level % 64) / 64.0));
        };
        shades.at(level) = qRgb(mix(0), mix(1), mix(2));
    }
    QImage image(static_cast<int>(picture.columns.size()), SoundPicture::kBands, QImage::Format_RGB32);
    for (int band = 0; band < SoundPicture::kBands; ++band) {
        auto* pixel = reinterpret_cast<QRgb*>(image.scanLine(SoundPicture::kBands - 1 - band));
        for (const SoundPicture::Column& column : picture.columns) *pixel++ = shades.at(column.bands[band]);
    }
    return image;
}

}  // namespace danlu
