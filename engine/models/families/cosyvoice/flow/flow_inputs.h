#pragma once

#include "models/families/cosyvoice/flow/flow.h"

namespace danlu::cosyvoice {

/// A run of tokens that the length regulator stretches to so many frames.
struct Stretch {
    std::int64_t tokens = 0;
    std::int64_t frames = 0;
};

/// What the flow model is told about one sample. Tensors are on the host, or stand-ins.
struct Utterance {
    Tensor tokens;
    std::vector<Stretch> stretches;
    Tensor speaker;
    /// [P, bins]: the first frames of the mel, or undefined.
    Tensor known;
    /// False hides the tokens, the speaker and the known frames.
    bool conditioned = true;
    /// Whether a token or a frame sees nothing beyond its chunk. Without a value, attention needs no square mask.
    std::optional<bool> streams;

    [[nodiscard]] std::int64_t frames() const;
};

/// A recording's tokens and mel. For a causal model, they are cut to exactly kFramesPerToken frames a token.
std::pair<Tensor, Tensor> alignedRecording(const FlowConfig& config, const TensorMap& recording);

/// All that the network reads but for "noisy" and "time_waves".
TensorMap flowConditions(const FlowConfig& config, std::span<const Utterance> utterances, const Placement& placement);

/// "time_waves", for times from 0 at pure noise to 1.
Tensor timeWaves(const FlowConfig& config, const std::vector<float>& times, at::Device device);

}  // namespace danlu::cosyvoice
