#include "dataset/sound/sound_decoder.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

/// A phone may store spatial sound that no decoder knows beside the usual kind, and a film several languages.
AVStream* soundTrackAmong(std::span<AVStream* const> streams) {
    if (streams.empty()) return nullptr;
    AVStream* best = std::ranges::max(streams, {}, [](const AVStream* stream) {
        return std::tuple(stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO,
                          avcodec_find_decoder(stream->codecpar->codec_id) != nullptr,
                          (stream->disposition & AV_DISPOSITION_DEFAULT) != 0);
    });
    return best->codecpar->codec_type == AVMEDIA_TYPE_AUDIO ? best : nullptr;
}

}  // namespace

SoundDecoder::SoundDecoder(fs::path file, const Rules& rules)
    : m_file(std::move(file)), m_rules(rules), m_input(m_file), m_frame(ffmpeg::allocated(av_frame_alloc())) {}

bool SoundDecoder::open(const char* formats) {
    m_format = m_input.open(formats);
    if (m_format == nullptr) return false;
    // The other formats list their streams in a header.
    if ((isFormat("mpeg") || isFormat("flv")) && avformat_find_stream_info(m_format, nullptr) < 0) failAsDamaged();
    m_track = soundTrackAmong(streams());
    if (!hasTrack()) return true;
    for (AVStream* other : streams()) other->discard = other == m_track ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    openCodec();
    return true;
}

void SoundDecoder::openCodec() {
    const AVCodecID id = m_track->codecpar->codec_id;
    const AVCodec* codec = avcodec_find_decoder(id);
    if (codec == nullptr)
        throw InputError(m_rules.unsupported, {{"path", m_file.string()}, {"kind", avcodec_get_name(id)}});
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    ffmpeg::require(avcodec_parameters_to_context(m_codec.get(), m_track->codecpar));
    m_codec->pkt_timebase = m_track->time_base;
    if (avcodec_open2(m_codec.get(), codec, nullptr) < 0) failAsDamaged();
}

bool SoundDecoder::decodeFrame() {
    int status = 0;
    while ((status = avcodec_receive_frame(m_codec.get(), m_frame.get())) < 0) {
        if (status == AVERROR_EOF) return false;
        status == AVERROR(EAGAIN) ? feed() : tolerateFault();
    }
    const auto [type, rate, channels] = frameFormat();
    if (rate < kLeastSampleRate || rate > kMostSampleRate || channels < 1 || channels > kMostChannels) failAsDamaged();
    return true;
}

void SoundDecoder::feed() {
    const ffmpeg::Packet packet(ffmpeg::allocated(av_packet_alloc()));
    const int status = av_read_frame(m_format, packet.get());
    if (status < 0 && status != AVERROR_EOF) {
        if (!m_rules.endsAtBadPacket) failAsDamaged();
        tolerateFault();
    }
    if (status >= 0 && (packet->stream_index != m_track->index || packet->size == 0)) return;
    if (avcodec_send_packet(m_codec.get(), status < 0 ? nullptr : packet.get()) < 0) tolerateFault();
}

bool SoundDecoder::seek(const AVStream& stream, std::int64_t stamp) {
    if (av_seek_frame(m_format, stream.index, stamp, AVSEEK_FLAG_BACKWARD) < 0) return false;
    avcodec_flush_buffers(m_codec.get());
    return true;
}

bool SoundDecoder::isFormat(std::string_view name) const {
    return std::string_view(m_format->iformat->name).starts_with(name);
}

void SoundDecoder::tolerateFault() {
    if (++m_faults > m_rules.mostFaults) failAsDamaged();
}

void SoundDecoder::failAsDamaged() const {
    throw InputError(m_rules.damaged, {{"path", m_file.string()}});
}

}  // namespace danlu
