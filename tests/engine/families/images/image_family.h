#pragma once

#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"
#include "models/api/video_model.h"

namespace danlu::test {

/// What the tests need to know of Z-Image or Krea 2. tests/reference/image_models.py wrote their golden files.
struct ImageFamily {
    std::string name;
    /// Values of `model.variant`.
    std::string base;
    std::string turbo;
    /// The transformer for diffusers' config.
    std::function<Network(const Json& config)> network;
    std::function<TensorMap(const Json& config, const Tensor& latents, const Tensor& noise, const Tensor& sigmas,
                            const std::vector<TensorMap>& texts, const Placement& placement)>
        inputs;
    std::function<Tensor(const Json& config, const Tensor& patches, at::IntArrayRef latentShape)> fromPatches;
    std::function<std::string(const std::string& name)> nameInDiffusers;

    [[nodiscard]] fs::path golden(const fs::path& file) const { return goldenFile(name / file); }
    /// Replaces a SmallJob's dataset by five pictures, and gives the settings for the miniature.
    Assignments describe(Scratch& scratch) const;
};

const std::vector<ImageFamily>& imageFamilies();

/// Gives a test one row for each family, and `currentImageFamily` then names the row's.
void addImageFamilyRows();
const ImageFamily& currentImageFamily();

}  // namespace danlu::test
