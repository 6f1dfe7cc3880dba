#include "dataset/sound/clip_sound_reader.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "base/error.h"
#include "dataset/limits.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

/// Containers round their stamps, so a frame that is nearer than this to where it is due follows on without a seam.
constexpr double kMostDriftSeconds = 0.01;
constexpr double kKeptSeconds = 0.5;
/// Stands in for the rate of a track that holds nothing.
constexpr int kUsualRate = 48'000;

/// As ITU-R BS.775 folds surround sound down: the centre and the surrounds 3 decibels lower, and no subwoofer.
std::array<float, 2> shareOf(AVChannel channel) {
    constexpr float kLower = std::numbers::sqrt2_v<float> / 2;
    switch (channel) {
        case AV_CHAN_FRONT_LEFT:
        case AV_CHAN_FRONT_LEFT_OF_CENTER:
        case AV_CHAN_STEREO_LEFT:
            return {1, 0};
        case AV_CHAN_FRONT_RIGHT:
        case AV_CHAN_FRONT_RIGHT_OF_CENTER:
        case AV_CHAN_STEREO_RIGHT:
            return {0, 1};
        case AV_CHAN_FRONT_CENTER:
            return {kLower, kLower};
        case AV_CHAN_BACK_LEFT:
        case AV_CHAN_SIDE_LEFT:
        case AV_CHAN_WIDE_LEFT:
        case AV_CHAN_TOP_FRONT_LEFT:
        case AV_CHAN_TOP_BACK_LEFT:
            return {kLower, 0};
        case AV_CHAN_BACK_RIGHT:
        case AV_CHAN_SIDE_RIGHT:
        case AV_CHAN_WIDE_RIGHT:
        case AV_CHAN_TOP_FRONT_RIGHT:
        case AV_CHAN_TOP_BACK_RIGHT:
            return {0, kLower};
        case AV_CHAN_LOW_FREQUENCY:
        case AV_CHAN_LOW_FREQUENCY_2:
            return {0, 0};
        default:
            return {0.5F, 0.5F};
    }
}

std::vector<std::array<float, 2>> sharesOf(const AVChannelLayout& stored) {
    if (stored.nb_channels == 1) return {{1, 1}};
    if (stored.nb_channels == 2) return {{1, 0}, {0, 1}};
    AVChannelLayout usual{};
    av_channel_layout_default(&usual, stored.nb_channels);
    const AVChannelLayout& layout = stored.order == AV_CHANNEL_ORDER_UNSPEC ? usual : stored;
    std::vector<std::array<float, 2>> shares(stored.nb_channels);
    for (unsigned index = 0; index < shares.size(); ++index)
        shares[index] = shareOf(av_channel_layout_channel_from_index(&layout, index));
    return shares;
}

}  // namespace

ClipSoundReader::ClipSoundReader(fs::path file, int rate, double startSeconds)
    : m_file(std::move(file)), m_input(m_file), m_rate(rate), m_frame(ffmpeg::allocated(av_frame_alloc())) {
    openTrack();
    if (hasTrack() && decodeFrame()) {
        m_storedChannels = m_frame->ch_layout.nb_channels;
        // Only a decoded frame tells the true rate: HE-AAC's header gives half of it.
        if (m_rate == 0) m_rate = m_frame->sample_rate;
        m_origin = firstPicture(*PictureSource::open(m_file), m_file).seconds;
        seekNear(startSeconds);
    } else if (m_faults > 0) {
        failAsDamaged();
    }
    if (m_rate == 0) m_rate = kUsualRate;
    m_keptFrom = m_position = std::llround(startSeconds * m_rate);
}

void ClipSoundReader::openTrack() {
    m_format = m_input.open(kClipFormats);
    if (m_format == nullptr) return;
    // The other formats list their streams in a header.
    const std::string_view format = m_format->iformat->name;
    if ((format.starts_with("mpeg") || format == "flv") && avformat_find_stream_info(m_format, nullptr) < 0)
        failAsDamaged();
    const std::span streams(m_format->streams, m_format->nb_streams);
    if (streams.empty()) return;
    // A phone may store spatial sound that no decoder knows beside the usual kind, and a film several languages.
    AVStream* best = std::ranges::max(streams, {}, [](const AVStream* stream) {
        return std::tuple(stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO,
                          avcodec_find_decoder(stream->codecpar->codec_id) != nullptr,
                          (stream->disposition & AV_DISPOSITION_DEFAULT) != 0);
    });
    if (best->codecpar->codec_type != AVMEDIA_TYPE_AUDIO) return;
    m_stream = best;
    for (AVStream* other : streams) other->discard = other == m_stream ? AVDISCARD_DEFAULT : AVDISCARD_ALL;

    const AVCodecID id = m_stream->codecpar->codec_id;
    const AVCodec* codec = avcodec_find_decoder(id);
    if (codec == nullptr)
        throw InputError("clip_sound_unsupported", {{"path", m_file.string()}, {"kind", avcodec_get_name(id)}});
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    ffmpeg::require(avcodec_parameters_to_context(m_codec.get(), m_stream->codecpar));
    m_codec->pkt_timebase = m_stream->time_base;
    if (avcodec_open2(m_codec.get(), codec, nullptr) < 0) failAsDamaged();
}

bool ClipSoundReader::canSeek() const {
    if (!hasTrack()) return true;
    const std::string_view format = m_format->iformat->name;
    return format.starts_with("mov") || format.starts_with("matroska");
}

