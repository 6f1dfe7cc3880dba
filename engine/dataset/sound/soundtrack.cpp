#include "dataset/sound/soundtrack.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kSoundtrackRate = 48'000;
constexpr int kBitsForEachChannel = 128'000;

}  // namespace

Soundtrack::Soundtrack(const fs::path& file, double startSeconds, double seconds)
    : m_reader(file, startSeconds, seconds) {
    readMore();
    if (!m_resampler) throw InputError("recording_no_sound", {{"path", file.string()}});
}

void Soundtrack::addTo(AVFormatContext& muxer) {
    const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_AAC);
    if (codec == nullptr) throw InputError("video_encoder_missing", {{"encoder", "aac"}});
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    m_codec->sample_fmt = AV_SAMPLE_FMT_FLTP;
    m_codec->sample_rate = kSoundtrackRate;
    m_codec->time_base = {1, kSoundtrackRate};
    m_codec->bit_rate = std::int64_t{kBitsForEachChannel} * m_channels;
    m_codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    av_channel_layout_default(&m_codec->ch_layout, m_channels);
    ffmpeg::require(avcodec_open2(m_codec.get(), codec, nullptr));
    m_stream = ffmpeg::allocated(avformat_new_stream(&muxer, nullptr));
    ffmpeg::require(avcodec_parameters_from_context(m_stream->codecpar, m_codec.get()));
    m_stream->time_base = m_codec->time_base;
}

void Soundtrack::readMore() {
    const std::span<const float> mono = m_reader.next();
    m_hasEnded = mono.empty();
    if (m_hasEnded) {
        if (m_resampler) m_resampler->convert(nullptr, 0, m_waiting);
        return;
    }
    if (!m_resampler) {
        m_channels = m_reader.channels() == 2 ? 2 : 1;
        m_resampler.emplace(Resampler::Input{.rate = m_reader.rate(), .channels = m_channels}, kSoundtrackRate);
    }
    std::vector<float> piece;
    if (m_reader.channels() == m_channels) {
        piece.assign(m_reader.interleaved().begin(), m_reader.interleaved().end());
    } else {
        for (const float sample : mono) piece.insert(piece.end(), m_channels, sample);
    }
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(piece.data());
    m_resampler->convert(&bytes, static_cast<int>(piece.size()) / m_channels, m_waiting);
}

/// Null at the end.
ffmpeg::Picture Soundtrack::takeFrame() {
    while (!m_hasEnded && std::ssize(m_waiting) < std::ptrdiff_t{m_codec->frame_size} * m_channels) readMore();
    if (m_waiting.empty()) return nullptr;
    ffmpeg::Picture frame(ffmpeg::allocated(av_frame_alloc()));
    frame->format = m_codec->sample_fmt;
    frame->nb_samples = std::min(m_codec->frame_size, static_cast<int>(m_waiting.size()) / m_channels);
    frame->pts = m_encodedSamples;
    ffmpeg::require(av_channel_layout_copy(&frame->ch_layout, &m_codec->ch_layout));
    ffmpeg::require(av_frame_get_buffer(frame.get(), 0));
    const int count = frame->nb_samples * m_channels;
    for (int index = 0; index < count; ++index)
        reinterpret_cast<float*>(frame->extended_data[index % m_channels])[index / m_channels] = m_waiting[index];
    m_waiting.erase(m_waiting.begin(), m_waiting.begin() + count);
    m_encodedSamples += frame->nb_samples;
    return frame;
}

void Soundtrack::encodeUntil(std::optional<double> seconds, const std::function<void(AVPacket*)>& write) {
    const ffmpeg::Packet packet(ffmpeg::allocated(av_packet_alloc()));
    while (!seconds || static_cast<double>(m_encodedSamples) < *seconds * kSoundtrackRate) {
        const ffmpeg::Picture frame = takeFrame();
        if (!frame && seconds) return;
        ffmpeg::require(avcodec_send_frame(m_codec.get(), frame.get()));
        while (avcodec_receive_packet(m_codec.get(), packet.get()) == 0) {
            packet->stream_index = m_stream->index;
            av_packet_rescale_ts(packet.get(), m_codec->time_base, m_stream->time_base);
            write(packet.get());
        }
        if (!frame) return;
    }
}

}  // namespace danlu
