#pragma once

#include <functional>

#include "dataset/sound/clip_sound_reader.h"

namespace danlu {

/// Encodes sound piece by piece, for a video that is being written: as Opus for WebM, and otherwise as AAC.
class Soundtrack {
public:
    explicit Soundtrack(const StereoSound& sound);
    /// A stretch of a clip's own. Mono stays mono, and anything else becomes stereo. Throws InputError if the clip has
    /// no sound that can be decoded.
    Soundtrack(const fs::path& clip, double startSeconds, double seconds);

    /// Before the muxer's header is written.
    void addTo(AVFormatContext& muxer);
    /// Hands over the packets up to this time of the stretch. Without a time, it hands over all that are left.
    void encodeUntil(std::optional<double> seconds, const std::function<void(AVPacket* packet)>& write);

private:
    ffmpeg::Picture takeFrame();

    /// Without a reader, all of the sound is in m_samples. Both are at the encoder's rate.
    std::optional<ClipSoundReader> m_reader;
    std::vector<float> m_samples;
    int m_channels = 2;
    std::int64_t m_length = 0;
    std::int64_t m_encodedSamples = 0;
    ffmpeg::Codec m_codec;
    AVStream* m_stream = nullptr;
};

}  // namespace danlu
