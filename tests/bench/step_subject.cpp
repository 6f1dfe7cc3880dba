#include "step_subject.h"

#include "adapters/adapter_set.h"
#include "models/families/hunyuan/objective.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/krea2/dit.h"
#include "models/families/minimax/objective.h"
#include "models/families/wan/objective.h"
#include "models/families/zimage/dit.h"
#include "models/shared/llama.h"
#include "nn/token_routing.h"
#include "nn/token_scores.h"

namespace danlu {
namespace {

StepSubject wanSubject(const Json& settings, const Shape& latents, std::int64_t textRows) {
    const auto config = wan::DitConfig::parse(settings);
    const auto sample = [=](const Random& random, const Placement& placement) {
        return wan::flowInputs(config, random.at(0).normal(latents), random.at(1).normal(latents), at::full({1}, 0.5),
                               std::array{random.at(2).normal({textRows, config.textWidth})}, placement);
    };
    return {wan::dit(config), flowLoss(), sample};
}

StepSubject hunyuanSubject(const Json& settings, const Shape& latents, std::int64_t textRows) {
    const auto config = hunyuan::DitConfig::parse(settings);
    const auto sample = [=](const Random& random, const Placement& placement) {
        const hunyuan::Caption caption{random.at(2).normal({textRows, config.textWidth}),
                                       random.at(3).normal({config.pooledWidth})};
        return flowTrainingInputs(hunyuan::flowLayout(config), random.at(0).normal(latents),
                                  random.at(1).normal(latents), at::full({1}, 0.5),
                                  {.texts = {hunyuan::asEncoded(caption)}}, placement);
    };
    return {hunyuan::dit(config), flowLoss(), sample};
}

/// The family's own functions are found by the type of its config.
template <class Config>
StepSubject pictureSubject(const Config& config, const Shape& latents, const Shape& caption) {
    const auto sample = [=](const Random& random, const Placement& placement) {
        const TensorMap text{{"text", random.at(2).normal(caption)}};
        return flowTrainingInputs(flowLayout(config), random.at(0).normal(latents), random.at(1).normal(latents),
                                  at::full({1}, 0.5), {.texts = {text}}, placement);
    };
    return {dit(config), flowLoss(), sample};
}

/// The case's config also has the scale of its loss, and the length of its sound.
StepSubject miniMaxSubject(const Json& settings, const Shape& latents, std::int64_t textRows) {
    const auto config = minimax::DitConfig::parse(settings);
    const std::shared_ptr<const Objective> objective = minimax::makeObjective(config);
    const double guidance = settings.at("guidance_loss");
    const Shape sound{1, SoundCodec::kChannels, config.soundChannels, settings.at("sound_latents")};
    const auto sample = [=](const Random& random, const Placement& placement) {
        const Example example{.media = {{kHasSound, at::ones({1})}},
                              .text = {{"text", random.at(2).normal({textRows, config.textWidth})}},
                              .sigma = 0.5,
                              .guidance = guidance,
                              .blankText = {{"text", random.at(3).normal({1, config.textWidth})}}};
        return objective->trainingInputs({random.at(0).normal(latents), random.at(4).normal(sound)},
                                         {random.at(1).normal(latents), random.at(5).normal(sound)}, {&example, 1},
                                         placement);
    };
    return {minimax::dit(config), objective->loss(), sample, guidance > 1};
}

StepSubject textSubject(const Json& settings, std::int64_t tokens) {
    const auto config = LlamaConfig::parse(settings, kQwen2);
    const auto sample = [=](const Random& random, const Placement& placement) -> TensorMap {
        const Tensor ids = random.uniform({1, tokens}, static_cast<double>(config.vocabulary - 1)).abs().to(at::kLong);
        return {{"ids", upload(ids, placement.device)}, {"targets", upload(ids.roll(-1), placement.device)}};
    };
    return {llamaWithOutput(config), tokenLoss(), sample};
}

}  // namespace

StepSubject StepSubject::of(const Json& description) {
    const Json& config = description.at("config");
    const std::int64_t textRows = description.at("text_rows");
    if (description.at("family") == "text") return textSubject(config, textRows);
    const Shape latents = description.at("latents");
    if (description.at("family") == "minimax") return miniMaxSubject(config, latents, textRows);
    if (description.at("family") == "zimage") {
        const auto parsed = zimage::DitConfig::parse(config);
        return pictureSubject(parsed, latents, {textRows, 1, parsed.textWidth});
    }
    if (description.at("family") == "krea2") {
        const auto parsed = krea2::DitConfig::parse(config);
        return pictureSubject(parsed, latents, {textRows, parsed.textStates, parsed.text.width});
    }
    return (description.at("family") == "wan" ? wanSubject : hunyuanSubject)(config, latents, textRows);
}

std::map<std::string, Shape> StepSubject::adaptedModules() const {
    std::map<std::string, Shape> modules = adaptableModules(network);
    // No trainer adapts MiniMax-H3's modulation.
    std::erase_if(modules, [](const auto& entry) { return entry.first.ends_with("adaln_proj.linear"); });
    return modules;
}

Batch StepSubject::batch(int ranks, at::ScalarType type, const Random& random) const {
    const auto load = [this, type, random](std::span<const int> slots, const Rank& rank) {
        TensorMap inputs = sample(random.at(slots.front()), {rank.device, type});
        inputs[kRoutingKeys] = routingKeys(std::array{random.at(slots.front())});
        return inputs;
    };
    return {
        std::vector<Bucket>(ranks), std::vector<int>(ranks), std::vector<std::string>(ranks), load, {}, {}, isGuided};
}

}  // namespace danlu