void ClipSoundReader::seekNear(double seconds) {
    // A lossy codec needs the frames before the one that is wanted.
    constexpr double kLeadSeconds = 1;
    if (seconds < 2 * kLeadSeconds || !canSeek()) return;
    // Matroska indexes only the pictures.
    const std::span streams(m_format->streams, m_format->nb_streams);
    const auto pictures = std::ranges::find_if(streams, [](const AVStream* stream) {
        return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
               (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    });
    if (pictures == streams.end()) return;
    const auto stamp = static_cast<std::int64_t>((m_origin + seconds - kLeadSeconds) / av_q2d((*pictures)->time_base));
    if (av_seek_frame(m_format, (*pictures)->index, stamp, AVSEEK_FLAG_BACKWARD) < 0) return;
    avcodec_flush_buffers(m_codec.get());
    decodeFrame();
}

bool ClipSoundReader::moveTo(const fs::path& file, int rate, double startSeconds) {
    const std::int64_t position = std::llround(startSeconds * m_rate);
    if (file != m_file || rate != m_rate || position < m_keptFrom) return false;
    m_position = position;
    return true;
}

bool ClipSoundReader::decodeFrame() {
    const ffmpeg::Packet packet(ffmpeg::allocated(av_packet_alloc()));
    int status = 0;
    while ((status = avcodec_receive_frame(m_codec.get(), m_frame.get())) < 0) {
        if (status == AVERROR_EOF) return m_hasFrame = false;
        if (status != AVERROR(EAGAIN)) {
            tolerateFault();
            continue;
        }
        av_packet_unref(packet.get());
        status = av_read_frame(m_format, packet.get());
        if (status < 0 && status != AVERROR_EOF) failAsDamaged();
        if (status >= 0 && (packet->stream_index != m_stream->index || packet->size == 0)) continue;
        if (avcodec_send_packet(m_codec.get(), status < 0 ? nullptr : packet.get()) < 0) tolerateFault();
    }
    const int channels = m_frame->ch_layout.nb_channels;
    if (m_frame->sample_rate < kLeastSampleRate || m_frame->sample_rate > kMostSampleRate || channels < 1 ||
        channels > kMostChannels) {
        failAsDamaged();
    }
    return m_hasFrame = true;
}

void ClipSoundReader::tolerateFault() {
    // A recorded broadcast begins and ends in the middle of a frame. Each lost frame leaves a gap of its own length.
    constexpr int kMostFaults = 4;
    if (++m_faults > kMostFaults) failAsDamaged();
}

void ClipSoundReader::takeFrame() {
    constexpr double kLongestSeconds = 1e9;
    const Resampler::Input input{m_frame->format, m_frame->sample_rate, m_frame->ch_layout.nb_channels};
    const std::int64_t stamp = m_frame->pts;
    const double seconds =
        stamp == AV_NOPTS_VALUE ? m_dueSeconds : static_cast<double>(stamp) * av_q2d(m_stream->time_base) - m_origin;
    if (!(std::abs(seconds) < kLongestSeconds)) failAsDamaged();
    if (!m_resampler || m_resampler->input() != input || std::abs(seconds - m_dueSeconds) > kMostDriftSeconds) {
        if (m_resampler) convert(nullptr);
        m_resampler.emplace(input, m_rate);
        m_shares = sharesOf(m_frame->ch_layout);
        m_dueSeconds = seconds;
        m_runPosition = std::llround(seconds * m_rate);
    }
    convert(m_frame.get());
    m_dueSeconds += static_cast<double>(m_frame->nb_samples) / input.rate;
    if (!decodeFrame()) convert(nullptr);
}

void ClipSoundReader::convert(const AVFrame* frame) {
    std::vector<float> stored;
    m_resampler->convert(frame != nullptr ? const_cast<const std::uint8_t**>(frame->extended_data) : nullptr,
                         frame != nullptr ? frame->nb_samples : 0, stored);
    const std::size_t channels = m_shares.size();
    const std::size_t length = stored.size() / channels;
    const std::int64_t start = std::exchange(m_runPosition, m_runPosition + static_cast<std::int64_t>(length));
    if (length == 0 || m_runPosition <= m_keptFrom) return;
    std::vector<float> mixed(channels == 2 ? 0 : 2 * length);
    for (std::size_t channel = 0; channels != 2 && channel < channels; ++channel) {
        const auto [left, right] = m_shares[channel];
        const float* from = stored.data() + channel;
        float* to = mixed.data();
        for (std::size_t index = 0; index < length; ++index) {
            to[2 * index] += left * from[index * channels];
            to[2 * index + 1] += right * from[index * channels];
        }
    }
    m_pieces.push_back({start, std::move(channels == 2 ? stored : mixed)});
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
    if (!std::isfinite(sum)) failAsDamaged();
    m_position = end;
}

std::optional<double> ClipSoundReader::skipGap() {
    while (m_hasFrame && (m_pieces.empty() || m_pieces.back().end() <= m_position)) takeFrame();
    const auto next = std::ranges::find_if(m_pieces, [&](const Piece& piece) { return piece.end() > m_position; });
    if (next == m_pieces.end()) return std::nullopt;
    m_position = std::max(m_position, next->start);
    return static_cast<double>(m_position) / m_rate;
}

void ClipSoundReader::failAsDamaged() const {
    throw InputError("clip_sound_damaged", {{"path", m_file.string()}});
}

}  // namespace danlu
