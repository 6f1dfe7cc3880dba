#pragma once

#include <functional>

#include "dataset/sound/sound_reader.h"

namespace danlu {

/// Encodes a stretch of a file's sound as AAC, piece by piece, for a video that is being written. Stereo stays stereo,
/// and anything else becomes mono.
class Soundtrack {
public:
    /// Throws InputError if the file has no sound that can be decoded.
    Soundtrack(const fs::path& file, double startSeconds, double seconds);

    /// Before the muxer's header is written.
    void addTo(AVFormatContext& muxer);
    /// Hands over the packets up to this time of the stretch. Without a time, it hands over all that are left.
    void encodeUntil(std::optional<double> seconds, const std::function<void(AVPacket* packet)>& write);

private:
    void readMore();
    ffmpeg::Picture takeFrame();

    SoundReader m_reader;
    int m_channels = 1;
    std::optional<Resampler> m_resampler;
    /// Interleaved, and at the encoder's rate.
    std::vector<float> m_waiting;
    bool m_hasEnded = false;
    std::int64_t m_encodedSamples = 0;
    ffmpeg::Codec m_codec;
    AVStream* m_stream = nullptr;
};

}  // namespace danlu
