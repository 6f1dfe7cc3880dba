#pragma once

#include "models/api/video_model.h"
#include "models/specimens/specimen.h"

// What the specimens of the video families have in common.

namespace danlu {

/// The model's trainable network at this size. The specimen keeps the model.
Specimen videoSpecimen(const std::shared_ptr<const VideoModel>& model, const Bucket& bucket);

/// Adds both halves of the model's VAE as coders.
void addVae(Specimens& specimens, const std::string& name, const Bucket& size,
            const std::function<std::shared_ptr<const VideoModel>()>& open);

/// At 16 pixels a token, 17 by 23 tokens a frame unless the scale is short.
Bucket specimenClip(const SpecimenScale& scale, int frames);

Tensor randomPixels(const Shape& shape);

inline constexpr int kSmallT5Width = 128;
/// `type` is "t5" or "umt5".
Json smallT5(const char* type);
Coder t5Coder(const Json& config, std::int64_t tokens);

}  // namespace danlu
