#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "dataset/buckets/bucket.h"
#include "dataset/media/frames.h"
#include "dataset/sound/clip_sound.h"
#include "dataset/sound/sound.h"

namespace danlu {

class ClipSoundReader;
class FrameReader;
class SoundReader;

/// Decodes many ranges of the same files, as decodeFrames, decodeClipSound and decodeSound would. A file that cannot
/// seek stays open where its last range ended, or each range would decode all that lies before it. Threads may share
/// one.
class RangeDecoder {
public:
    Frames frames(const fs::path& file, const Bucket& bucket, double fps, double startSeconds,
                  const std::optional<Crop>& region = {});
    StereoSound clipSound(const fs::path& file, const SoundCut& cut);
    Sound sound(const fs::path& file, double startSeconds, double seconds);
    /// Hands `read` a reader of the range.
    void listen(const fs::path& file, double startSeconds, double seconds,
                const std::function<void(SoundReader&)>& read);

private:
    template <class Reader>
    using Readers = std::list<std::shared_ptr<Reader>>;

    template <class Reader, class... Range>
    void use(Readers<Reader>& open, const std::function<void(Reader&)>& read, const Range&... range);

    std::mutex m_mutex;
    /// The last used is first.
    Readers<FrameReader> m_clips;
    Readers<ClipSoundReader> m_clipSounds;
    Readers<SoundReader> m_recordings;
};

}  // namespace danlu
