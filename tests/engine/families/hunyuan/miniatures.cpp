#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"
#include "models/families/hunyuan/dit.h"

namespace danlu::test {
namespace {

Assignments describeHunyuan(Scratch& /*scratch*/) {
    return {"model.path=" + goldenFile("hunyuan/model").string()};
}

Assignments varyHunyuan(Scratch& scratch, Dice& dice) {
    Json config = readJsonFile(goldenFile("hunyuan/model/transformer/config.json"));
    config.update({{"num_attention_heads", dice.between(3, 9)},
                   {"num_layers", dice.between(1, 3)},
                   {"num_single_layers", dice.between(1, 4)}});
    return {replaceComponent(scratch, "transformer", config, hunyuan::dit(hunyuan::DitConfig::parse(config)))};
}

const Miniatures kHunyuanMiniatures({{"hunyuan", describeHunyuan, varyHunyuan, true}});

}  // namespace
}  // namespace danlu::test
