#include "dataset/sound/sound_picture.h"

extern "C" {
#include <libavutil/tx.h>
}

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "dataset/sound/clip_sound_reader.h"
#include "dataset/sound/sound_reader.h"

namespace danlu {
namespace {

/// The spectrum of the last few hundredths of a second.
class Analyser {
public:
    explicit Analyser(int rate)
        : m_size(std::bit_ceil(static_cast<unsigned>(rate) / 40)),
          m_recent(m_size),
          m_window(m_size),
          m_input(ffmpeg::allocated(static_cast<AVComplexFloat*>(av_calloc(m_size, sizeof(AVComplexFloat))))),
          m_output(ffmpeg::allocated(static_cast<AVComplexFloat*>(av_calloc(m_size, sizeof(AVComplexFloat))))) {
        AVTXContext* context = nullptr;
        const float scale = 1;
        ffmpeg::require(av_tx_init(&context, &m_transform, AV_TX_FLOAT_FFT, 0, static_cast<int>(m_size), &scale, 0));
        m_context.reset(context);
        const auto size = static_cast<double>(m_size);
        // Hann's, scaled so that a full-scale tone comes out as 1.
        for (std::size_t index = 0; index < m_size; ++index) {
            m_window[index] = static_cast<float>(2 * (1 - std::cos(2 * std::numbers::pi * index / size)) / size);
        }
        for (int edge = 0; edge <= SoundPicture::kBands; ++edge) {
            const double share = static_cast<double>(edge) / SoundPicture::kBands;
            const double hertz = 700 * (std::pow(1 + SoundPicture::kTopHertz / 700, share) - 1);
            m_edges.push_back(std::lround(hertz * size / rate));
        }
    }

    void add(float sample) { m_recent[m_count++ & (m_size - 1)] = sample; }

    std::vector<std::uint8_t> bands() {
        for (std::size_t index = 0; index < m_size; ++index) {
            m_input.get()[index] = {m_recent[(m_count + index) & (m_size - 1)] * m_window[index], 0};
        }
        m_transform(m_context.get(), m_output.get(), m_input.get(), sizeof(AVComplexFloat));
        std::vector<std::uint8_t> levels(SoundPicture::kBands);
        for (std::size_t band = 0; band < levels.size(); ++band) {
            float power = 1e-12F;
            const std::size_t end = std::min(std::max(m_edges[band + 1], m_edges[band] + 1), m_size / 2);
            for (std::size_t bin = m_edges[band]; bin < end; ++bin) {
                const auto [real, imaginary] = m_output.get()[bin];
                power = std::max(power, real * real + imaginary * imaginary);
            }
            levels[band] = static_cast<std::uint8_t>(std::clamp((10 * std::log10(power) + 90) / 80, 0.0F, 1.0F) * 255);
        }
        return levels;
    }

private:
    /// FFmpeg's transform needs its own alignment.
    struct Freer {
        void operator()(AVComplexFloat* memory) const { av_free(memory); }
    };
    using Buffer = std::unique_ptr<AVComplexFloat, Freer>;

    std::size_t m_size;
    std::size_t m_count = 0;
    std::vector<float> m_recent;
    std::vector<float> m_window;
    std::vector<std::size_t> m_edges;
    Buffer m_input;
    Buffer m_output;
    std::unique_ptr<AVTXContext, ffmpeg::Releaser<av_tx_uninit>> m_context;
    av_tx_fn m_transform = nullptr;
};

void halve(std::vector<SoundPicture::Column>& columns) {
    for (std::size_t index = 0; index < columns.size() / 2; ++index) {
        SoundPicture::Column merged = std::move(columns[2 * index + 1]);
        merged.lowest = std::min(merged.lowest, columns[2 * index].lowest);
        merged.highest = std::max(merged.highest, columns[2 * index].highest);
        columns[index] = std::move(merged);
    }
    columns.resize(columns.size() / 2);
}

/// Reads a range of a clip as SoundReader does one of a recording. Of left and right, the louder shows.
class LouderSideReader {
public:
    explicit LouderSideReader(const SoundRange& range)
        : m_reader(range.file, 0, range.startSeconds), m_left(std::llround(range.seconds * m_reader.rate())) {}

    [[nodiscard]] int rate() const { return m_reader.rate(); }

    std::span<const float> next() {
        const std::int64_t length = std::min<std::int64_t>(m_left, rate() / 4);
        m_left -= length;
        m_samples.clear();
        m_reader.read(length, m_samples);
        float* sample = m_samples.data();
        for (std::int64_t index = 0; index < length; ++index) {
            const float left = sample[2 * index];
            const float right = sample[2 * index + 1];
            sample[index] = left * left >= right * right ? left : right;
        }
        return std::span(m_samples).first(length);
    }

private:
    ClipSoundReader m_reader;
    std::int64_t m_left;
    std::vector<float> m_samples;
};

template <class Reader>
SoundPicture pictureFrom(Reader reader, bool withSpectrum, const std::function<bool()>& isCancelled) {
    constexpr std::size_t kMostColumns = 4096;
    std::optional<Analyser> analyser;
    if (withSpectrum) analyser.emplace(reader.rate());
    SoundPicture picture;
    SoundPicture::Column column;
    std::int64_t count = 0;
    // The length is not known beforehand, so columns start narrow and double whenever they are too many.
    std::int64_t width = reader.rate() / 250;
    std::int64_t left = width;
    for (auto piece = reader.next(); !piece.empty(); piece = reader.next()) {
        if (isCancelled && isCancelled()) return {};
        count += std::ssize(piece);
        for (const float sample : piece) {
            column.lowest = std::min(column.lowest, sample);
            column.highest = std::max(column.highest, sample);
            if (analyser) analyser->add(sample);
            if (--left > 0) continue;
            if (analyser) column.bands = analyser->bands();
            picture.columns.push_back(std::exchange(column, {}));
            if (picture.columns.size() == kMostColumns) {
                halve(picture.columns);
                width *= 2;
            }
            left = width;
        }
    }
    picture.seconds = static_cast<double>(count) / reader.rate();
    return picture;
}

}  // namespace

SoundPicture pictureOf(const SoundRange& range, bool withSpectrum, const std::function<bool()>& isCancelled) {
    if (range.isOfClip) return pictureFrom(LouderSideReader(range), withSpectrum, isCancelled);
    return pictureFrom(SoundReader(range.file, range.startSeconds, range.seconds), withSpectrum, isCancelled);
}

}  // namespace danlu
