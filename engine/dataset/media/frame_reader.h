#pragma once

#include <memory>

#include "base/files.h"
#include "dataset/buckets/bucket.h"
#include "dataset/media/frames.h"
#include "dataset/media/rendering.h"

namespace danlu {

/// The frames of decodeFrames one at a time, so that a player holds no more than it shows. Failures throw InputError.
class FrameReader {
public:
    FrameReader(fs::path file, const Bucket& bucket, double fps, double startSeconds,
                const std::optional<Crop>& region = {}, Rendering rendering = Rendering::Picture);
    ~FrameReader();
    FrameReader(const FrameReader&) = delete;
    FrameReader& operator=(const FrameReader&) = delete;

    /// Any order works; rising order is fast. Past the clip's end, its last picture repeats.
    void append(int index, std::vector<std::uint8_t>& rgb_THWC);
    /// All of the bucket's frames. Throws if the clip ends well short of them.
    Frames readAll();

    /// Goes on to a later window of the same clip and bucket, or returns false.
    bool moveTo(const fs::path& file, const Bucket& bucket, double fps, double startSeconds,
                const std::optional<Crop>& region = {});
    [[nodiscard]] bool canSeek() const;

private:
    struct Pass;

    [[nodiscard]] bool fellShort() const;

    fs::path m_file;
    Bucket m_bucket;
    double m_fps;
    double m_startSeconds;
    std::optional<Crop> m_region;
    Rendering m_rendering;
    std::unique_ptr<Pass> m_pass;
};

/// The whole picture at that time, with no side above `longestSide`. It needs no scan of the file. Throws InputError.
Frames decodeThumbnail(const fs::path& file, int longestSide, double seconds = 0);

/// A picture's own shape, with no side above `longestSide`.
Bucket shrunkTo(int width, int height, int longestSide);

}  // namespace danlu
