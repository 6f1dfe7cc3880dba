#include "dataset/sound/sound.h"

#include <algorithm>
#include <cmath>

#include "dataset/sound/sound_rate.h"
#include "dataset/sound/sound_reader.h"

namespace danlu {
namespace {

void appendLittleEndian(std::string& bytes, std::int64_t value, int size) {
    for (int index = 0; index < size; ++index) bytes += static_cast<char>(value >> (8 * index));
}

}  // namespace

Sound decodeSound(const fs::path& file, double startSeconds, double seconds) {
    return SoundReader(file, startSeconds, seconds).readAll();
}

Sound atRate(Sound sound, int rate) {
    if (sound.rate == rate) return sound;
    Sound converted{.rate = rate};
    Resampler resampler({.rate = sound.rate}, rate);
    const auto* plane = reinterpret_cast<const std::uint8_t*>(sound.samples.data());
    resampler.convert(&plane, static_cast<int>(sound.samples.size()), converted.samples);
    resampler.convert(nullptr, 0, converted.samples);
    return converted;
}

std::int16_t asSixteenBits(float sample) {
    if (std::isnan(sample)) return 0;
    return static_cast<std::int16_t>(std::lround(std::clamp(sample * 32768.0F, -32768.0F, 32767.0F)));
}

void writeWav(const fs::path& file, const Sound& sound) {
    constexpr int kSampleBytes = 2;
    const std::int64_t dataBytes = std::ssize(sound.samples) * kSampleBytes;
    std::string bytes = "RIFF";
    appendLittleEndian(bytes, 36 + dataBytes, 4);
    bytes += "WAVEfmt ";
    appendLittleEndian(bytes, 16, 4);  // This chunk's size
    appendLittleEndian(bytes, 1, 2);   // PCM
    appendLittleEndian(bytes, 1, 2);   // Channels
    appendLittleEndian(bytes, sound.rate, 4);
    appendLittleEndian(bytes, sound.rate * kSampleBytes, 4);
    appendLittleEndian(bytes, kSampleBytes, 2);
    appendLittleEndian(bytes, 8 * kSampleBytes, 2);
    bytes += "data";
    appendLittleEndian(bytes, dataBytes, 4);
    for (const float sample : sound.samples) appendLittleEndian(bytes, asSixteenBits(sample), kSampleBytes);
    writeFileAtomically(file, bytes);
}

}  // namespace danlu
