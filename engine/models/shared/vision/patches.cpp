#include "models/shared/vision/patches.h"

#include "models/api/component.h"

namespace danlu {

Tensor picturesOf(const Frames& frames) {
    return pixelsOf(frames)[0].transpose(0, 1);
}

Tensor resizedPictures(const Tensor& pictures_TCHW, std::int64_t height, std::int64_t width) {
    if (pictures_TCHW.size(2) == height && pictures_TCHW.size(3) == width) return pictures_TCHW.clone();
    return at::_upsample_bicubic2d_aa(pictures_TCHW, {height, width}, /*align_corners=*/false);
}

Tensor towerPixels(const Tensor& bytes, const Placement& placement) {
    return upload(bytes.contiguous(), placement.device).to(at::kFloat).sub_(127.5).div_(127.5).to(placement.type);
}

Tensor embedPatches(const Tensor& pixels_CTHW, const Weights& convolution) {
    const Tensor& kernel = convolution["weight"];
    const std::int64_t side = kernel.size(-1);
    const Tensor patches = pixels_CTHW.unfold(2, side, side).unfold(3, side, side).permute({2, 3, 0, 1, 4, 5});
    return at::addmm(convolution["bias"], patches.flatten(2).flatten(0, 1), kernel.flatten(1).t()).unsqueeze(0);
}

Tensor mergePatches(const Tensor& x_1LD, std::int64_t columns, std::int64_t side) {
    return x_1LD.reshape({-1, side, columns / side, side, x_1LD.size(2)}).transpose(1, 2).flatten(2).flatten(0, 1);
}

std::string repeatedToken(const std::string& token, std::int64_t count) {
    std::string text;
    for (std::int64_t index = 0; index < count; ++index) text += token;
    return text;
}

}  // namespace danlu
