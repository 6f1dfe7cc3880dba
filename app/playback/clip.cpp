#include "app/playback/clip.h"

#include <QFile>
#include <algorithm>

#include "app/playback/sound_images.h"
#include "base/error.h"
#include "dataset/dataset.h"
#include "dataset/sound/clip_sound_reader.h"

namespace danlu {
namespace {

Clip decode(const ClipFile& file, int longestSide, int mostFrames) {
    QSize size = file.size;
    if (std::max(size.width(), size.height()) > longestSide) size.scale(longestSide, longestSide, Qt::KeepAspectRatio);
    size = size.expandedTo({2, 2});
    Clip clip{.fps = file.fps > 0 ? file.fps : 1};
    try {
        const Bucket bucket{std::clamp(file.frames, 1, mostFrames), size.height(), size.width()};
        const Frames frames = decodeFrames(file.path, bucket, clip.fps);
        const qsizetype rowBytes = qsizetype{3} * frames.width;
        for (int index = 0; index < frames.count; ++index) {
            const std::uint8_t* pixels = frames.rgb_THWC.data() + (rowBytes * frames.height * index);
            clip.frames << QImage(pixels, frames.width, frames.height, rowBytes, QImage::Format_RGB888).copy();
        }
        clip.hasSound = frames.count > 1 && ClipSoundReader(file.path, 0, 0).hasTrack();
    } catch (const std::exception& error) {
        clip.problem = describe(error);
    }
    return clip;
}

}  // namespace

void loadClip(Background& background, const ClipFile& file, int longestSide, int mostFrames,
              std::function<void(const Clip&)> receive) {
    // What the user asked to play goes ahead of the thumbnails that are waiting.
    const int priority = mostFrames > 1 ? 1 : 0;
    background.start(
        [file, longestSide, mostFrames, receive = std::move(receive)](const Background::Task& task) {
            task.post([receive, clip = decode(file, longestSide, mostFrames)] { receive(clip); });
        },
        priority);
}

void loadSpectrogram(Background& background, const fs::path& file, QSize size,
                     std::function<void(const Clip&)> receive) {
    background.start([file, size, receive = std::move(receive)](const Background::Task& task) {
        Clip clip;
        try {
            const QImage whole = spectrogramOf(pictureOf({file}, true, [&] { return task.cancelled(); }));
            if (!whole.isNull()) clip.frames << whole.scaled(size, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
        } catch (const std::exception& error) {
            clip.problem = describe(error);
        }
        task.post([receive, clip] { receive(clip); });
    });
}

std::optional<QString> readPreviewText(const fs::path& file) {
    constexpr qint64 kMostBytes = 256 << 10;
    QFile text(QString::fromStdString(file.string()));
    if (!text.open(QFile::ReadOnly)) return std::nullopt;
    return QString::fromUtf8(text.read(kMostBytes));
}

}  // namespace danlu
