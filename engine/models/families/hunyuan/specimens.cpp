#include "models/families/hunyuan/specimens.h"

#include "models/families/hunyuan/dit.h"
#include "models/families/hunyuan/pipeline.h"
#include "models/families/hunyuan/vae.h"
#include "models/shared/clip_text.h"
#include "models/shared/llama.h"
#include "models/specimens/random_weights.h"
#include "models/specimens/video_specimen.h"

namespace danlu::hunyuan {

Specimens specimens(const SpecimenScale& scale) {
    const Json transformer{{"num_attention_heads", 3}, {"num_layers", 1},       {"num_single_layers", 1},
                           {"num_refiner_layers", 1},  {"text_embed_dim", 512}, {"pooled_projection_dim", 128}};
    const Json llama{{"vocab_size", 256},        {"hidden_size", 512},       {"num_hidden_layers", 4},
                     {"num_attention_heads", 4}, {"num_key_value_heads", 2}, {"intermediate_size", 512}};
    const Json clip{{"vocab_size", 256}, {"hidden_size", 128}, {"num_attention_heads", 2}, {"num_hidden_layers", 2}};
    // Attention is in the innermost level, which keeps its width.
    const Json vae{{"block_out_channels", {32, 32, 64, scale.isShort ? 64 : 512}}, {"layers_per_block", 1}};
    const auto openSmall = [=]() -> std::shared_ptr<const VideoModel> {
        const auto vaeConfig = VaeConfig::parse(vae);
        return open(withRandomParts({.family = "hunyuan"},
                                    {{kTransformer, {transformer, dit(DitConfig::parse(transformer))}},
                                     {kVae, {vae, bothHalves(vaeEncoder(vaeConfig), vaeDecoder(vaeConfig))}},
                                     {kTextEncoder, {llama}},
                                     {kTextEncoder2, {clip}}}));
    };
    Specimens all;
    all.trained = {{"transformer", [=, size = specimenClip(scale, 9)] { return videoSpecimen(openSmall(), size); }}};
    all.coders = {{"llama",
                   [llama, tokens = specimenTokens(scale)] {
                       return streamedCoder(llamaLayers(LlamaConfig::parse(llama), 2),
                                            {{"ids", randomIds({1, tokens}, Random(1))}}, "hidden");
                   }},
                  {"clip", [clip] {
                       return streamedCoder(clipTextNetwork(ClipTextConfig::parse(clip)),
                                            {{"ids", randomIds({1, 77}, Random(1))}}, "pooled");
                   }}};
    addVae(all, "vae", specimenClip(scale, 5), openSmall);
    return all;
}

}  // namespace danlu::hunyuan
