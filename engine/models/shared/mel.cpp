#include "models/shared/mel.h"

#include <cmath>

namespace danlu {

Tensor triangularFilters(const Tensor& edges, const Tensor& positions) {
    const auto edge = [&](std::int64_t first) { return edges.narrow(0, first, edges.size(0) - 2).unsqueeze(1); };
    return at::minimum((positions - edge(0)) / (edge(1) - edge(0)), (edge(2) - positions) / (edge(2) - edge(1)))
        .clamp_min(0);
}

Tensor fftFrequencies(int rate, std::int64_t fftSize) {
    return at::fft_rfftfreq(fftSize, 1.0 / rate, at::kDouble);
}

Tensor slaneyFilters(int rate, std::int64_t fftSize, std::int64_t bins, double highest) {
    constexpr double kKneeHertz = 1000;
    constexpr double kKneeMel = 15;
    const double logStep = std::log(6.4) / 27;
    const double top =
        highest < kKneeHertz ? highest * kKneeMel / kKneeHertz : kKneeMel + std::log(highest / kKneeHertz) / logStep;
    const Tensor mels = at::linspace(0, top, bins + 2, at::kDouble);
    const Tensor edges =
        at::where(mels < kKneeMel, mels * (kKneeHertz / kKneeMel), kKneeHertz * ((mels - kKneeMel) * logStep).exp());
    const Tensor widths = edges.narrow(0, 2, bins) - edges.narrow(0, 0, bins);
    return (triangularFilters(edges, fftFrequencies(rate, fftSize)) * 2 / widths.unsqueeze(1)).to(at::kFloat);
}

Tensor powerSpectrum(const Tensor& samples, std::int64_t mirrored, std::int64_t fftSize, std::int64_t window,
                     std::int64_t hop) {
    const Tensor padded = at::reflection_pad1d(samples.unsqueeze(0), {mirrored, mirrored})[0];
    const Tensor spectrum = at::stft(padded, fftSize, hop, window, at::hann_window(window), /*normalized=*/false,
                                     /*onesided=*/true, /*return_complex=*/true);
    return at::view_as_real(spectrum).square().sum(-1);
}

Tensor whisperLogMel(const Tensor& samples, std::int64_t bins) {
    constexpr std::int64_t kFftSize = 400;
    const Tensor power = powerSpectrum(samples, kFftSize / 2, kFftSize, kFftSize, kWhisperHop).slice(1, 0, -1);
    const Tensor filters = slaneyFilters(kWhisperRate, kFftSize, bins, kWhisperRate / 2.0);
    const Tensor level = filters.mm(power).clamp_min(1e-10).log10();
    return (at::maximum(level, level.max() - 8) + 4) / 4;
}

}  // namespace danlu
