#pragma once

#include "models/api/sequence_model.h"
#include "models/families/cosyvoice/audio/features.h"
#include "models/families/cosyvoice/encoder.h"

// The flow model, which makes a mel spectrogram of speech tokens.

namespace danlu::cosyvoice {

/// Of an encoded recording, beside kSpeakerVector: int64 [N], and fp32 [T, bins].
inline constexpr const char* kSpeechTokens = "speech_tokens";
inline constexpr const char* kMel = "mel";

/// In a causal flow model.
inline constexpr std::int64_t kFramesPerToken = 2;

struct UnetConfig {
    /// One for each level, of which each has half the frames of the one before.
    Shape widths;
    std::int64_t middleStages = 0;
    std::int64_t blocksPerStage = 0;
    std::int64_t heads = 0;
    std::int64_t headWidth = 0;
};

struct FlowDitConfig {
    /// Of the tokens' look-ahead convolution, which is all the encoder that this form has.
    std::int64_t lookaheadWidth = 0;
    std::int64_t width = 0;
    std::int64_t blocks = 0;
    std::int64_t heads = 0;
    std::int64_t headWidth = 0;
    std::int64_t feedForwardWidth = 0;
    double dropout = 0;
};

struct FlowConfig {
    /// Takes the config's `flow`. Throws InputError.
    static FlowConfig parse(const Json& config, const MelConfig& mel);
    /// `version` is as ModelConfig::version gives it.
    static FlowConfig released(int version);

    /// From CosyVoice2 on, it upsamples the tokens rather than stretching them, and can stream.
    bool causal = false;
    MelConfig mel;
    std::int64_t vocabulary = 0;
    /// Tokens a second.
    std::int64_t tokenRate = 0;
    std::int64_t speakerWidth = 0;
    EncoderConfig encoder;
    /// Of the length regulator, which only the first form has.
    std::int64_t regulatorStages = 0;
    UnetConfig unet;
    /// CosyVoice 3 has this in place of the encoder and the U-Net.
    std::optional<FlowDitConfig> dit;
    /// The frames that a streaming model makes at once.
    std::int64_t chunk = 0;
    /// The share of noise that is left at the end of the flow.
    double leastNoise = 0;
    double conditionDropout = 0;
    /// The makers' `preview.steps` and `preview.guidance`.
    int steps = 10;
    double guidance = 0;

    [[nodiscard]] std::int64_t framesFor(std::int64_t tokens) const;
};

Network flow(const FlowConfig& config);

// What a Model that trains it needs. An Example's `sigma` is its share of noise, and should be uniform.
Unit melLoss();
Unit melVelocity();
TensorMap flowTrainingInputs(const FlowConfig& config, std::span<const Example> examples, const Placement& placement);
/// An encoded recording that fills the bucket, as stand-ins on the meta device.
TensorMap placeholderRecording(const FlowConfig& config, const Bucket& bucket);
Workload flowWorkload(const FlowConfig& config, const Bucket& bucket);

/// What sampleMel is to say, on the host.
struct FlowRequest {
    /// int64 [N].
    Tensor tokens;
    /// As under kSpeakerVector.
    Tensor speaker;
    /// An encoded recording to carry on from, or empty.
    TensorMap reference;
    int steps = 0;
    /// 1 for none.
    double guidance = 1;
    /// Unused by a causal model, which always starts from the same noise.
    Random random{0};
};

/// [T, bins] on the host, without the reference's frames. `run` is flow(config) and then melVelocity(), and is called
/// once a step.
Tensor sampleMel(const FlowConfig& config, const RunNetwork& run, const FlowRequest& request,
                 const Placement& placement);

/// Of sampleMel for so many tokens, those of a reference included.
PreviewLoad flowPreviewLoad(const FlowConfig& config, std::int64_t tokens, int steps, const Placement& placement);

}  // namespace danlu::cosyvoice
