#include "models/families/opensora/specimens.h"

#include "models/families/opensora/dit.h"
#include "models/families/opensora/pipeline.h"
#include "models/shared/vae/sd_vae.h"
#include "models/specimens/random_weights.h"
#include "models/specimens/video_specimen.h"

namespace danlu::opensora {

Specimens specimens(const SpecimenScale& scale) {
    const Json transformer{{"hidden_size", 216}, {"num_heads", 3}, {"depth", 2}, {"caption_channels", kSmallT5Width}};
    const Json vae{{"block_out_channels", {32, 32, 64, scale.isShort ? 64 : 512}}, {"layers_per_block", 1}};
    const auto openSmall = [=]() -> std::shared_ptr<const VideoModel> {
        const auto vaeConfig = sd::VaeConfig::parse(vae);
        return open(withRandomParts({.family = "opensora"},
                                    {{kTransformer, {transformer, dit(DitConfig::parse(transformer))}},
                                     {kVae, {vae, bothHalves(sd::vaeEncoder(vaeConfig), sd::vaeDecoder(vaeConfig))}},
                                     {kTextEncoder, {smallT5("t5")}}}));
    };
    Specimens all;
    all.trained = {{"transformer", [=, size = specimenClip(scale, 3)] { return videoSpecimen(openSmall(), size); }}};
    all.coders = {{"t5", [scale] { return t5Coder(smallT5("t5"), specimenTokens(scale)); }}};
    addVae(all, "vae", specimenClip(scale, 2), openSmall);
    return all;
}

}  // namespace danlu::opensora
