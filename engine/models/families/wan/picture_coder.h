#pragma once

#include "models/api/model_files.h"
#include "models/api/video_model.h"
#include "models/families/wan/variant.h"

namespace danlu::wan {

/// Between pixels and what the transformer reads: the VAE, and CLIP where the model has it.
class PictureCoder {
public:
    /// `files` are empty for an outline. `design` must outlive it.
    PictureCoder(const Design& design, const ModelFiles& files);

    /// Changes whenever the results would.
    [[nodiscard]] std::string identity() const;

    /// "latents", and for image-to-video the encodeStart of the first frame.
    [[nodiscard]] TensorMap encodeClip(const Frames& clip, const Placement& placement) const;
    /// Of the first of `frames`, for a video of `length`: "start_latents", and CLIP's "start_features".
    [[nodiscard]] TensorMap encodeStart(const Frames& frames, int length, const Placement& placement) const;
    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const;

private:
    [[nodiscard]] Tensor encode(const Tensor& pixels, int blankFrames, const Placement& placement) const;

    const Design* m_design;
    std::string m_configs;
    Component m_decoder;
    Component m_imageEncoder;
};

/// Stacks what PictureCoder made of the first frames of a batch.
StartFrames stackStarts(std::span<const TensorMap> encoded);

}  // namespace danlu::wan
