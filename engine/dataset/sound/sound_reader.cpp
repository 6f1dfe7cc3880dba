#include "dataset/sound/sound_reader.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

// Formats that hold their own sound, as for clips.
constexpr const char* kSoundFormats =
    "wav,w64,flac,mp3,mov,ogg,aac,aiff,caf,asf,matroska,amr,ape,wv,nistsphere,avi,flv,mpeg,mpegts";
/// Encoders pad a recording's ends by less than this.
constexpr double kPaddingSeconds = 0.15;

/// FFmpeg reads a WAV file for as long as it lasts, whatever its header says.
bool isCutOffWav(MediaFile& file) {
    const std::string head = file.peek(0, 12);
    if (!head.starts_with("RIFF") || !head.ends_with("WAVE")) return false;
    // Programs that write into a pipe put a huge size there, and some count the header twice.
    constexpr std::int64_t kUnknownSize = 0x7FFF0000;
    constexpr std::int64_t kSlackBytes = 256;
    const std::int64_t promised = AV_RL32(&head[4]);
    return promised < kUnknownSize && promised > file.size() + kSlackBytes;
}

std::int64_t samplesIn(double seconds, int rate) {
    return seconds > 0 ? std::llround(std::min(seconds, 1e9) * rate) : 0;
}

}  // namespace

SoundReader::SoundReader(fs::path file, double startSeconds, double seconds)
    : m_file(std::move(file)), m_input(m_file), m_frame(ffmpeg::allocated(av_frame_alloc())) {
    if (isCutOffWav(m_input)) failAsDamaged();
    openStream();
    // Only a decoded frame tells the true rate: HE-AAC's header gives half of it.
    if (!decodeFrame()) throw InputError("recording_no_sound", {{"path", m_file.string()}});
    m_rate = m_frame->sample_rate;
    setRange(startSeconds, seconds);
    seekNear(m_start);
}

void SoundReader::setRange(double startSeconds, double seconds) {
    m_start = samplesIn(startSeconds, m_rate);
    m_end = seconds > 0 ? std::optional(samplesIn(std::max(startSeconds, 0.0) + seconds, m_rate)) : std::nullopt;
}

bool SoundReader::moveTo(const fs::path& file, double startSeconds, double seconds) {
    if (file != m_file || !m_resampler) return false;
    const std::int64_t frameStart = m_position - std::ssize(m_converted) / channels();
    if (samplesIn(startSeconds, m_rate) < frameStart) return false;
    setRange(startSeconds, seconds);
    m_position = frameStart;
    m_rereads = true;
    return true;
}

bool SoundReader::canSeek() const {
    // These stamp each frame to the sample. The others are decoded from the start.
    return isFormat("wav") || isFormat("flac") || isFormat("mp3") || isFormat("mov") || isFormat("ogg");
}

Sound SoundReader::readAll() {
    Sound sound{.rate = m_rate};
    for (auto piece = next(); !piece.empty(); piece = next()) {
        if (std::ssize(sound.samples) > kMostSoundBytes / std::int64_t{sizeof(float)}) {
            throw InputError("recording_too_large", {{"path", m_file.string()}, {"limit", kMostSoundBytes}});
        }
        sound.samples.insert(sound.samples.end(), piece.begin(), piece.end());
    }
    if (sound.samples.empty()) throw InputError("recording_no_sound", {{"path", m_file.string()}});
    return sound;
}

void SoundReader::openStream() {
    m_format = m_input.open(kSoundFormats);
    if (m_format == nullptr) failAsDamaged();
    const std::span streams(m_format->streams, m_format->nb_streams);
    const auto sound = std::ranges::find(streams, AVMEDIA_TYPE_AUDIO,
                                         [](const AVStream* stream) { return stream->codecpar->codec_type; });
    if (sound == streams.end()) throw InputError("recording_no_sound", {{"path", m_file.string()}});
    m_stream = *sound;
    for (AVStream* other : streams) other->discard = other == m_stream ? AVDISCARD_DEFAULT : AVDISCARD_ALL;

    const AVCodecID id = m_stream->codecpar->codec_id;
    const AVCodec* codec = avcodec_find_decoder(id);
    if (codec == nullptr) {
        throw InputError("recording_unsupported", {{"path", m_file.string()}, {"kind", avcodec_get_name(id)}});
    }
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    ffmpeg::require(avcodec_parameters_to_context(m_codec.get(), m_stream->codecpar));
    m_codec->pkt_timebase = m_stream->time_base;
    if (avcodec_open2(m_codec.get(), codec, nullptr) < 0) failAsDamaged();
}

