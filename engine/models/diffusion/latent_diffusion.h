#pragma once

#include "models/api/model_files.h"
#include "models/diffusion/roles.h"

namespace danlu {

/// All that a family says of one of its video or image models.
struct LatentDiffusion {
    /// Without parts for an outline.
    ModelFiles files;
    Medium medium = Medium::Video;
    Geometry geometry;
    /// As Model::defaults.
    std::function<Json(bool fullFinetune)> defaults;
    std::unique_ptr<const TextEncoder> textEncoder;
    std::unique_ptr<const LatentCodec> codec;
    /// Null for a model without sound.
    std::unique_ptr<const SoundCodec> soundCodec;
    Denoiser denoiser;
    std::unique_ptr<const Objective> objective;
    AdapterNames adapterNames;
};

/// The VideoModel that these roles make up.
std::unique_ptr<VideoModel> makeVideoModel(LatentDiffusion roles);

}  // namespace danlu
