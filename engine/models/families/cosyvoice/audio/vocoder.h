#pragma once

#include "models/api/component.h"
#include "models/families/cosyvoice/audio/features.h"
#include "nn/random.h"
#include "weights/renaming.h"

namespace danlu::cosyvoice {

/// HiFT: a source of harmonics and noise, filtered by a HiFi-GAN that ends in an inverse Fourier transform.
struct VocoderConfig {
    /// Takes the config's `hift`. `mel` must be what it reads. Throws InputError.
    static VocoderConfig parse(const Json& config, const MelConfig& mel);
    /// `version` is as ModelConfig::version gives it.
    static VocoderConfig released(int version);

    struct Residual {
        std::int64_t kernel = 0;
        Shape dilations;
    };
    struct Stage {
        std::int64_t stride = 0;
        std::int64_t kernel = 0;
        Residual source;
    };

    /// CosyVoice 3's form, whose convolutions look only backwards, but for the first ones.
    bool causal = false;
    /// The frames that the causal form's first layer sees ahead.
    std::int64_t lookahead = 0;
    int rate = 0;
    std::int64_t bins = 0;
    std::int64_t width = 0;
    std::int64_t pitchWidth = 0;
    std::int64_t overtones = 0;
    double amplitude = 0;
    double noise = 0;
    /// In hertz. Frames of a lower pitch are unvoiced.
    double voicingThreshold = 0;
    std::vector<Stage> stages;
    std::vector<Residual> residuals;
    std::int64_t fftSize = 0;
    std::int64_t hop = 0;
    double slope = 0;
    double limit = 0;

    /// How many of the last stage's steps one step of the stage before `first` becomes.
    [[nodiscard]] std::int64_t strideFrom(std::size_t first) const;
    [[nodiscard]] std::int64_t samplesPerFrame() const { return strideFrom(0) * hop; }
};

/// For inference only. Normalised weights are declared as `weight_g` and `weight_v`.
Network vocoder(const VocoderConfig& config);

/// Both of PyTorch's spellings of a normalised weight.
std::vector<Renaming> vocoderLayouts();

/// `component` holds vocoder(config). It computes in fp32, mostly on `device`.
Sound vocode(const Component& component, const VocoderConfig& config, const Tensor& mel_TC, const Random& random,
             at::Device device);

}  // namespace danlu::cosyvoice
