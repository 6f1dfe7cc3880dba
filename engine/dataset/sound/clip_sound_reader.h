#pragma once

#include <deque>

#include "dataset/sound/clip_sound.h"
#include "dataset/sound/downmix.h"
#include "dataset/sound/sound_decoder.h"

namespace danlu {

/// Decodes a clip's sound piece by piece, as stereo. It goes by the time stamps, so a track that starts late, has gaps
/// or drifts stays with the pictures. Failures throw InputError.
class ClipSoundReader {
public:
    /// A `rate` of 0 keeps the file's own. `startSeconds` may be negative.
    ClipSoundReader(fs::path file, int rate, double startSeconds);

    /// Adds `length` samples of each channel, with silence wherever the file has none.
    void read(std::int64_t length, std::vector<float>& samples);
    /// Passes over what the file has no sound for, and gives the time that it is then at. Empty at the track's end.
    std::optional<double> skipGap();
    /// Goes on to a later time of the same file, or returns false.
    bool moveTo(const fs::path& file, int rate, double startSeconds);
    [[nodiscard]] bool canSeek() const;

    [[nodiscard]] bool hasTrack() const { return m_decoder.hasTrack(); }
    [[nodiscard]] int rate() const { return m_rate; }
    /// Of the track's start; 0 if it holds nothing.
    [[nodiscard]] int storedChannels() const { return m_storedChannels; }

private:
    struct Piece {
        std::int64_t start = 0;
        std::vector<float> samples;

        [[nodiscard]] std::int64_t end() const { return start + std::ssize(samples) / 2; }
    };

    void seekNear(double seconds);
    void takeFrame();
    /// Null ends the run.
    void convert(const AVFrame* frame);

    SoundDecoder m_decoder;
    int m_rate;
    bool m_hasFrame = false;
    int m_storedChannels = 0;
    /// The time stamp of the first picture.
    double m_origin = 0;

    // A run is a series of frames of one format, each of which follows on from the one before.
    std::optional<Resampler> m_resampler;
    std::optional<Downmix> m_downmix;
    /// Where the next frame is due, and where the resampler's next sample belongs.
    double m_dueSeconds = 0;
    std::int64_t m_runPosition = 0;

    /// They reach a little way back, so that windows that touch can share a reader.
    std::deque<Piece> m_pieces;
    std::int64_t m_position = 0;
    std::int64_t m_keptFrom = 0;
};

/// Where a reader has to start for this cut.
double readingStartOf(const SoundCut& cut);
/// decodeClipSound, from a reader that is there and has the cut's rate.
StereoSound readCut(ClipSoundReader& reader, const SoundCut& cut);

}  // namespace danlu
