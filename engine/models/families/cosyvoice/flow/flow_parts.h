#pragma once

#include "models/families/cosyvoice/flow/flow.h"

// What the flow model's files share. Activations are [B, T, C]. A mask is [B, T, 1], and 0 on padding.

namespace danlu::cosyvoice {

/// The noisy mel, the encoded tokens, the speaker and the known mel, side by side.
inline constexpr std::int64_t kEstimatorInputs = 4;
inline constexpr const char* kEstimator = "decoder.estimator.";
inline constexpr std::int64_t kUnetGroups = 8;
// The makers' code fixes these, whatever the config says.
inline constexpr std::int64_t kLookahead = 3;
inline constexpr std::int64_t kUpsampledBlocks = 4;
inline constexpr std::int64_t kPositionGroups = 16;
inline constexpr std::int64_t kDitTimeWaves = 256;

/// The encoder's result, [B, T, bins]. Where it is among the inputs, the encoder's units do nothing.
inline constexpr const char* kEncodedTokens = "encoded_tokens";

Network flowEncoder(const FlowConfig& config);
// These return "velocity", [B, T, bins] in fp32, which means nothing on padding.
Network flowUnet(const FlowConfig& config);
Network flowDit(const FlowConfig& config);

Workload ditWorkload(const FlowDitConfig& config, double frames);

/// Of one level of the U-Net. The first level's frames are the mel's.
std::string maskName(std::size_t level);
std::string attentionBiasName(std::size_t level);

void declareNorm(std::vector<WeightSpec>& weights, const std::string& module, std::int64_t width);
/// With so many zeros before and after the frames. The weight's shape tells the groups.
Tensor convolveFrames(const Weights& module, const Tensor& x, std::int64_t before = 0, std::int64_t after = 0,
                      std::int64_t stride = 1);
/// Group normalisation whose statistics leave the padding out.
Tensor maskedGroupNorm(const Weights& module, const Tensor& x, const Tensor& mask, std::int64_t groups);

}  // namespace danlu::cosyvoice
