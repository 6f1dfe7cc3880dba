#include "models/families/cosyvoice/audio/features.h"

#include <numbers>
#include <numeric>

#include "models/discovery/config_reader.h"
#include "models/shared/mel.h"

namespace danlu::cosyvoice {
namespace {

/// A low-pass filter for each position that an output sample can have between two input samples.
class SincFilters {
public:
    /// The rates have no common factor. Unlike torchaudio's table, this one holds no zeros, which for an odd rate
    /// would take gigabytes.
    SincFilters(std::int64_t from, std::int64_t to, std::int64_t outputs) : m_from(from), m_to(to) {
        constexpr double kZeroCrossings = 6;
        constexpr double kRolloff = 0.99;
        const double cutoff = kRolloff * static_cast<double>(std::min(from, to));
        m_reach = static_cast<std::int64_t>(std::ceil(kZeroCrossings * static_cast<double>(from) / cutoff));
        for (std::int64_t phase = 0; phase < std::min(to, outputs); ++phase) {
            // Rounded as in torchaudio, since the speech tokenizer hears 80 dB down.
            const double time = static_cast<float>(phase) / static_cast<float>(to);
            for (std::int64_t tap = 0; tap < taps(); ++tap) {
                const double offset = static_cast<double>(firstInput(phase) + tap) / static_cast<double>(from) - time;
                const double angle = std::numbers::pi * std::clamp(offset * cutoff, -kZeroCrossings, kZeroCrossings);
                const double window = std::pow(std::cos(angle / kZeroCrossings / 2), 2);
                const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
                m_weights.push_back(static_cast<float>(sinc * window * cutoff / static_cast<double>(from)));
            }
        }
    }

    [[nodiscard]] float outputAt(std::int64_t index, const std::vector<float>& input) const {
        const std::int64_t first = firstInput(index);
        const std::int64_t begin = std::max<std::int64_t>(first, 0);
        const std::int64_t end = std::min(first + taps(), std::ssize(input));
        const float* weights = m_weights.data() + index % m_to * taps() + (begin - first);
        return static_cast<float>(std::inner_product(input.data() + begin, input.data() + end, weights, 0.0));
    }

private:
    [[nodiscard]] std::int64_t taps() const { return 2 * m_reach + 1; }
    [[nodiscard]] std::int64_t firstInput(std::int64_t output) const { return output * m_from / m_to - m_reach; }

    std::int64_t m_from;
    std::int64_t m_to;
    std::int64_t m_reach = 0;
    std::vector<float> m_weights;
};

/// In fp32, as in torchaudio.
Tensor kaldiFilters(std::int64_t fftSize) {
    constexpr double kLowestHertz = 20;
    constexpr double kBendHertz = 700;
    constexpr double kScale = 1127;
    const double lowest = kScale * std::log1p(kLowestHertz / kBendHertz);
    const double highest = kScale * std::log1p(kListeningRate / 2.0 / kBendHertz);
    const Tensor edges = lowest + at::arange(kFbankBins + 2, at::kFloat) * ((highest - lowest) / (kFbankBins + 1));
    const Tensor hertz = fftFrequencies(kListeningRate, fftSize).to(at::kFloat);
    return triangularFilters(edges, kScale * (1 + hertz / kBendHertz).log());
}

}  // namespace

MelConfig MelConfig::parse(const Json& config) {
    const ConfigReader reader(config, "feat_extractor");
    const MelConfig usual = released(1);
    MelConfig mel;
    mel.rate = static_cast<int>(reader.size("sampling_rate", usual.rate, 192'000));
    mel.fftSize = reader.size("n_fft", usual.fftSize);
    mel.window = reader.size("win_size", mel.fftSize, mel.fftSize);
    mel.hop = reader.size("hop_size", usual.hop);
    mel.bins = reader.size("num_mels", usual.bins, 1024);
    mel.highestFrequency = reader.positive("fmax", mel.rate / 2.0);
    reader.check("hop_size", mel.hop <= mel.fftSize);
    // A window must fit into the shortest recording.
    reader.check("n_fft", mel.fftSize <= mel.rate / 10);
    reader.expect("fmin", 0);
    reader.expect("center", false);
    return mel;
}

MelConfig MelConfig::released(int version) {
    if (version == 1) return {22050, 1024, 1024, 256, 80, 8000};
    return {24000, 1920, 1920, 480, 80, version == 2 ? 8000.0 : 12000.0};
}

Tensor resample(const Sound& sound, int rate) {
    if (sound.rate == rate) return at::tensor(sound.samples);
    const int common = std::gcd(sound.rate, rate);
    const std::int64_t outputs = (std::ssize(sound.samples) * rate + sound.rate - 1) / sound.rate;
    const SincFilters filters(sound.rate / common, rate / common, outputs);
    const Tensor result = at::empty({outputs});
    auto* samples = result.mutable_data_ptr<float>();
    for (std::int64_t i = 0; i < outputs; ++i) samples[i] = filters.outputAt(i, sound.samples);
    return result;
}

Tensor kaldiFbank(const Tensor& samples) {
    constexpr std::int64_t kWindow = 400;
    constexpr std::int64_t kFftSize = 512;
    constexpr double kPreEmphasis = 0.97;
    Tensor frames = samples.unfold(0, kWindow, 160);
    frames = frames - frames.mean(1, /*keepdim=*/true);
    frames = frames - kPreEmphasis * at::cat({frames.narrow(1, 0, 1), frames.narrow(1, 0, kWindow - 1)}, 1);
    const Tensor povey = at::hann_window(kWindow, /*periodic=*/false).pow(0.85);
    const Tensor power = at::fft_rfft(frames * povey, kFftSize).abs().square();
    const Tensor energies = power.mm(kaldiFilters(kFftSize).t()).clamp_min(std::numeric_limits<float>::epsilon()).log();
    return energies - energies.mean(0, /*keepdim=*/true);
}

Tensor melSpectrogram(const Tensor& samples, const MelConfig& config) {
    const Tensor power =
        powerSpectrum(samples, (config.fftSize - config.hop) / 2, config.fftSize, config.window, config.hop);
    const Tensor filters = slaneyFilters(config.rate, config.fftSize, config.bins, config.highestFrequency);
    return filters.mm((power + 1e-9).sqrt()).clamp_min(1e-5).log().t().contiguous();
}

}  // namespace danlu::cosyvoice
