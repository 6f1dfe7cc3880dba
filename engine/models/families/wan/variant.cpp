#include "models/families/wan/variant.h"

#include "models/api/model_files.h"
#include "models/discovery/config_reader.h"

namespace danlu::wan {
namespace {

constexpr std::int64_t kWidestMiniature = 512;

}  // namespace

Kind Kind::named(const std::string& variant) {
    if (variant.starts_with("2.1")) return {};
    if (variant.starts_with("2.2-TI2V")) return {.holdsFirstFrame = true};
    if (variant.ends_with(kHighNoiseSuffix)) return {Experts::HighNoise};
    return {variant.ends_with(kLowNoiseSuffix) ? Experts::LowNoise : Experts::Both};
}

std::string Kind::name(const DitConfig& transformer) const {
    const std::string size = sizeName(transformer);
    if (holdsFirstFrame) return "2.2-TI2V-" + size;
    const char* task = transformer.readsStartLatents() ? "I2V-" : "T2V-";
    if (experts == Experts::None) return c10::str("2.1-", task, size);
    const char* half =
        experts == Experts::Both ? "" : (experts == Experts::HighNoise ? kHighNoiseSuffix : kLowNoiseSuffix);
    return c10::str("2.2-", task, size == "14B" ? "A14B" : size, half);
}

PipelineConfig PipelineConfig::parse(const std::string& variant, const std::map<std::string, Json>& configs,
                                     const Json& index) {
    PipelineConfig config{.kind = Kind::named(variant),
                          .transformer = DitConfig::parse(configs.at(kTransformer)),
                          .vae = VaeConfig::parse(configs.at(kVae)),
                          .textEncoder = Umt5Config::parse(configs.at(kTextEncoder))};
    if (configs.contains(kImageEncoder)) config.imageEncoder = ClipVisionConfig::parse(configs.at(kImageEncoder));
    const ConfigReader reader(index, "model_index.json");
    config.boundary = reader.positive("boundary_ratio", config.transformer.readsStartLatents() ? 0.9 : 0.875);
    reader.check("boundary_ratio", config.boundary < 1);
    return config;
}

Network imageEncoder(const ClipVisionConfig& config) {
    return clipVisionNetwork(config, config.layers - 1);
}

std::string sizeName(const DitConfig& transformer) {
    const std::pair size(transformer.width(), transformer.blocks);
    if (size == std::pair<std::int64_t, std::int64_t>(1536, 30)) return "1.3B";
    if (size == std::pair<std::int64_t, std::int64_t>(3072, 30)) return "5B";
    if (size == std::pair<std::int64_t, std::int64_t>(5120, 40)) return "14B";
    return transformer.width() <= kWidestMiniature ? "miniature" : "custom";
}

}  // namespace danlu::wan
