#pragma once

#include "base/files.h"
#include "dataset/media/ffmpeg.h"

namespace danlu {

/// One local file as FFmpeg reads it. Nothing that the file names is ever opened.
class MediaFile {
public:
    /// Throws InputError.
    explicit MediaFile(const fs::path& file);

    /// Reads the header, as one of `formats` ("mov,ogg") or else as `known`. Null if it is none of them.
    AVFormatContext* open(const char* formats, const AVInputFormat* known = nullptr);
    /// For use before the first packet or after the last.
    std::string peek(std::int64_t offset, int count);
    [[nodiscard]] std::int64_t size() const { return avio_size(m_bytes.get()); }

private:
    std::unique_ptr<AVIOContext, ffmpeg::Releaser<avio_closep>> m_bytes;
    std::unique_ptr<AVFormatContext, ffmpeg::Releaser<avformat_close_input>> m_format;
};

}  // namespace danlu
