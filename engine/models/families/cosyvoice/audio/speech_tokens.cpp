#include "models/families/cosyvoice/audio/speech_tokens.h"

#include "base/error.h"

namespace danlu::cosyvoice {
namespace {

constexpr double kRuledOut = -std::numeric_limits<double>::infinity();

/// An index, with a chance in proportion to its weight.
std::int64_t drawByWeight(const Tensor& weights, const Random& random) {
    const Tensor sums = weights.cumsum(0);
    return sums.le(sums[-1] * random.uniform()).sum().item<std::int64_t>();
}

}  // namespace

Unit languageResult(const LanguageConfig& config) {
    return {.name = "result",
            .reads = {"logits"},
            .run = passOn,
            .mayRead = config.qwen ? std::vector<std::string>{"cache"} : encoderCacheNames(config.body, "llm")};
}

TensorMap promptInputs(const LanguageConfig& config, const SpeechSequence& prompt, std::int64_t room,
                       const Placement& placement) {
    TensorMap inputs = languageInputs(config, std::span(&prompt, 1), placement.device);
    inputs.erase("targets");
    if (config.qwen) {
        inputs["cache"] = llamaCache(*config.qwen, inputs.at("order").size(1) + room, placement);
    } else {
        inputs.merge(emptyEncoderCache(config.body, "llm", placement));
    }
    return inputs;
}

std::int64_t drawSpeechToken(const Tensor& logits, std::span<const std::int64_t> earlier, const TokenSampling& sampling,
                             const Random& random) {
    const Tensor scores = logits.to(at::kDouble, /*non_blocking=*/false, /*copy=*/true);
    const auto [chances, tokens] = scores.softmax(0).topk(std::min(sampling.topCount, scores.numel()));
    const Tensor withinShare = (chances.cumsum(0) - chances).lt(sampling.topShare);
    const auto token = tokens[drawByWeight(chances * withinShare, random.at("likeliest"))].item<std::int64_t>();

    const auto repeats = std::ranges::count(earlier.last(std::min(std::ssize(earlier), sampling.window)), token);
    if (static_cast<double>(repeats) < static_cast<double>(sampling.window) * sampling.repeatedShare) return token;
    scores[token].fill_(kRuledOut);
    return drawByWeight(scores.softmax(0), random.at("other"));
}

Tensor generateSpeech(const LanguageConfig& config, const RunNetwork& run, const SpeechSequence& prompt,
                      SpeechLength length, const Random& random, const Placement& placement) {
    TensorMap inputs = promptInputs(config, prompt, length.most, placement);
    const std::int64_t promptLength = inputs.at("order").size(1);
    std::vector<std::int64_t> tokens;
    while (std::ssize(tokens) < length.most) {
        inputs = run(std::move(inputs));
        const Tensor logits = inputs.extract("logits").mapped().to(at::kCPU).to(at::kFloat).flatten();
        if (!logits.isfinite().all().item<bool>()) throw Error("cosyvoice_not_finite");
        if (std::ssize(tokens) < length.fewest) logits.slice(0, config.speechVocabulary).fill_(kRuledOut);
        const std::int64_t token = drawSpeechToken(logits, tokens, config.sampling, random.at(tokens.size()));
        if (token >= config.speechVocabulary) break;
        inputs["speech"] = upload(at::full({1, 1}, token, at::kLong), placement.device);
        if (config.qwen) inputs["offset"] = at::scalar_tensor(promptLength + std::ssize(tokens), at::kLong);
        tokens.push_back(token);
    }
    return at::tensor(tokens, at::kLong);
}

Tensor withShortSilences(const Tensor& tokens) {
    constexpr std::array kSilent{1, 2, 28, 29, 55, 248, 494, 2241, 2242, 2322, 2323};
    constexpr int kLongestSilence = 5;
    std::vector<std::int64_t> kept;
    int silence = 0;
    for (const std::int64_t token : std::span(tokens.const_data_ptr<std::int64_t>(), tokens.numel())) {
        silence = std::ranges::count(kSilent, token) > 0 ? silence + 1 : 0;
        if (silence <= kLongestSilence) kept.push_back(token);
    }
    return at::tensor(kept, at::kLong);
}

}  // namespace danlu::cosyvoice
