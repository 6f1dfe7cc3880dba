#pragma once

#include "models/api/video_model.h"
#include "models/families/minimax/dit.h"

// The transformer reads one sequence, in which every token attends to every other. Here the picture's tokens come
// first, and time counts from the clip's start, so a caption lies before 0. Neither changes a result, since RoPE holds
// the places and only their differences count. In return, the picture's places do not depend on the caption.

namespace danlu::minimax {

/// The kinds of token, in their order. A start image is there twice: as the VAE's `Keyframe`, and as `Seen` by the text
/// encoder.
enum class Stream : std::uint8_t { Picture, Sound, Keyframe, Seen, Words };
inline constexpr std::size_t kStreamCount = 5;

/// How clean a keyframe is.
inline constexpr double kKeyframeTime = 0.999;

/// What one sample is told. Its tensors may be on the host.
struct Conditions {
    /// The text encoder's states, [tokens, width] each. The first two are undefined unless it saw a start image.
    Tensor label;
    Tensor seen;
    Tensor caption;
    /// [C, 1, H, W], with its noise. It may be undefined.
    Tensor keyframe;
};

/// The inputs that stay the same whatever the captions and the noise are: "rotary", for the picture's tokens.
TensorMap placesOf(const DitConfig& config, at::IntArrayRef latents_BCTHW, at::Device device);

/// The inputs that depend on the conditions, for latents of these shapes:
///   "lengths"       [streams, B], on the host. Each stream is padded to its longest.
///   "caption"       [B, seen and words, width]
///   "keyframe"      its patches, if any sample has one
///   "other_rotary"  for all streams but the picture
TensorMap conditionInputs(const DitConfig& config, const Latents& batch, std::span<const Conditions> conditions,
                          const Placement& placement);

/// The inputs that depend on the noise: "patches", "sound", and "times" [B, 3] for picture, sound and keyframe.
/// `sigmas` are the picture's.
TensorMap noisyInputs(const Latents& noisy, std::span<const double> sigmas, at::Device device);

/// The sound's share of noise where the picture has this one.
double soundSigmaAt(double sigma);

/// Between a batch of latents and tokens, [B, N, values].
Tensor pictureTokens(const Tensor& latents_BCTHW);
Tensor pictureOfTokens(const Tensor& tokens, at::IntArrayRef latents_BCTHW);
/// The left side's tokens come first.
Tensor soundTokens(const Tensor& latents_B2CT);
Tensor soundOfTokens(const Tensor& tokens);

}  // namespace danlu::minimax
