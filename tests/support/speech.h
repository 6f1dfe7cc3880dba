#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "dataset/sound/sound.h"

namespace danlu::test {

/// Builds a stand-in for speech: a hum that swells four times a second, over faint noise.
class Speech {
public:
    explicit Speech(int rate = 16'000, double pitch = 140) : m_sound{.rate = rate}, m_pitch(pitch) {}

    /// A `peak` over 1 clips.
    Speech& say(double seconds, double peak = 0.5) {
        const auto count = std::lround(seconds * m_sound.rate);
        for (int index = 0; index < count; ++index) {
            const double angle = 2 * std::numbers::pi * index / m_sound.rate;
            const double hum = (2 * std::sin(m_pitch * angle) + std::sin(3 * m_pitch * angle)) / 2.2;
            m_noise = m_noise * 1'664'525 + 1'013'904'223;
            const double sample =
                peak * (0.7 - 0.3 * std::cos(4 * angle)) * hum + (m_noise / 4294967296.0 - 0.5) * 1e-3;
            m_sound.samples.push_back(static_cast<float>(std::clamp(sample, -1.0, 1.0)));
        }
        return *this;
    }
    Speech& pause(double seconds) { return say(seconds, 0); }

    [[nodiscard]] double seconds() const { return m_sound.seconds(); }

    /// Makes the folders above it too.
    fs::path write(const fs::path& file) const {  // NOLINT(modernize-use-nodiscard)
        makeFolder(file.parent_path());
        writeWav(file, m_sound);
        return file;
    }

private:
    Sound m_sound;
    double m_pitch;
    std::uint32_t m_noise = 1;
};

}  // namespace danlu::test
