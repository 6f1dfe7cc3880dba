#include "app/dataset/pictures.h"

#include <QThread>
#include <algorithm>
#include <array>

#include "app/playback/sound_images.h"
#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "dataset/masks/mask_reader.h"
#include "dataset/media/frame_reader.h"

namespace danlu {
namespace {

constexpr int kThumbnailSide = 320;
constexpr qsizetype kThumbnailBytes = qsizetype{96} << 20;
/// More than a large screen shows. Older wishes have been scrolled past.
constexpr std::size_t kMostWishes = 256;

int thumbnailThreads() {
    return std::clamp(QThread::idealThreadCount() / 2, 1, 4);
}

QImage toImage(const std::vector<std::uint8_t>& rgb, int width, int height) {
    // In the screen's format, which also copies it, so that painting converts nothing.
    return QImage(rgb.data(), width, height, qsizetype{3} * width, QImage::Format_RGB888)
        .convertToFormat(QImage::Format_RGB32);
}

void layVeil(std::vector<std::uint8_t>& rgb, const std::vector<std::uint8_t>& levels) {
    const std::array veil{kMaskVeil.red(), kMaskVeil.green(), kMaskVeil.blue()};
    const int opacity = kMaskVeil.alpha();
    for (std::size_t index = 0; index < rgb.size(); ++index)
        rgb[index] += (veil[index % 3] - rgb[index]) * (255 - levels[index / 3]) * opacity / (255 * 255);
}

QImage wholePicture(const fs::path& file, int longestSide, double seconds, const Background::Task& /*task*/) {
    const Frames frames = decodeThumbnail(file, longestSide, seconds);
    return toImage(frames.rgb_THWC, frames.width, frames.height);
}

QByteArray thumbnailKey(const DatasetItem& item, const std::string& kind, double seconds) {
    return QByteArray::fromStdString(item.path.native() + '\n' + kind + ' ' + std::to_string(seconds));
}

}  // namespace

Thumbnails::Thumbnails() : m_images(kThumbnailBytes), m_worker(thumbnailThreads()) {}

QImage Thumbnails::of(const DatasetItem& item) {
    const double seconds = rangeOf(item).startSeconds + rangeOf(item).seconds / 2;
    const std::optional<Crop>& region = item.usage.region;
    const QByteArray key = thumbnailKey(item, "picture", seconds);
    const std::optional<MaskTrack> mask = item.picture ? item.mask : std::nullopt;
    if (!region && !mask) return find(item, {key, std::bind_front(wholePicture, item.path, kThumbnailSide, seconds)});
    const Crop shown = region ? *region : Crop{0, 0, item.picture->width, item.picture->height};
    const auto trained = [file = item.path, seconds, shown, mask](const Background::Task&) {
        const Bucket size = shrunkTo(shown.width, shown.height, kThumbnailSide);
        Frames frames = decodeFrames(file, size, 1, seconds, shown);
        if (mask) layVeil(frames.rgb_THWC, MaskReader(*mask, size, 1, seconds, shown).levelsAt(0));
        return toImage(frames.rgb_THWC, frames.width, frames.height);
    };
    const Json look = Json::array({jsonOf(shown), mask ? mask->contentHash : 0});
    return find(item, {key + QByteArray::fromStdString(toLine(look)), trained});
}

QImage Thumbnails::frameAt(const DatasetItem& item, double seconds) {
    constexpr int kSide = 96;
    return find(item, {thumbnailKey(item, "frame", seconds), std::bind_front(wholePicture, item.path, kSide, seconds)});
}

QImage Thumbnails::waveformOf(const DatasetItem& item) {
    return waveformIn(item, rangeOf(item), {kThumbnailSide, kThumbnailSide / 3});
}

QImage Thumbnails::waveformIn(const DatasetItem& item, TimeRange range, QSize size) {
    const SoundRange sound{item.path, range.startSeconds, range.seconds, item.picture.has_value()};
    const auto make = [sound, size](const Background::Task& task) {
        return waveformMask(pictureOf(sound, false, [&] { return task.cancelled(); }), size);
    };
    const std::string kind = "wave " + std::to_string(size.width()) + " " + std::to_string(range.seconds);
    return find(item, {thumbnailKey(item, kind, range.startSeconds), make});
}

QImage Thumbnails::find(const DatasetItem& item, Wish wish) {
    const QByteArray key = wish.key;
    if (Entry* entry = m_images.object(key)) {
        // The parts of a recording each have a hash of their own, and share the timeline's pictures.
        if (item.segment) return entry->image;
        if (item.examined && !entry->contentHash) entry->contentHash = item.contentHash;
        if (!item.examined || entry->contentHash == item.contentHash) return entry->image;
    }
    if (m_loading.contains(key)) return {};
    std::erase_if(m_wished, [&](const Wish& other) { return other.key == key; });
    m_wished.push_back(std::move(wish));
    if (m_wished.size() > kMostWishes) m_wished.pop_front();
    startNext();
    return {};
}

void Thumbnails::clear() {
    m_worker.cancel();
    m_images.clear();
    m_wished.clear();
    m_loading.clear();
}

void Thumbnails::startNext() {
    // One more than there are threads, so that none waits for the window.
    while (!m_wished.empty() && m_loading.size() <= thumbnailThreads()) {
        const Wish wish = std::move(m_wished.back());
        m_wished.pop_back();
        m_loading.insert(wish.key);
        m_worker.start([this, wish](const Background::Task& task) {
            if (task.cancelled()) return;
            QImage image;
            try {
                image = wish.make(task);
            } catch (const std::exception&) {
                image = {};  // The scan gives the reason.
            }
            task.post([this, key = wish.key, image] {
                m_images.insert(key, new Entry{image}, image.sizeInBytes() + key.size());
                m_loading.remove(key);
                startNext();
                Q_EMIT arrived();
            });
        });
    }
}

struct FrameStream::Source {
    Shot shot;
    std::optional<FrameReader> reader;
    std::optional<MaskReader> mask;
};

FrameStream::FrameStream() : m_source(std::make_shared<Source>()) {}

void FrameStream::fetch(const Shot& shot, int index, Receive receive) {
    m_worker.cancel();
    m_isBusy = true;
    m_worker.start([this, source = m_source, shot, index, receive = std::move(receive)](const Background::Task& task) {
        if (task.cancelled()) return;
        QImage frame;
        std::optional<Message> problem;
        try {
            if (!source->reader || source->shot != shot) {
                source->shot = shot;
                source->reader.emplace(shot.path, shot.bucket, shot.fps, shot.startSeconds, shot.region);
                source->mask.reset();
                if (shot.mask) source->mask.emplace(*shot.mask, shot.bucket, shot.fps, shot.startSeconds, shot.region);
            }
            std::vector<std::uint8_t> rgb;
            source->reader->append(index, rgb);
            if (source->mask) layVeil(rgb, source->mask->levelsAt(index));
            frame = toImage(rgb, shot.bucket.width, shot.bucket.height);
        } catch (const std::exception& error) {
            source->reader.reset();
            problem = describe(error);
        }
        task.post([this, receive, frame, problem] {
            m_isBusy = false;
            receive(frame, problem);
        });
    });
}

void FrameStream::cancel() {
    m_worker.cancel();
    m_isBusy = false;
    m_source = std::make_shared<Source>();
}

}  // namespace danlu
