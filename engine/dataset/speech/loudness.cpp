#include "dataset/speech/loudness.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/sound/sound_reader.h"

namespace danlu {
namespace {

constexpr float kSilenceDecibels = -60;

/// Counts samples at full scale, in each channel apart. A peak that merely touches it takes one or two.
class ClipCounter {
public:
    void add(std::span<const float> interleaved, std::size_t channels) {
        constexpr float kFullScale = 0.999F;
        constexpr int kLeastRun = 3;
        m_runs.resize(channels);
        m_all += std::ssize(interleaved);
        for (std::size_t channel = 0; channel < channels; ++channel) {
            int& run = m_runs[channel];
            for (std::size_t index = channel; index < interleaved.size(); index += channels) {
                run = std::abs(interleaved[index]) >= kFullScale ? run + 1 : 0;
                if (run >= kLeastRun) m_clipped += run == kLeastRun ? kLeastRun : 1;
            }
        }
    }

    [[nodiscard]] double share() const { return static_cast<double>(m_clipped) / static_cast<double>(m_all); }

private:
    std::vector<int> m_runs;
    std::int64_t m_clipped = 0;
    std::int64_t m_all = 0;
};

/// About the mean, since cheap sound cards add a constant.
float levelOf(double sum, double squares, std::int64_t count) {
    const auto size = static_cast<double>(count);
    const double power = squares / size - (sum / size) * (sum / size);
    return static_cast<float>(10 * std::log10(std::max(power, 1e-10)));
}

float percentile(std::vector<float> levels, double share) {
    const auto place = levels.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(levels.size() - 1));
    std::ranges::nth_element(levels, place);
    return *place;
}

}  // namespace

Loudness Loudness::of(const fs::path& file, double startSeconds, double seconds) {
    SoundReader reader(file, startSeconds, seconds);
    return of(reader);
}

Loudness Loudness::of(SoundReader& reader) {
    Loudness loudness{.rate = reader.rate()};
    ClipCounter clipping;
    std::int64_t count = 0;
    std::int64_t stepStart = 0;
    std::int64_t stepEnd = loudness.rate / kStepsPerSecond;
    double sum = 0;
    double squares = 0;
    for (auto piece = reader.next(); !piece.empty(); piece = reader.next()) {
        loudness.channels = std::max(loudness.channels, reader.channels());
        clipping.add(reader.interleaved(), reader.channels());
        for (const float sample : piece) {
            // Of the samples, so that a FLAC copy of a WAV file is known for one.
            loudness.contentHash = loudness.contentHash * 1'000'003 + static_cast<int>(sample * 32768);
            sum += sample;
            squares += sample * sample;
            if (++count < stepEnd) continue;
            loudness.levels.push_back(levelOf(sum, squares, count - stepStart));
            sum = squares = 0;
            stepStart = count;
            stepEnd = (std::ssize(loudness.levels) + 1) * loudness.rate / kStepsPerSecond;
        }
    }
    if (count == 0) throw InputError("recording_no_sound", {{"path", reader.file().string()}});
    loudness.seconds = static_cast<double>(count) / loudness.rate;
    loudness.clipped = clipping.share();
    return loudness;
}

bool Loudness::isSilent() const {
    // A click is no voice.
    constexpr int kLeastSoundingSteps = 5;
    return std::ranges::count_if(levels, [](float level) { return level > kSilenceDecibels; }) < kLeastSoundingSteps;
}

std::vector<Stretch> Loudness::pauses(int leastLength) const {
    const auto steps = static_cast<int>(levels.size());
    if (isSilent()) return {{0, steps}};
    std::vector<float> sounding = levels;
    std::erase_if(sounding, [](float level) { return level <= kSilenceDecibels; });
    const float voice = percentile(std::move(sounding), 0.95);
    const float noise = percentile(levels, 0.03);
    const float threshold = std::clamp(noise + 10, voice - 35, voice - 15);

    // A click of the lips does not end a pause.
    constexpr int kLongestClick = 2;
    std::vector<Stretch> found;
    for (int step = 0; step < steps; ++step) {
        if (levels[step] >= threshold) continue;
        const bool goesOn =
            !found.empty() && step - found.back().to <= std::min(kLongestClick, found.back().length() / 5);
        if (!goesOn) found.push_back({step, step});
        found.back().to = step + 1;
    }
    std::erase_if(found, [&](const Stretch& pause) { return pause.length() < leastLength; });
    return found;
}

}  // namespace danlu
