#include "models/families/wan/pipeline.h"
#include "models/shared/noise.h"

#include "base/error.h"
#include "models/discovery/config_reader.h"
#include "models/discovery/expert_names.h"
#include "models/families/wan/defaults.h"
#include "models/families/wan/layouts.h"
#include "models/families/wan/objective.h"
#include "models/families/wan/picture_coder.h"
#include "models/families/wan/releases.h"
#include "models/shared/experts.h"
#include "models/shared/solvers.h"
#include "tokenizers/cleaning/caption_cleaning.h"
#include "tokenizers/tokenizer.h"
#include "weights/checksum.h"
#include "weights/hub/hub_cache.h"

namespace danlu::wan {
namespace {

constexpr int kHighNoise = 0;
constexpr int kLowNoise = 1;

std::vector<Expert> expertsOf(Experts experts) {
    if (experts == Experts::Both) {
        return {{"high_noise", "high_noise.", kTransformer}, {"low_noise", "low_noise.", kTransformer2}};
    }
    if (experts == Experts::None) return {Expert{}};
    return {{.name = experts == Experts::HighNoise ? "high_noise" : "low_noise"}};
}

class Pipeline final : public VideoModel {
public:
    /// `files` are empty for an outline.
    Pipeline(Design design, ModelFiles files)
        : m_design(std::move(design)),
          m_files(std::move(files)),
          m_experts(expertsOf(m_design.kind.experts)),
          m_dit{networkOfExperts(dit(m_design.transformer), m_experts), nullptr},
          m_textEncoder{umt5Network(m_design.textEncoder), nullptr},
          m_pictures(m_design, m_files) {
        if (m_files.parts.empty()) return;
        std::map<std::string, std::shared_ptr<const TensorSource>> byPrefix;
        for (const Expert& expert : m_experts) byPrefix[expert.prefix] = m_files.weights(expert.component);
        m_dit.weights = byPrefix.size() == 1 ? byPrefix.begin()->second : joinWeights(byPrefix);
        m_textEncoder.weights = m_files.weights(kTextEncoder);
        m_tokenizer = m_files.tokenizer(kTokenizer);
    }

    [[nodiscard]] Json defaults(bool fullFinetune) const override {
        Json settings = jobDefaults(m_design, fullFinetune);
        // With experts, the shift also divides the steps between them, so the makers' value stays.
        if (m_design.kind.experts != Experts::None) return settings;
        const Json scheduler = m_files.json("scheduler/scheduler_config.json");
        settings["preview.shift"] =
            ConfigReader(scheduler, "scheduler").positive("flow_shift", settings["preview.shift"]);
        return settings;
    }

    [[nodiscard]] Geometry geometry() const override {
        return {static_cast<int>(m_design.vae.spatialStride * m_design.transformer.patch[1]),
                static_cast<int>(m_design.vae.temporalStride)};
    }

    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& caption) const override {
        if (!m_tokenizer) return std::nullopt;
        return CaptionLength::of(m_tokenizer->encode(cleanWanPrompt(caption), CaptionLength::kUncut), kTextRows);
    }

    [[nodiscard]] std::string textIdentity() const override {
        // The ids of a varied text tell tokenizers apart, whichever files they were read from.
        const Json probe = tokenize("A quick brown fox, 12 lazy dogs; 一个红色圆形向左移动。");
        return checksumOf(m_files.config(kTextEncoder).dump() + probe.dump() + fingerprint(*m_textEncoder.weights));
    }

    [[nodiscard]] std::string mediaIdentity() const override { return m_pictures.identity(); }

    [[nodiscard]] std::vector<TensorMap> encodeTexts(std::span<const std::string> texts,
                                                     const Placement& placement) const override {
        return encodeWithT5(m_textEncoder, texts, std::bind_front(&Pipeline::tokenize, this), placement);
    }

    [[nodiscard]] TensorMap encodeMedia(const Frames& frames, const Placement& placement) const override {
        return m_pictures.encodeClip(frames, placement);
    }

    [[nodiscard]] const Component& trainable() const override { return m_dit; }
    [[nodiscard]] Unit loss() const override { return holdsFirstFrame() ? flowLossWithHeldFrames() : flowLoss(); }

