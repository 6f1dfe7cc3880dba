#pragma once

#include <optional>
#include <span>

#include "dataset/sound/sound.h"
#include "dataset/sound/sound_decoder.h"

namespace danlu {

/// Decodes a range of a recording piece by piece, so that hours of it need no memory. Failures throw InputError.
class SoundReader {
public:
    /// `seconds` of 0 reads to the end.
    explicit SoundReader(fs::path file, double startSeconds = 0, double seconds = 0);

    /// The next samples, with the channels averaged and within [-1, 1]. Empty at the end.
    std::span<const float> next();
    /// The same samples with their channels interleaved, as they were decoded.
    [[nodiscard]] std::span<const float> interleaved() const { return m_piece; }

    /// All that is left of the range. Throws if that is nothing.
    Sound readAll();

    /// Goes on to a later range of the same file, or returns false.
    bool moveTo(const fs::path& file, double startSeconds, double seconds);
    [[nodiscard]] bool canSeek() const;

    [[nodiscard]] const fs::path& file() const { return m_decoder.file(); }
    [[nodiscard]] int rate() const { return m_rate; }
    /// Of the last piece. Files that were joined may change it midway.
    [[nodiscard]] int channels() const { return m_resampler->input().channels; }

private:
    void setRange(double startSeconds, double seconds);
    void seekNear(std::int64_t sample);
    void convertFrame();
    [[nodiscard]] std::int64_t promisedSamples() const;

    SoundDecoder m_decoder;
    /// The decoder's frame has not been converted yet.
    bool m_hasFrame = false;
    int m_rate = 0;
    std::optional<Resampler> m_resampler;
    /// In samples of one channel: where the decoder's frame starts, and the range that is wanted.
    std::int64_t m_position = 0;
    std::int64_t m_start = 0;
    std::optional<std::int64_t> m_end;
    std::vector<float> m_converted;
    /// The next range starts within the frame that m_converted still holds.
    bool m_rereads = false;
    std::span<const float> m_piece;
    std::vector<float> m_mixed;
};

}  // namespace danlu
