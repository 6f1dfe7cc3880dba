#include "models/families/wan/pipeline.h"

#include "base/error.h"
#include "models/diffusion/latent_diffusion.h"
#include "models/diffusion/t5_text_encoder.h"
#include "models/discovery/config_reader.h"
#include "models/families/wan/codec.h"
#include "models/families/wan/defaults.h"
#include "models/families/wan/experts.h"
#include "models/families/wan/layouts.h"
#include "models/families/wan/objective.h"
#include "models/families/wan/releases.h"
#include "models/shared/experts.h"
#include "tokenizers/cleaning/caption_cleaning.h"
#include "weights/hub/hub_cache.h"

namespace danlu::wan {
namespace {

Denoiser denoiserOf(const PipelineConfig& config, const ModelFiles& files) {
    const DitConfig& size = config.transformer;
    const std::vector<Expert> experts = expertsOf(config.kind.experts);
    Component component{networkOfExperts(dit(size), experts), files.weightsIfAny(kTransformer)};
    if (component.weights && experts.size() > 1) {
        std::map<std::string, std::shared_ptr<const TensorSource>> byPrefix;
        for (const Expert& expert : experts) byPrefix[expert.prefix] = files.weights(expert.component);
        component.weights = joinWeights(byPrefix);
    }
    return {.component = std::move(component),
            .experts = experts,
            .workload = TransformerSize{.patchWidth = size.patchWidth(),
                                        .width = size.width(),
                                        .heads = size.heads,
                                        .blocks = size.blocks,
                                        .hiddenWidth = size.hiddenWidth,
                                        .squareMatrices = 6},
            // SimpleTuner's guide rules out NF4 and int4, and ai-toolkit adds an adapter to make up for them.
            .suffersAtFourBits = true};
}

FlowMatching flowOf(const PipelineConfig& config) {
    const Experts experts = config.kind.experts;
    const auto guidanceFor = [experts](const VideoSampling& settings, int expert) {
        const bool isLowNoise = expert > 0 || experts == Experts::LowNoise;
        return isLowNoise ? settings.lowNoiseGuidance.value_or(settings.guidance) : settings.guidance;
    };
    return {.layout = flowLayout(config.transformer),
            .solver = sampleUniPc,
            .holdsFirstFrame = config.kind.holdsFirstFrame,
            .expertBoundaries = experts == Experts::Both ? std::vector{config.boundary} : std::vector<double>(),
            .guidanceFor = guidanceFor};
}

Json defaultsOf(const PipelineConfig& config, const ModelFiles& files, bool fullFinetune) {
    Json settings = jobDefaults(config, fullFinetune);
    // With experts, the shift also divides the steps between them, so the makers' value stays.
    if (config.kind.experts != Experts::None) return settings;
    const Json scheduler = files.json("scheduler/scheduler_config.json");
    settings["preview.shift"] = ConfigReader(scheduler, "scheduler").positive("flow_shift", settings["preview.shift"]);
    return settings;
}

std::unique_ptr<VideoModel> modelOf(const PipelineConfig& config, const Json& textEncoder, const ModelFiles& files) {
    const T5Captions captions{cleanWanPrompt, kTextRows, "A quick brown fox, 12 lazy dogs; 一个红色圆形向左移动。"};
    return makeVideoModel({.files = files,
                           .geometry = {static_cast<int>(config.vae.spatialStride * config.transformer.patch[1]),
                                        static_cast<int>(config.vae.temporalStride)},
                           .defaults = std::bind_front(defaultsOf, config, files),
                           .textEncoder = makeT5TextEncoder(textEncoder, files, captions),
                           .codec = makeCodec(config, files),
                           .denoiser = denoiserOf(config, files),
                           .objective = makeFlowObjective(flowOf(config)),
                           .adapterNames = {.ofModule = adapterName}});
}

void requireFittingParts(const PipelineConfig& config, const ModelFiles& files) {
    files.requireFit(config.vae.latentChannels == config.transformer.channels, kVae);
    files.requireFit(config.textEncoder.width == config.transformer.textWidth, kTextEncoder);
    if (config.imageEncoder)
        files.requireFit(config.imageEncoder->width == config.transformer.imageWidth, kImageEncoder);
    if (!files.has(kTransformer2)) return;
    const auto sizesOf = [](const DitConfig& size) {
        return Shape{size.heads,         size.headWidth, size.hiddenWidth, size.blocks,        size.channels,
                     size.inputChannels, size.textWidth, size.imageWidth,  size.timestepWidth, size.patch[1]};
    };
    files.requireFit(sizesOf(DitConfig::parse(files.config(kTransformer2))) == sizesOf(config.transformer),
                     kTransformer2);
    if (std::error_code unknown; fs::equivalent(files.path(kTransformer), files.path(kTransformer2), unknown)) {
        throw InputError("wan.same_expert_twice", {{"path", files.path(kTransformer2).string()}});
    }
}

/// Wan 2.1's two I2V models have the same shapes too.
bool says720p(const std::string& name) {
    return name.find("720P") != std::string::npos || name.find("720p") != std::string::npos;
}

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    std::map<std::string, Json> configs;
    for (const auto& [key, part] : files.parts) configs[key] = part.config;
    PipelineConfig config = PipelineConfig::parse(files.variant, configs, files.json("model_index.json"));
    requireFittingParts(config, files);
    requireFittingNames(config, files);
    config.is720p =
        says720p(c10::str(files.root.filename(), files.path(kTransformer).filename(), repositoryOf(files.root)));
    return modelOf(config, configs.at(kTextEncoder), files);
}

std::unique_ptr<Model> outline(const Release& release, const ModelSource& source) {
    const std::map<std::string, Json> configs = releasedConfigs(release);
    PipelineConfig config = PipelineConfig::parse(release.variant, configs, Json::object());
    config.is720p = says720p(release.name);
    if (config.kind.experts == Experts::Both) {
        for (const Kind alone : {Kind{Experts::HighNoise}, Kind{Experts::LowNoise}}) {
            if (source.variant == alone.name(config.transformer)) config.kind = alone;
        }
    }
    return modelOf(config, configs.at(kTextEncoder), {.family = kFamily});
}

std::string adapterName(const std::string& module) {
    static const Renaming names = originalTransformer();
    return "diffusion_model." + names.locate(module).front().name;
}

}  // namespace danlu::wan
