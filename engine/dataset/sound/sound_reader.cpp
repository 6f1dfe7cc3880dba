#include "dataset/sound/sound_reader.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

// Formats that hold their own sound, as for clips.
constexpr const char* kSoundFormats =
    "wav,w64,flac,mp3,mov,ogg,aac,aiff,caf,asf,matroska,amr,ape,wv,nistsphere,avi,flv,mpeg,mpegts";
/// Tags at a file's ends pass for bad frames. Where sound is lost, the length falls short of the header's.
constexpr SoundDecoder::Rules kRecordingRules{
    .damaged = "recording_damaged", .unsupported = "recording_unsupported", .mostFaults = 8, .endsAtBadPacket = true};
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
    : m_decoder(std::move(file), kRecordingRules) {
    if (isCutOffWav(m_decoder.input()) || !m_decoder.open(kSoundFormats)) m_decoder.failAsDamaged();
    m_hasFrame = m_decoder.hasTrack() && m_decoder.decodeFrame();
    if (!m_hasFrame) throw InputError("recording_no_sound", {{"path", m_decoder.file().string()}});
    m_rate = m_decoder.frameFormat().rate;
    setRange(startSeconds, seconds);
    seekNear(m_start);
}

void SoundReader::setRange(double startSeconds, double seconds) {
    m_start = samplesIn(startSeconds, m_rate);
    m_end = seconds > 0 ? std::optional(samplesIn(std::max(startSeconds, 0.0) + seconds, m_rate)) : std::nullopt;
}

bool SoundReader::moveTo(const fs::path& file, double startSeconds, double seconds) {
    if (file != m_decoder.file() || !m_resampler) return false;
    const std::int64_t frameStart = m_position - std::ssize(m_converted) / channels();
    if (samplesIn(startSeconds, m_rate) < frameStart) return false;
    setRange(startSeconds, seconds);
    m_position = frameStart;
    m_rereads = true;
    return true;
}

bool SoundReader::canSeek() const {
    // These stamp each frame to the sample. The others are decoded from the start.
    return std::ranges::any_of(std::array{"wav", "flac", "mp3", "mov", "ogg"},
                               [this](const char* name) { return m_decoder.isFormat(name); });
}

Sound SoundReader::readAll() {
    Sound sound{.rate = m_rate};
    for (auto piece = next(); !piece.empty(); piece = next()) {
        if (std::ssize(sound.samples) > kMostSoundBytes / std::int64_t{sizeof(float)}) {
            throw InputError("recording_too_large", {{"path", file().string()}, {"limit", kMostSoundBytes}});
        }
        sound.samples.insert(sound.samples.end(), piece.begin(), piece.end());
    }
    if (sound.samples.empty()) throw InputError("recording_no_sound", {{"path", file().string()}});
    return sound;
}

void SoundReader::seekNear(std::int64_t sample) {
    // A lossy codec needs the frames before the one that is wanted.
    const std::int64_t target = sample - m_rate;
    const std::int64_t origin = m_decoder.frame().pts;
    if (target < m_rate || origin == AV_NOPTS_VALUE || !canSeek()) return;
    const AVRational perSample{1, m_rate};
    const std::int64_t stamp = origin + av_rescale_q(target, perSample, m_decoder.track().time_base);
    // Where the file has no such place, nothing of the range is there.
    m_hasFrame = m_decoder.seek(m_decoder.track(), stamp) && m_decoder.decodeFrame();
    if (!m_hasFrame) {
        m_end = m_position;
        return;
    }
    if (m_decoder.frame().pts == AV_NOPTS_VALUE) m_decoder.failAsDamaged();
    m_position = av_rescale_q(m_decoder.frame().pts - origin, m_decoder.track().time_base, perSample);
}

void SoundReader::convertFrame() {
    const Resampler::Input input = m_decoder.frameFormat();
    if (!m_resampler || m_resampler->input() != input) m_resampler.emplace(input, m_rate);
    m_converted.clear();
    m_resampler->convert(const_cast<const std::uint8_t**>(m_decoder.frame().extended_data),
                         m_decoder.frame().nb_samples, m_converted);
}

std::span<const float> SoundReader::next() {
    m_mixed.clear();
    while (m_mixed.empty() && !(m_end && m_position >= *m_end)) {
        if (!std::exchange(m_rereads, false)) {
            if (!m_hasFrame && !m_decoder.decodeFrame()) {
                if (m_position + samplesIn(kPaddingSeconds, m_rate) < promisedSamples()) m_decoder.failAsDamaged();
                break;
            }
            m_hasFrame = false;
            convertFrame();
        }
        const std::int64_t width = channels();
        const std::int64_t count = std::ssize(m_converted) / width;
        std::int64_t last = m_end ? std::min(count, *m_end - m_position) : count;
        // AAC fills up its last frame, and FFmpeg hands that on.
        if (const std::int64_t left = promisedSamples() - m_position; left > 0 && m_decoder.isFormat("mov")) {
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
            if (!std::isfinite(sum)) m_decoder.failAsDamaged();
            mixed = std::clamp(sum / static_cast<float>(width), -1.0F, 1.0F);
        }
    }
    return m_mixed;
}

std::int64_t SoundReader::promisedSamples() const {
    // Other formats' lengths are estimates, or are measured on what is there.
    if (m_decoder.track().duration <= 0 ||
        !(m_decoder.isFormat("flac") || m_decoder.isFormat("mp3") || m_decoder.isFormat("mov")))
        return 0;
    // MP3 counts its padding, which at the lowest rates lasts longer than other codecs'.
    constexpr std::int64_t kMp3Padding = 2304;
    return av_rescale_q(m_decoder.track().duration, m_decoder.track().time_base, {1, m_rate}) -
           (m_decoder.isFormat("mp3") ? kMp3Padding : 0);
}

}  // namespace danlu