    [[nodiscard]] int expertFor(double sigma) const override {
        return m_experts.size() > 1 && sigma < m_design.boundary ? kLowNoise : kHighNoise;
    }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        std::vector<TensorMap> media;
        std::vector<Tensor> latents;
        std::vector<Tensor> noise;
        std::vector<Tensor> texts;
        std::vector<float> sigmas;
        std::vector<float> held;
        for (const Example& example : examples) {
            const Tensor& clean = latents.emplace_back(media.emplace_back(example.media).at("latents"));
            noise.push_back(drawNoise(example.random.at("noise"), clean.sizes(), placement.device));
            texts.push_back(example.text.at("text"));
            sigmas.push_back(static_cast<float>(example.sigma));
            // Holding a still's only frame would leave nothing to learn.
            held.push_back(clean.size(1) > 1 && std::ranges::count(example.heldFrames, 0) > 0 ? 1 : 0);
        }
        StartFrames start = stackStarts(media);
        if (holdsFirstFrame()) start.held_B = at::tensor(held);
        return flowInputs(m_design.transformer, at::stack(latents), at::stack(noise), at::tensor(sigmas), texts,
                          placement, start);
    }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const override {
        std::int64_t longest = 1;
        for (const std::string& caption : captions) {
            longest = std::max(longest, std::ssize(tokenize(caption)));
        }
        TensorMap media{{"latents", at::empty(noiseShape(bucket), at::kMeta)}};
        if (m_design.transformer.readsStartLatents()) media["start_latents"] = at::empty(noiseShape(bucket), at::kMeta);
        if (const auto& clip = m_design.imageEncoder) {
            media["start_features"] = at::empty({clip->tokens(), clip->width}, at::kMeta);
        }
        return {media, {{"text", at::empty({longest, m_design.transformer.textWidth}, at::kMeta)}}};
    }

    [[nodiscard]] Workload workload(const Bucket& bucket) const override {
        const auto real = [](std::int64_t count) { return static_cast<double>(count); };
        const double tokens =
            real(c10::multiply_integers(noiseShape(bucket))) / real(m_design.transformer.patchWidth());
        const double width = real(m_design.transformer.width());
        const double perToken = 2 * width * real(m_design.transformer.blocks);
        return {tokens * perToken * (6 * width + 2 * real(m_design.transformer.hiddenWidth)),
                tokens * perToken * 2 * tokens, static_cast<int>(m_design.transformer.heads)};
    }

    [[nodiscard]] Unit result() const override { return wholePrediction(); }

    [[nodiscard]] Shape noiseShape(const Bucket& bucket) const override {
        return {m_design.vae.latentChannels, (bucket.frames - 1) / m_design.vae.temporalStride + 1,
                bucket.height / m_design.vae.spatialStride, bucket.width / m_design.vae.spatialStride};
    }

    [[nodiscard]] StartImage startImage() const override {
        if (m_design.transformer.readsStartLatents()) return StartImage::Required;
        return holdsFirstFrame() ? StartImage::Optional : StartImage::Unused;
    }

    [[nodiscard]] TensorMap encodeStart(const Frames& image, int frames, const Placement& placement) const override {
        return m_pictures.encodeStart(image, frames, placement);
    }

    [[nodiscard]] Tensor sample(const Denoise& denoise, const Tensor& noise, const TensorMap& prompt,
                                const TensorMap& negative, const VideoSampling& settings,
                                const Placement& placement) const override {
        const DitConfig& config = m_design.transformer;
        StartFrames start = stackStarts({&prompt, 1});
        if (holdsFirstFrame() && start.latents_BCTHW.defined()) start.held_B = at::ones({1});
        const auto withHeldFrame = [&](const Tensor& latents) {
            if (!start.held_B.defined()) return latents;
            return at::cat({upload(start.latents_BCTHW, placement.device), latents.slice(2, 1)}, 2);
        };
        const Velocity velocity = [&](const Tensor& latents, double timestep) {
            const int expert = expertFor(timestep / 1000);
            const auto predict = [&](const TensorMap& text) {
                const Tensor timesteps = at::full({1}, timestep, latents.options());
                TensorMap inputs =
                    ditInputs(config, withHeldFrame(latents), timesteps, {&text.at("text"), 1}, placement, start);
                return fromOutputPatches(config, denoise(std::move(inputs), expert).at("prediction"), latents.sizes());
            };
            Tensor wanted = predict(prompt);
            if (settings.guidance <= 1) return wanted;
            const bool isLow = expert == kLowNoise || m_design.kind.experts == Experts::LowNoise;
            return at::lerp(predict(negative), wanted,
                            isLow ? settings.lowNoiseGuidance.value_or(settings.guidance) : settings.guidance);
        };
        return withHeldFrame(
            sampleUniPc(velocity, upload(noise.unsqueeze(0), placement.device), settings.steps, settings.shift));
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        return m_pictures.decode(latents, placement);
    }

