#pragma once

extern "C" {
#include <libswresample/swresample.h>
}

#include <vector>

#include "dataset/media/ffmpeg.h"

namespace danlu {

/// Turns samples of any type and rate into interleaved floats. It never mixes channels.
class Resampler {
public:
    struct Input {
        int type = AV_SAMPLE_FMT_FLT;
        int rate = 0;
        int channels = 1;

        bool operator==(const Input&) const = default;
    };

    /// Throws std::runtime_error if FFmpeg cannot convert such samples.
    Resampler(const Input& input, int rate);

    [[nodiscard]] const Input& input() const { return m_input; }
    /// Adds to `samples`. Null `planes` mark the end, and give what the filter still holds.
    void convert(const std::uint8_t** planes, int count, std::vector<float>& samples);

private:
    Input m_input;
    std::unique_ptr<SwrContext, ffmpeg::Releaser<swr_free>> m_context;
};

}  // namespace danlu
