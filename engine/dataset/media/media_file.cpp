#include "dataset/media/media_file.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

void checkFile(const fs::path& file) {
    std::error_code error;
    // This also fails for a pipe or a device, which could be read for ever.
    const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
    if (error == std::errc::no_such_file_or_directory) throw InputError("media_missing", {{"path", file.string()}});
    if (error) throw InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(error.value())}});
    if (size == 0) throw InputError("media_empty", {{"path", file.string()}});
    if (size > kMostMediaBytes) {
        throw InputError("media_too_large", {{"path", file.string()}, {"limit", kMostMediaBytes}});
    }
}

}  // namespace

MediaFile::MediaFile(const fs::path& file) {
    ffmpeg::silence();
    checkFile(file);
    AVIOContext* bytes = nullptr;
    // The prefix keeps a name such as "http://…" or "take:2.mp4" a file's name.
    const int status = avio_open(&bytes, ("file:" + file.string()).c_str(), AVIO_FLAG_READ);
    if (status < 0) {
        throw InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(AVUNERROR(status))}});
    }
    m_bytes.reset(bytes);
}

AVFormatContext* MediaFile::open(const char* formats, const AVInputFormat* known) {
    AVFormatContext* format = ffmpeg::allocated(avformat_alloc_context());
    format->pb = m_bytes.get();
    format->format_whitelist = av_strdup(known != nullptr ? known->name : formats);
    format->protocol_whitelist = av_strdup("none");
    if (avformat_open_input(&format, "", known, nullptr) < 0) return nullptr;
    m_format.reset(format);
    return format;
}

std::string MediaFile::peek(std::int64_t offset, int count) {
    std::string text(count, '\0');
    avio_seek(m_bytes.get(), offset, SEEK_SET);
    text.resize(std::max(0, avio_read(m_bytes.get(), reinterpret_cast<unsigned char*>(text.data()), count)));
    avio_seek(m_bytes.get(), 0, SEEK_SET);
    return text;
}

}  // namespace danlu
