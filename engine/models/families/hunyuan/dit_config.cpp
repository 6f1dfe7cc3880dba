#include <numeric>

#include "base/error.h"
#include "models/discovery/config_reader.h"
#include "models/families/hunyuan/dit.h"

namespace danlu::hunyuan {

DitConfig DitConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 1000;
    const ConfigReader reader(config, "HunyuanVideo transformer");
    DitConfig parsed;
    parsed.heads = reader.size("num_attention_heads", parsed.heads);
    parsed.headWidth = reader.size("attention_head_dim", parsed.headWidth);
    const double ratio = reader.positive("mlp_ratio", 4);
    reader.check("mlp_ratio", ratio <= 64);
    parsed.hiddenWidth = std::llround(ratio * static_cast<double>(parsed.width()));
    parsed.doubleBlocks = reader.size("num_layers", parsed.doubleBlocks, kMostBlocks);
    parsed.singleBlocks = reader.size("num_single_layers", parsed.singleBlocks, kMostBlocks);
    parsed.refinerBlocks = reader.size("num_refiner_layers", parsed.refinerBlocks, kMostBlocks);
    parsed.channels = reader.size("out_channels", parsed.channels);
    parsed.textWidth = reader.size("text_embed_dim", parsed.textWidth);
    parsed.pooledWidth = reader.size("pooled_projection_dim", parsed.pooledWidth);
    parsed.patch = reader.size("patch_size", parsed.patch);
    parsed.rotaryBase = reader.positive("rope_theta", parsed.rotaryBase);
    const std::int64_t spatial = 2 * (7 * parsed.headWidth / 32);
    parsed.rotaryWidths = reader.sizes("rope_axes_dim", {parsed.headWidth - 2 * spatial, spatial, spatial});

    if (reader.size("in_channels", parsed.channels) != parsed.channels ||
        !config.value("image_condition_type", Json()).is_null()) {
        throw InputError("hunyuan.image_to_video");
    }
    reader.expect("guidance_embeds", true);
    reader.expect("patch_size_t", 1);
    reader.expect("qk_norm", "rms_norm");
    const Shape& axes = parsed.rotaryWidths;
    reader.check("rope_axes_dim",
                 axes.size() == 3 && std::reduce(axes.begin(), axes.end()) == parsed.headWidth &&
                     std::ranges::all_of(axes, [](auto width) { return width > 0 && width % 2 == 0; }));
    return parsed;
}

}  // namespace danlu::hunyuan
