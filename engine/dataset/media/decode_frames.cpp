#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "dataset/dataset.h"
#include "dataset/limits.h"
#include "dataset/media/frame_reader.h"
#include "dataset/media/picture_converter.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

/// Whether `next` has replaced `shown` at a time. The nearer one wins, but a picture never comes early by half an
/// output frame, so that a long pause keeps its length. Just under a half keeps rounded stamps from deciding ties.
bool isDue(const TimedPicture& shown, const TimedPicture& next, double seconds, double fps) {
    constexpr double kLead = 0.45;
    return next.picture && next.seconds <= seconds + kLead * std::min(next.seconds - shown.seconds, 1 / fps);
}

std::int64_t checkedBytes(const fs::path& file, const Bucket& bucket) {
    if (std::min({bucket.frames, bucket.height, bucket.width}) < 1) throw std::invalid_argument("The bucket is empty");
    const double bytes = 3.0 * bucket.frames * bucket.height * bucket.width;
    if (bytes > kMostDecodedBytes) {
        throw InputError("frames_too_large", {{"path", file.string()}, {"limit", kMostDecodedBytes}});
    }
    return static_cast<std::int64_t>(bytes);
}

}  // namespace

/// One way through the file, from its start.
struct FrameReader::Pass {
    Pass(const fs::path& file, const Bucket& bucket, const std::optional<Crop>& region, Rendering rendering)
        : source(PictureSource::open(file)),
          shown(firstPicture(*source, file)),
          origin(shown.seconds),
          converter(source->appearance(*shown.picture), bucket, region, rendering) {}

    std::unique_ptr<PictureSource> source;
    TimedPicture shown;
    double origin;
    PictureConverter converter;
    std::optional<TimedPicture> next;  ///< Read only when a time has to be decided.
    int lastIndex = -1;
    double lastSeconds = 0;  ///< From the origin.
};

FrameReader::FrameReader(fs::path file, const Bucket& bucket, double fps, double startSeconds,
                         const std::optional<Crop>& region, Rendering rendering)
    : m_file(std::move(file)),
      m_bucket(bucket),
      m_fps(fps),
      m_startSeconds(startSeconds),
      m_region(region),
      m_rendering(rendering) {}

FrameReader::~FrameReader() = default;

void FrameReader::append(int index, std::vector<std::uint8_t>& rgb_THWC) {
    if (!m_pass || index < m_pass->lastIndex) m_pass = std::make_unique<Pass>(m_file, m_bucket, m_region, m_rendering);
    Pass& pass = *m_pass;
    if (m_bucket.frames > 1 || m_startSeconds > 0) {
        // Seeking goes by decoding order, so it aims early enough for any reordering.
        constexpr double kSeekMargin = 2;
        const double time = pass.origin + m_startSeconds + index / m_fps;
        const bool jumps = !pass.next || index > pass.lastIndex + 1;
        const bool isFar = time - std::max(pass.shown.seconds, pass.next ? pass.next->seconds : 0) > 2 * kSeekMargin;
        if (jumps && isFar && pass.source->seek(time - kSeekMargin)) pass.next.reset();
        if (!pass.next) pass.next = pass.source->next();
        while (isDue(pass.shown, *pass.next, time, m_fps)) pass.shown = std::exchange(*pass.next, pass.source->next());
    }
    pass.lastIndex = index;
    pass.lastSeconds = m_startSeconds + (index > 0 ? index / m_fps : 0);
    pass.converter.append(*pass.shown.picture, rgb_THWC);
}

bool FrameReader::fellShort() const {
    if (!m_pass || !m_pass->next || m_pass->next->picture) return false;
    // One frame of grace, since lengths are rounded. More would train on a frozen picture.
    return m_bucket.frames > framesWithin(m_pass->source->extent().seconds - m_startSeconds, m_fps) + 1;
}

bool FrameReader::moveTo(const fs::path& file, const Bucket& bucket, double fps, double startSeconds,
                         const std::optional<Crop>& region) {
    const bool isSame = m_pass && file == m_file && bucket == m_bucket && fps == m_fps && region == m_region;
    if (!isSame || startSeconds <= m_pass->lastSeconds) return false;
    m_startSeconds = startSeconds;
    m_pass->lastIndex = -1;
    return true;
}

Frames FrameReader::readAll() {
    if (m_bucket.frames > 1 && !(m_fps > 0)) throw std::invalid_argument("The frame rate must be positive");
    Frames frames{.count = m_bucket.frames, .height = m_bucket.height, .width = m_bucket.width, .fps = m_fps};
    frames.rgb_THWC.reserve(checkedBytes(m_file, m_bucket));
    for (int index = 0; index < m_bucket.frames; ++index) append(index, frames.rgb_THWC);
    if (fellShort()) {
        throw InputError("media_too_short", {{"path", m_file.string()}, {"frames", m_bucket.frames}, {"fps", m_fps}});
    }
    return frames;
}

bool FrameReader::canSeek() const {
    return m_pass && m_pass->source->canSeek();
}

Frames decodeFrames(const fs::path& file, const Bucket& bucket, double fps, double startSeconds,
                    const std::optional<Crop>& region) {
    return FrameReader(file, bucket, fps, startSeconds, region).readAll();
}

Frames decodeThumbnail(const fs::path& file, int longestSide, double seconds) {
    const std::unique_ptr<PictureSource> source = PictureSource::open(file);
    const TimedPicture first = firstPicture(*source, file);
    const Appearance look = source->appearance(*first.picture);
    const Bucket size = shrunkTo(look.width, look.height, longestSide);
    // At so high a rate, a picture is never taken early.
    constexpr double kExactRate = 250;
    if (seconds > 0) return FrameReader(file, size, kExactRate, seconds).readAll();
    Frames frames{.count = 1, .height = size.height, .width = size.width};
    PictureConverter(look, size).append(*first.picture, frames.rgb_THWC);
    return frames;
}

Bucket shrunkTo(int width, int height, int longestSide) {
    const double scale = std::min(1.0, static_cast<double>(longestSide) / std::max({width, height, 1}));
    const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::lround(side * scale))); };
    return {.frames = 1, .height = scaled(height), .width = scaled(width)};
}

}  // namespace danlu
