#pragma once

#include "models/api/family.h"
#include "models/diffusion/latent_diffusion.h"
#include "models/specimens/random_weights.h"

// MiniMax-H3's two VAEs, as the rest of the family sees them.

namespace danlu::minimax {

/// The component key of the sound's VAE. That of the pictures is kVae.
inline constexpr const char* kAudioVae = "audio_vae";
/// The PartIdentity::variant of both.
inline constexpr const char* kCodecVariant = "H3";

/// How both are recognised, in the makers', diffusers' and ComfyUI's files.
std::vector<PartKind> codecKinds();

/// What the transformer has to agree with.
struct CodecChannels {
    std::int64_t picture = 0;
    std::int64_t sound = 0;
};

/// Sets `geometry`, `codec` and `soundCodec` from `files`, where the released configs stand in for an outline's. Every
/// clip's Example::media has kStartLatents, [C, 1, H, W]: its first frame as a keyframe, still without noise.
CodecChannels addCodecs(LatentDiffusion& roles);

/// Small ones with the released channels and strides, by component, for withRandomParts.
std::map<std::string, RandomPart> smallCodecParts();
/// Adds the four halves as coders.
void addCodecSpecimens(Specimens& specimens, const SpecimenScale& scale);

}  // namespace danlu::minimax
