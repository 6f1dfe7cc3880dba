#include "dataset/media/container.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

bool isWebp(std::string_view head) {
    return head.starts_with("RIFF") && head.find("WEBP") == 8;
}

/// An unfinished download has its full size, with zeros where parts are missing. These codecs never start so.
bool isHole(const AVPacket& packet, AVCodecID codec) {
    constexpr std::array kCodecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9, AV_CODEC_ID_AV1,
                                 AV_CODEC_ID_PRORES};
    return packet.size >= 8 && AV_RB64(packet.data) == 0 && std::ranges::count(kCodecs, codec) > 0;
}

/// Goes by content, since downloaded images often have another format's extension. Null for a clip.
const AVInputFormat* stillFormat(std::string_view head) {
    if (head.starts_with("\xFF\xD8\xFF")) return av_find_input_format("jpeg_pipe");
    if (head.starts_with("\x89PNG") && head.find("acTL") == std::string::npos) return av_find_input_format("png_pipe");
    if (head.starts_with("II*") || (head.starts_with("MM") && head.find('*') == 3))
        return av_find_input_format("tiff_pipe");
    if (head.starts_with("BM")) return av_find_input_format("bmp_pipe");
    return isWebp(head) ? av_find_input_format("webp_pipe") : nullptr;
}

}  // namespace

Container::Container(fs::path file) : m_file(std::move(file)), m_input(m_file) {
    const std::string head = m_input.peek(0, 128);
    // The decoder keeps to the same limit, but could not say that it was the cause.
    if (head.find("IHDR") == 12 && head.size() >= 24) checkPixels(m_file, AV_RB32(&head[16]), AV_RB32(&head[20]));
    open(stillFormat(head));

    const std::span streams(m_format->streams, m_format->nb_streams);
    const auto video = std::ranges::find_if(streams, [](const AVStream* stream) {
        return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
               (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    });
    if (video == streams.end()) throw InputError("media_no_picture", {{"path", m_file.string()}});
    m_stream = *video;
}

void Container::open(const AVInputFormat* stillFormat) {
    m_still = stillFormat != nullptr;
    m_format = m_input.open(kClipFormats, stillFormat);
    if (m_format == nullptr) failAsDamaged();
    // MP4's header says all that is needed. Looking further decodes frames, which would double the cost of a scan.
    if (m_still || std::string_view(m_format->iformat->name).starts_with("mov")) return;
    if (avformat_find_stream_info(m_format, nullptr) < 0) failAsDamaged();
}

ffmpeg::Packet Container::next() {
    // Phones append depth maps and short clips to their photos.
    if (m_still && m_frames > 0) return nullptr;
    ffmpeg::Packet packet(ffmpeg::allocated(av_packet_alloc()));
    while (true) {
        const int status = av_read_frame(m_format, packet.get());
        if (status == AVERROR_EOF) return nullptr;
        if (status < 0) failAsDamaged();
        account(*packet);
        if (packet->stream_index == m_stream->index && packet->size > 0) return packet;
        av_packet_unref(packet.get());
    }
}

void Container::account(const AVPacket& packet) {
    const double tick = av_q2d(m_format->streams[packet.stream_index]->time_base);
    const std::int64_t stamp = packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts;
    const double time = stamp == AV_NOPTS_VALUE ? 0 : static_cast<double>(stamp) * tick;
    const double duration = static_cast<double>(packet.duration) * tick;
    m_endOfAllStreams = std::max(m_endOfAllStreams, time + duration);
    // A clip that was cut without re-encoding keeps frames that no player shows.
    if (packet.stream_index != m_stream->index || (packet.flags & AV_PKT_FLAG_DISCARD) != 0) return;
    if (isHole(packet, m_stream->codecpar->codec_id)) failAsDamaged();
    ++m_frames;
    const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
    m_contentHash = 31 * m_contentHash + std::hash<std::string_view>()(bytes);
    if (stamp == AV_NOPTS_VALUE) return;
    m_firstTime = std::min(m_firstTime, time);
    if (time < m_lastTime) return;
    m_lastTime = time;
    m_lastDuration = duration;
}

double Container::seconds() const {
    if (m_frames < 2 || m_lastTime < m_firstTime) return 0;
    const double span = m_lastTime - m_firstTime;
    const double usualDuration = span / (m_frames - 1);
    // Some writers give the last frame no duration, or a token one.
    return span + (m_lastDuration > usualDuration * 0.75 ? m_lastDuration : usualDuration);
}

bool Container::canSeek() const {
    // Only these two index every key frame by time. The others are decoded from the start.
    const std::string_view format = m_format->iformat->name;
    return format.starts_with("mov") || format.starts_with("matroska");
}

bool Container::seek(double seconds) {
    if (!canSeek()) return false;
    const auto stamp = static_cast<std::int64_t>(seconds / av_q2d(m_stream->time_base));
    return av_seek_frame(m_format, m_stream->index, stamp, AVSEEK_FLAG_BACKWARD) >= 0;
}

void Container::readRest() {
    while (next()) {
    }
    if (isCutOff()) failAsDamaged();
}

bool Container::isCutOff() {
    constexpr double kSlackSeconds = 0.1;
    const std::string_view format = m_format->iformat->name;
    const std::int64_t size = m_input.size();
    if (format.starts_with("mov")) {
        const AVIndexEntry* last = avformat_index_get_entry(m_stream, avformat_index_get_entries_count(m_stream) - 1);
        return last != nullptr && last->pos + last->size > size;
    }
    if (format == "gif")
        return m_input.peek(std::max<std::int64_t>(size - 16, 0), 16).find(std::string_view("\0;", 2)) ==
               std::string::npos;
    double promised = 0;
    if (format == "avi") promised = static_cast<double>(m_stream->nb_frames) * av_q2d(m_stream->time_base);
    if (format.starts_with("matroska") && m_format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM) {
        promised = static_cast<double>(m_format->duration) / AV_TIME_BASE;
    }
    return std::max(m_endOfAllStreams, seconds()) + kSlackSeconds < promised;
}

void checkPixels(const fs::path& file, std::int64_t width, std::int64_t height) {
    if (height <= 0 || width <= kMostPixels / height) return;
    throw InputError("media_too_many_pixels", {{"path", file.string()}, {"limit", kMostPixels / 1'000'000}});
}

void Container::failAsDamaged() const {
    throw InputError("media_damaged", {{"path", m_file.string()}});
}

}  // namespace danlu
