#include "models/discovery/config_reader.h"
#include "models/families/opensora/dit.h"

namespace danlu::opensora {

DitConfig DitConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 256;
    const ConfigReader reader(config, "STDiT2");
    reader.expect("patch_size", Json::array({1, kPatchSide, kPatchSide}));
    reader.expect("pred_sigma", true);
    const std::int64_t width = reader.size("hidden_size", 1152);
    const double widening = reader.positive("mlp_ratio", 4);
    reader.check("mlp_ratio", widening <= 64 && widening * static_cast<double>(width) >= 1);
    const DitConfig parsed{.width = width,
                           .heads = reader.size("num_heads", 16),
                           .hiddenWidth = std::llround(static_cast<double>(width) * widening),
                           .blocks = reader.size("depth", 28, kMostBlocks),
                           .channels = reader.size("in_channels", 4),
                           .textWidth = reader.size("caption_channels", 4096),
                           .textRows = reader.size("model_max_length", 200),
                           .referenceSide = reader.positive("input_sq_size", 512),
                           .normsQueriesAndKeys = !config.contains("qk_norm") || config.at("qk_norm") != false};
    // The width is shared out among three sizes, and among the sines and cosines of two axes.
    reader.check("hidden_size", width % 12 == 0);
    reader.check("num_heads", width % (2 * parsed.heads) == 0);
    return parsed;
}

}  // namespace danlu::opensora
