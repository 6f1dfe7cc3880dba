#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"
#include "models/families/wan/dit/dit.h"

namespace danlu::test {
namespace {

Miniature wanMiniature(const std::string& name, const std::string& golden, bool isThorough = false) {
    const auto describe = [golden](Scratch& /*scratch*/) {
        return Assignments{"model.path=" + goldenFile(golden).string(), "data.width=64"};
    };
    const auto vary = [golden](Scratch& scratch, Dice& dice) {
        Json config = readJsonFile(goldenFile(golden) / "transformer/config.json");
        config.update({{"num_attention_heads", dice.between(2, 5)},
                       {"attention_head_dim", 24},
                       {"ffn_dim", dice.between(100, 400)},
                       {"num_layers", dice.between(1, 4)}});
        config.erase("added_kv_proj_dim");
        Assignments settings;
        for (const char* component : {"transformer", "transformer_2"}) {
            if (!fs::exists(goldenFile(golden) / component)) continue;
            settings.push_back(replaceComponent(scratch, component, config, wan::dit(wan::DitConfig::parse(config))));
        }
        return settings;
    };
    return {name, describe, vary, isThorough};
}

const Miniatures kWanMiniatures({wanMiniature("wan", "wan/model", true), wanMiniature("wan i2v", "wan/variants/i2v"),
                                 wanMiniature("wan ti2v", "wan/variants/ti2v"),
                                 wanMiniature("wan t2v experts", "wan/variants/t2v_experts"),
                                 wanMiniature("wan i2v experts", "wan/variants/i2v_experts")});

}  // namespace
}  // namespace danlu::test