    [[nodiscard]] std::string adapterName(const std::string& module) const override { return wan::adapterName(module); }

    [[nodiscard]] std::vector<Expert> experts() const override { return m_experts; }
    [[nodiscard]] const ModelFiles& files() const override { return m_files; }

private:
    [[nodiscard]] bool holdsFirstFrame() const { return m_design.kind.holdsFirstFrame; }

    [[nodiscard]] std::vector<std::int64_t> tokenize(std::string_view text) const {
        // An outline plans for the longest text.
        return m_tokenizer ? m_tokenizer->encode(cleanWanPrompt(text), kTextRows)
                           : std::vector<std::int64_t>(kTextRows);
    }

    Design m_design;
    ModelFiles m_files;
    std::vector<Expert> m_experts;
    Component m_dit;
    Component m_textEncoder;
    PictureCoder m_pictures;
    std::unique_ptr<Tokenizer> m_tokenizer;
};

void requireFittingParts(const Design& design, const ModelFiles& files) {
    const auto require = [&](bool fits, const char* part) {
        if (!fits) throw InputError("model_parts_differ", {{"path", files.path(part).string()}});
    };
    require(design.vae.latentChannels == design.transformer.channels, kVae);
    require(design.textEncoder.width == design.transformer.textWidth, kTextEncoder);
    if (design.imageEncoder) require(design.imageEncoder->width == design.transformer.imageWidth, kImageEncoder);
    if (!files.has(kTransformer2)) return;
    const auto sizesOf = [](const DitConfig& config) {
        return Shape{config.heads,         config.headWidth, config.hiddenWidth, config.blocks,        config.channels,
                     config.inputChannels, config.textWidth, config.imageWidth,  config.timestepWidth, config.patch[1]};
    };
    require(sizesOf(DitConfig::parse(files.config(kTransformer2))) == sizesOf(design.transformer), kTransformer2);
    if (std::error_code unknown; fs::equivalent(files.path(kTransformer), files.path(kTransformer2), unknown)) {
        throw InputError("wan.same_expert_twice", {{"path", files.path(kTransformer2).string()}});
    }
}

/// The experts have the same shapes, and musubi-tuner names them in the other order.
void requireFittingNames(const Design& design, const ModelFiles& files) {
    if (!files.checksExpertNames) return;
    for (const Expert& expert : expertsOf(design.kind.experts)) {
        const fs::path& path = files.path(expert.component);
        std::optional<ExpertName> name = ExpertName::of(path);
        if (!name && path.parent_path().filename() == kTransformer2) name = {.isHigh = false, .isPlain = true};
        if (!name || name->expert() == expert.name) continue;
        const Json arguments{{"path", path.string()}, {"named", Message{"part." + name->expert()}}};
        if (!expert.name.empty()) throw InputError("wan.expert_swapped", arguments);
        if (name->isPlain && sizeName(design.transformer) == "14B") throw InputError("wan.expert_as_whole", arguments);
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
    Design design = Design::parse(files.variant, configs, files.json("model_index.json"));
    requireFittingParts(design, files);
    requireFittingNames(design, files);
    design.is720p =
        says720p(c10::str(files.root.filename(), files.path(kTransformer).filename(), repositoryOf(files.root)));
    return std::make_unique<Pipeline>(std::move(design), files);
}

std::unique_ptr<Model> outline(const Release& release) {
    Design design = Design::parse(release.variant, releasedConfigs(release), Json::object());
    design.is720p = says720p(release.name);
    return std::make_unique<Pipeline>(std::move(design), ModelFiles());
}

std::string adapterName(const std::string& module) {
    static const Renaming names = originalTransformer();
    return "diffusion_model." + names.locate(module).front().name;
}

}  // namespace danlu::wan
