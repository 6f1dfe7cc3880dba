#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"
#include "models/families/minimax/dit.h"

namespace danlu::test {
namespace {

Assignments describeMiniMax(Scratch& /*scratch*/) {
    return {"model.path=" + goldenFile("minimax/model").string(),
            "train.mask_ratios={mask_no=0.5, mask_image_head=0.5}"};
}

Assignments varyMiniMax(Scratch& scratch, Dice& dice) {
    Json config = readJsonFile(goldenFile("minimax/model/transformer/config.json"));
    config.update({{"num_attention_heads", dice.between(2, 5)},
                   {"hidden_size", 16 * dice.between(3, 6)},
                   {"ffn_dim", dice.between(100, 300)},
                   {"num_layers", dice.between(1, 3)}});
    return {replaceComponent(scratch, "transformer", config, minimax::dit(minimax::DitConfig::parse(config))),
            "model.variant=FL2VA-ComfyUI"};
}

const Miniatures kMiniMaxMiniatures({{"minimax", describeMiniMax, varyMiniMax}});

}  // namespace
}  // namespace danlu::test