void SoundReader::seekNear(std::int64_t sample) {
    // A lossy codec needs the frames before the one that is wanted.
    const std::int64_t target = sample - m_rate;
    const std::int64_t origin = m_frame->pts;
    if (target < m_rate || origin == AV_NOPTS_VALUE || !canSeek()) return;
    const AVRational perSample{1, m_rate};
    const std::int64_t stamp = origin + av_rescale_q(target, perSample, m_stream->time_base);
    // Where the file has no such place, nothing of the range is there.
    m_hasFrame = av_seek_frame(m_format, m_stream->index, stamp, AVSEEK_FLAG_BACKWARD) >= 0;
    avcodec_flush_buffers(m_codec.get());
    if (!m_hasFrame || !decodeFrame()) {
        m_end = m_position;
        return;
    }
    if (m_frame->pts == AV_NOPTS_VALUE) failAsDamaged();
    m_position = av_rescale_q(m_frame->pts - origin, m_stream->time_base, perSample);
}

bool SoundReader::decodeFrame() {
    while (true) {
        const int status = avcodec_receive_frame(m_codec.get(), m_frame.get());
        m_hasFrame = status >= 0;
        if (status == AVERROR_EOF) return false;
        if (m_hasFrame) break;
        status == AVERROR(EAGAIN) ? feed() : tolerateFault();
    }
    const int channels = m_frame->ch_layout.nb_channels;
    if (m_frame->sample_rate < kLeastSampleRate || m_frame->sample_rate > kMostSampleRate || channels < 1 ||
        channels > kMostChannels) {
        failAsDamaged();
    }
    return true;
}

void SoundReader::feed() {
    const ffmpeg::Packet packet(ffmpeg::allocated(av_packet_alloc()));
    const int status = av_read_frame(m_format, packet.get());
    if (status < 0 && status != AVERROR_EOF) tolerateFault();
    if (status >= 0 && (packet->stream_index != m_stream->index || packet->size == 0)) return;
    if (avcodec_send_packet(m_codec.get(), status < 0 ? nullptr : packet.get()) < 0) tolerateFault();
}

void SoundReader::tolerateFault() {
    // Tags at a file's ends pass for bad frames. Where sound is lost, the length falls short of the header's.
    constexpr int kMostFaults = 8;
    if (++m_faults > kMostFaults) failAsDamaged();
}

void SoundReader::convertFrame() {
    const Resampler::Input input{m_frame->format, m_frame->sample_rate, m_frame->ch_layout.nb_channels};
    if (!m_resampler || m_resampler->input() != input) m_resampler.emplace(input, m_rate);
    m_converted.clear();
    m_resampler->convert(const_cast<const std::uint8_t**>(m_frame->extended_data), m_frame->nb_samples, m_converted);
}

std::span<const float> SoundReader::next() {
    m_mixed.clear();
    while (m_mixed.empty() && !(m_end && m_position >= *m_end)) {
        if (!std::exchange(m_rereads, false)) {
            if (!m_hasFrame && !decodeFrame()) {
                if (m_position + samplesIn(kPaddingSeconds, m_rate) < promisedSamples()) failAsDamaged();
                break;
            }
            m_hasFrame = false;
            convertFrame();
        }
        const std::int64_t width = channels();
        const std::int64_t count = std::ssize(m_converted) / width;
        std::int64_t last = m_end ? std::min(count, *m_end - m_position) : count;
        // AAC fills up its last frame, and FFmpeg hands that on.
        if (const std::int64_t left = promisedSamples() - m_position; left > 0 && isFormat("mov")) {
            last = std::min(last, left);
        }
        const std::int64_t first = std::clamp<std::int64_t>(m_start - m_position, 0, last);
        m_position += count;
        m_piece = std::span(m_converted).subspan(first * width, (last - first) * width);
        m_mixed.resize(last - first);
        const float* sample = m_piece.data();
        for (float& mixed : m_mixed) {
            float sum = 0;
            for (const float* end = sample + width; sample < end; ++sample) sum += *sample;
            if (!std::isfinite(sum)) failAsDamaged();
            mixed = std::clamp(sum / static_cast<float>(width), -1.0F, 1.0F);
        }
    }
    return m_mixed;
}

std::int64_t SoundReader::promisedSamples() const {
    // Other formats' lengths are estimates, or are measured on what is there.
    if (m_stream->duration <= 0 || !(isFormat("flac") || isFormat("mp3") || isFormat("mov"))) return 0;
    // MP3 counts its padding, which at the lowest rates lasts longer than other codecs'.
    constexpr std::int64_t kMp3Padding = 2304;
    return av_rescale_q(m_stream->duration, m_stream->time_base, {1, m_rate}) - (isFormat("mp3") ? kMp3Padding : 0);
}

bool SoundReader::isFormat(std::string_view name) const {
    return std::string_view(m_format->iformat->name).starts_with(name);
}

void SoundReader::failAsDamaged() const {
    throw InputError("recording_damaged", {{"path", m_file.string()}});
}

}  // namespace danlu
