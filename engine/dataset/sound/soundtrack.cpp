#include "dataset/sound/soundtrack.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kSoundtrackRate = 48'000;
constexpr int kBitsForEachChannel = 128'000;

}  // namespace

Soundtrack::Soundtrack(const StereoSound& sound) {
    Resampler resampler({.rate = sound.rate, .channels = 2}, kSoundtrackRate);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(sound.samples.data());
    resampler.convert(&bytes, static_cast<int>(sound.length()), m_samples);
    resampler.convert(nullptr, 0, m_samples);
    m_length = std::ssize(m_samples) / 2;
}

Soundtrack::Soundtrack(const fs::path& clip, double startSeconds, double seconds)
    : m_reader(std::in_place, clip, kSoundtrackRate, startSeconds),
      m_channels(std::min(m_reader->storedChannels(), 2)),
      m_length(std::llround(seconds * kSoundtrackRate)) {
    if (m_channels == 0) throw InputError("recording_no_sound", {{"path", clip.string()}});
}

void Soundtrack::addTo(AVFormatContext& muxer) {
    const AVCodecID id = std::string_view(muxer.oformat->name) == "webm" ? AV_CODEC_ID_OPUS : AV_CODEC_ID_AAC;
    const AVCodec* codec = avcodec_find_encoder(id);
    if (codec == nullptr) throw InputError("video_encoder_missing", {{"encoder", avcodec_get_name(id)}});
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    m_codec->sample_fmt = std::string_view(codec->name) == "libopus" ? AV_SAMPLE_FMT_FLT : AV_SAMPLE_FMT_FLTP;
    // FFmpeg's own Opus encoder, which serves where libopus is not there, still counts as an experiment.
    if (id == AV_CODEC_ID_OPUS) m_codec->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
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

/// Null at the end.
ffmpeg::Picture Soundtrack::takeFrame() {
    const std::int64_t length = std::min<std::int64_t>(m_codec->frame_size, m_length - m_encodedSamples);
    if (length <= 0) return nullptr;
    if (m_reader) {
        m_samples.clear();
        m_reader->read(length, m_samples);
    }
    const float* stereo = m_samples.data() + (m_reader ? 0 : 2 * m_encodedSamples);
    ffmpeg::Picture frame(ffmpeg::allocated(av_frame_alloc()));
    frame->format = m_codec->sample_fmt;
    frame->nb_samples = static_cast<int>(length);
    frame->pts = m_encodedSamples;
    ffmpeg::require(av_channel_layout_copy(&frame->ch_layout, &m_codec->ch_layout));
    ffmpeg::require(av_frame_get_buffer(frame.get(), 0));
    const bool isPlanar = m_codec->sample_fmt == AV_SAMPLE_FMT_FLTP;
    for (int channel = 0; channel < m_channels; ++channel) {
        auto* plane = reinterpret_cast<float*>(frame->extended_data[isPlanar ? channel : 0]);
        for (std::int64_t index = 0; index < length; ++index) {
            const float sample = stereo[2 * index + channel];
            // A model that has diverged makes samples that no encoder takes.
            plane[isPlanar ? index : index * m_channels + channel] =
                std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
        }
    }
    m_encodedSamples += length;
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
