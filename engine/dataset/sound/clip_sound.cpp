#include "dataset/sound/clip_sound.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/sound/clip_sound_reader.h"
#include "dataset/sound/tempo.h"

namespace danlu {
namespace {

float peakOf(const std::vector<float>& samples) {
    float peak = 0;
    for (const float sample : samples) peak = std::max(peak, std::abs(sample));
    return peak;
}

/// A speed that would put the sound's end out by less than 10 ms is left alone, as for 23.976 frames in the place
/// of 24.
bool changesTempo(const SoundCut& cut) {
    return std::abs(cut.speed - 1) * static_cast<double>(cut.length) > 0.01 * cut.rate;
}

/// Finds what is audible of the track, and its hash.
void listenTo(ClipSoundReader& reader, SoundTrack& track) {
    // Every scan pays for this, whatever its model. So the rest of a long film is taken to be audible, and its windows
    // are listened to when they are encoded.
    constexpr double kMostSecondsHeard = 120;
    // No window is so short, so no shorter pause makes one silent.
    constexpr double kShortestPause = 0.2;
    StereoSound block{.rate = reader.rate()};
    const std::int64_t length = block.rate / 50;
    const double step = static_cast<double>(length) / block.rate;
    const double seconds = track.seconds;
    std::vector<TimeRange> audible;
    std::size_t hash = 0;
    // One damaged time stamp can make a clip last for years, so gaps are not read.
    for (double start = 0; (start = reader.skipGap().value_or(seconds)) < seconds;) {
        block.samples.clear();
        reader.read(length, block.samples);
        if (block.isSilent()) continue;
        hash = XXH64(block.samples.data(), block.samples.size() * sizeof(float), hash);
        if (audible.empty() || start - audible.back().startSeconds - audible.back().seconds > kShortestPause)
            audible.push_back({start, 0});
        audible.back().seconds = (start < kMostSecondsHeard ? start + step : seconds) - audible.back().startSeconds;
        if (start >= kMostSecondsHeard) break;
    }
    track.audible = std::move(audible);
    track.contentHash = hash;
}

}  // namespace

bool StereoSound::isSilent() const {
    constexpr float kLeastAudible = 1e-4F;
    return std::ranges::none_of(samples, [](float sample) { return std::abs(sample) >= kLeastAudible; });
}

void StereoSound::swapSides() {
    for (std::size_t left = 0; left + 1 < samples.size(); left += 2) std::swap(samples[left], samples[left + 1]);
}

double readingStartOf(const SoundCut& cut) {
    return cut.startSeconds - (changesTempo(cut) ? kTempoMarginSeconds : 0);
}

StereoSound readCut(ClipSoundReader& reader, const SoundCut& cut) {
    StereoSound sound{.rate = cut.rate};
    if (changesTempo(cut)) {
        reader.read(std::llround(static_cast<double>(cut.length) * cut.speed + 2 * kTempoMarginSeconds * cut.rate),
                    sound.samples);
        sound = withTempo(sound, cut.speed, cut.length);
    } else {
        reader.read(cut.length, sound.samples);
    }
    // Channels that are added up, and lossy codecs, can pass full scale. Clipping that would be heard.
    if (const float peak = peakOf(sound.samples); peak > 1) {
        for (float& sample : sound.samples) sample /= peak;
    }
    return sound;
}

StereoSound decodeClipSound(const fs::path& file, const SoundCut& cut) {
    ClipSoundReader reader(file, cut.rate, readingStartOf(cut));
    return readCut(reader, cut);
}

std::optional<SoundTrack> probeClipSound(const fs::path& file, double seconds) {
    SoundTrack track{.seconds = seconds};
    try {
        ClipSoundReader reader(file, 0, 0);
        if (reader.storedChannels() == 0) return std::nullopt;
        track.sampleRate = reader.rate();
        track.channels = reader.storedChannels();
        listenTo(reader, track);
    } catch (const InputError& error) {
        const std::string& code = error.message().code;
        if (code != "clip_sound_damaged" && code != "clip_sound_unsupported") throw;
        track.failure = error.message();
    }
    return track;
}

}  // namespace danlu
