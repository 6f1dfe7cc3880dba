#pragma once

#include <limits>

#include "dataset/media/media_file.h"

namespace danlu {

/// Formats that hold their own pictures. A playlist under a clip's name could otherwise reach other files.
inline constexpr const char* kClipFormats = "mov,matroska,avi,gif,apng,mpegts,mpeg,flv,asf";

/// The compressed frames of a clip or an image, and what they tell of its length. Failures throw InputError.
class Container {
public:
    explicit Container(fs::path file);

    /// The video stream's next packet; null at the end.
    ffmpeg::Packet next();
    /// Moves to a key frame at or before this time stamp, or returns false.
    bool seek(double seconds);
    [[nodiscard]] bool canSeek() const;
    /// Reads to the end, and throws if the file stops short of what its header promises.
    void readRest();

    [[nodiscard]] const fs::path& file() const { return m_file; }
    [[nodiscard]] const AVStream& stream() const { return *m_stream; }
    [[nodiscard]] bool isStill() const { return m_still; }
    /// These describe the packets read so far.
    [[nodiscard]] int frames() const { return m_frames; }
    [[nodiscard]] double seconds() const;
    [[nodiscard]] std::size_t contentHash() const { return m_contentHash; }

    [[noreturn]] void failAsDamaged() const;

private:
    void open(const AVInputFormat* stillFormat);
    void account(const AVPacket& packet);
    bool isCutOff();

    fs::path m_file;
    MediaFile m_input;
    AVFormatContext* m_format = nullptr;
    AVStream* m_stream = nullptr;
    bool m_still = false;
    int m_frames = 0;
    std::size_t m_contentHash = 0;
    double m_firstTime = std::numeric_limits<double>::infinity();
    double m_lastTime = -std::numeric_limits<double>::infinity();
    double m_lastDuration = 0;
    double m_endOfAllStreams = 0;
};

/// Throws InputError if a picture of this size is past the limit.
void checkPixels(const fs::path& file, std::int64_t width, std::int64_t height);

}  // namespace danlu
