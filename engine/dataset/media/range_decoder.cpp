#include "dataset/media/range_decoder.h"

#include <algorithm>

#include "dataset/media/frame_reader.h"
#include "dataset/sound/clip_sound_reader.h"
#include "dataset/sound/sound_reader.h"

namespace danlu {

template <class Reader, class... Range>
void RangeDecoder::use(Readers<Reader>& open, const std::function<void(Reader&)>& read, const Range&... range) {
    constexpr std::size_t kMostOpen = 8;
    std::shared_ptr<Reader> reader;
    std::unique_lock lock(m_mutex);
    if (const auto found = std::ranges::find_if(open, [&](const auto& each) { return each->moveTo(range...); });
        found != open.end()) {
        reader = *found;
        open.erase(found);
    }
    lock.unlock();
    if (!reader) reader = std::make_shared<Reader>(range...);
    read(*reader);
    if (reader->canSeek()) return;
    lock.lock();
    open.push_front(std::move(reader));
    if (open.size() > kMostOpen) open.pop_back();
}

Frames RangeDecoder::frames(const fs::path& file, const Bucket& bucket, double fps, double startSeconds,
                            const std::optional<Crop>& region) {
    if (bucket.frames == 1 && startSeconds == 0) return FrameReader(file, bucket, fps, 0, region).readAll();
    Frames decoded;
    use<FrameReader>(
        m_clips, [&](FrameReader& reader) { decoded = reader.readAll(); }, file, bucket, fps, startSeconds, region);
    return decoded;
}

StereoSound RangeDecoder::clipSound(const fs::path& file, const SoundCut& cut) {
    StereoSound decoded;
    use<ClipSoundReader>(
        m_clipSounds, [&](ClipSoundReader& reader) { decoded = readCut(reader, cut); }, file, cut.rate,
        readingStartOf(cut));
    return decoded;
}

Sound RangeDecoder::sound(const fs::path& file, double startSeconds, double seconds) {
    Sound decoded;
    listen(file, startSeconds, seconds, [&](SoundReader& reader) { decoded = reader.readAll(); });
    return decoded;
}

void RangeDecoder::listen(const fs::path& file, double startSeconds, double seconds,
                          const std::function<void(SoundReader&)>& read) {
    use(m_recordings, read, file, startSeconds, seconds);
}

}  // namespace danlu
