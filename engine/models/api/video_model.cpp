#include "models/api/video_model.h"

#include "models/shared/noise.h"

namespace danlu {

Latents VideoModel::noiseFor(const Bucket& size, const Random& random, at::Device device) const {
    Latents noise{.picture = drawNoise(random, noiseShape(size), device)};
    if (const SoundCodec* sound = soundCodec())
        noise.sound = drawNoise(random.at("sound"), sound->latentShape(size.frames), device);
    return noise;
}

}  // namespace danlu
