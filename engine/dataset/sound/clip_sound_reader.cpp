#include "dataset/sound/clip_sound_reader.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

/// Containers round their stamps, so a frame that is nearer than this to where it is due follows on without a seam.
constexpr double kMostDriftSeconds = 0.01;
constexpr double kKeptSeconds = 0.5;
/// Stands in for the rate of a track that holds nothing.
constexpr int kUsualRate = 48'000;

/// A recorded broadcast begins and ends in the middle of a frame. Each lost frame leaves a gap of its own length.
constexpr SoundDecoder::Rules kClipSoundRules{
    .damaged = "clip_sound_damaged", .unsupported = "clip_sound_unsupported", .mostFaults = 4};

}  // namespace

ClipSoundReader::ClipSoundReader(fs::path file, int rate, double startSeconds)
    : m_decoder(std::move(file), kClipSoundRules), m_rate(rate) {
    m_hasFrame = m_decoder.open(kClipFormats) && hasTrack() && m_decoder.decodeFrame();
    if (m_hasFrame) {
        m_storedChannels = m_decoder.frameFormat().channels;
        if (m_rate == 0) m_rate = m_decoder.frameFormat().rate;
        m_origin = firstPicture(*PictureSource::open(m_decoder.file()), m_decoder.file()).seconds;
        seekNear(startSeconds);
    } else if (m_decoder.hasFaults()) {
        m_decoder.failAsDamaged();
    }
    if (m_rate == 0) m_rate = kUsualRate;
    m_keptFrom = m_position = std::llround(startSeconds * m_rate);
}

bool ClipSoundReader::canSeek() const {
    return !hasTrack() || m_decoder.isFormat("mov") || m_decoder.isFormat("matroska");
}

void ClipSoundReader::seekNear(double seconds) {
    // A lossy codec needs the frames before the one that is wanted.
    constexpr double kLeadSeconds = 1;
    if (seconds < 2 * kLeadSeconds || !canSeek()) return;
    // Matroska indexes only the pictures.
    const std::span streams = m_decoder.streams();
    const auto pictures = std::ranges::find_if(streams, [](const AVStream* stream) {
        return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
               (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    });
    if (pictures == streams.end()) return;
    const auto stamp = static_cast<std::int64_t>((m_origin + seconds - kLeadSeconds) / av_q2d((*pictures)->time_base));
    if (m_decoder.seek(**pictures, stamp)) m_hasFrame = m_decoder.decodeFrame();
}

bool ClipSoundReader::moveTo(const fs::path& file, int rate, double startSeconds) {
    const std::int64_t position = std::llround(startSeconds * m_rate);
    if (file != m_decoder.file() || rate != m_rate || position < m_keptFrom) return false;
    m_position = position;
    return true;
}

void ClipSoundReader::takeFrame() {
    constexpr double kLongestSeconds = 1e9;
    const AVFrame& frame = m_decoder.frame();
    const Resampler::Input input = m_decoder.frameFormat();
    const std::int64_t stamp = frame.pts;
    const double seconds = stamp == AV_NOPTS_VALUE
                               ? m_dueSeconds
                               : static_cast<double>(stamp) * av_q2d(m_decoder.track().time_base) - m_origin;
    if (!(std::abs(seconds) < kLongestSeconds)) m_decoder.failAsDamaged();
    if (!m_resampler || m_resampler->input() != input || std::abs(seconds - m_dueSeconds) > kMostDriftSeconds) {
        if (m_resampler) convert(nullptr);
        m_resampler.emplace(input, m_rate);
        m_downmix.emplace(frame.ch_layout);
        m_dueSeconds = seconds;
        m_runPosition = std::llround(seconds * m_rate);
    }
    convert(&frame);
    m_dueSeconds += static_cast<double>(frame.nb_samples) / input.rate;
    m_hasFrame = m_decoder.decodeFrame();
    if (!m_hasFrame) convert(nullptr);
}

void ClipSoundReader::convert(const AVFrame* frame) {
    std::vector<float> stored;
    m_resampler->convert(frame != nullptr ? const_cast<const std::uint8_t**>(frame->extended_data) : nullptr,
                         frame != nullptr ? frame->nb_samples : 0, stored);
    const std::size_t length = stored.size() / m_resampler->input().channels;
    const std::int64_t start = std::exchange(m_runPosition, m_runPosition + static_cast<std::int64_t>(length));
    if (length == 0 || m_runPosition <= m_keptFrom) return;
    m_pieces.push_back({start, m_downmix->toStereo(std::move(stored))});
}

void ClipSoundReader::read(std::int64_t length, std::vector<float>& samples) {
    const std::int64_t end = m_position + length;
    m_keptFrom = std::max(m_keptFrom, m_position - static_cast<std::int64_t>(kKeptSeconds * m_rate));
    while (!m_pieces.empty() && m_pieces.front().end() <= m_keptFrom) m_pieces.pop_front();
    while (m_hasFrame && (m_pieces.empty() || m_pieces.back().end() < end)) takeFrame();

    const std::size_t before = samples.size();
    samples.resize(before + 2 * static_cast<std::size_t>(length));
    for (const Piece& piece : m_pieces) {
        const std::int64_t first = std::max(piece.start, m_position);
        const std::int64_t last = std::min(piece.end(), end);
        if (first >= last) continue;
        std::copy_n(piece.samples.data() + 2 * (first - piece.start), 2 * (last - first),
                    samples.data() + before + 2 * (first - m_position));
    }
    // One sample that is not finite spoils the sum.
    double sum = 0;
    for (const float *sample = samples.data() + before, *last = sample + 2 * length; sample < last; ++sample)
        sum += *sample;
    if (!std::isfinite(sum)) m_decoder.failAsDamaged();
    m_position = end;
}

std::optional<double> ClipSoundReader::skipGap() {
    while (m_hasFrame && (m_pieces.empty() || m_pieces.back().end() <= m_position)) takeFrame();
    const auto next = std::ranges::find_if(m_pieces, [&](const Piece& piece) { return piece.end() > m_position; });
    if (next == m_pieces.end()) return std::nullopt;
    m_position = std::max(m_position, next->start);
    return static_cast<double>(m_position) / m_rate;
}

}  // namespace danlu
