#pragma once

#include "base/json.h"
#include "dataset/sound/sound.h"
#include "models/shared/mel.h"

// What CosyVoice's networks hear of a recording. Everything here is fp32 and on the host.

namespace danlu::cosyvoice {

/// The rate of the speech tokenizer and the speaker encoder.
inline constexpr int kListeningRate = 16000;
inline constexpr std::int64_t kFbankBins = 80;
inline constexpr std::int64_t kWhisperBins = 128;

/// The spectrogram that the flow model makes and the vocoder reads.
struct MelConfig {
    /// Takes the config's `feat_extractor`. Throws InputError.
    static MelConfig parse(const Json& config);
    /// `version` is as ModelConfig::version gives it.
    static MelConfig released(int version);

    int rate = 0;
    std::int64_t fftSize = 0;
    std::int64_t window = 0;
    std::int64_t hop = 0;
    std::int64_t bins = 0;
    double highestFrequency = 0;
};

/// The samples at another rate, by torchaudio's default windowed sinc.
Tensor resample(const Sound& sound, int rate);

/// [T, kFbankBins]: Kaldi's log energies without dither, less their mean over time. From kListeningRate.
Tensor kaldiFbank(const Tensor& samples);

/// [T, bins], from the config's rate.
Tensor melSpectrogram(const Tensor& samples, const MelConfig& config);

}  // namespace danlu::cosyvoice
