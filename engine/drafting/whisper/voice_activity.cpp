#include "drafting/whisper/voice_activity.h"

#include <cmath>

#include "models/shared/mel.h"

namespace danlu::whisper {
namespace {

/// OpenAI's threshold for a text that has failed.
constexpr double kPoorLogProbability = -1;

constexpr std::int64_t kLevelFrame = kWhisperRate / 20;

/// In decibels from full scale.
Tensor levelsOf(const Tensor& samples) {
    return 10 * samples.unfold(0, kLevelFrame, kLevelFrame).var(1, /*unbiased=*/false).clamp_min(1e-10).log10();
}

/// The model doubts in three ways: it expects no speech, it would rather name a sound than write words, or it cannot
/// tell the language. Each release relies on another of them.
double doubtOf(const FirstImpression& impression, const DecodedText& text) {
    const double language = impression.languages.at(impression.likeliestLanguage());
    return 1 - (1 - impression.noSpeech) * (1 - text.soundTag) * std::sqrt(language);
}

}  // namespace

bool risesAndFalls(const Tensor& samples) {
    constexpr double kSilenceDecibels = -60;
    constexpr double kLeastSwingDecibels = 4;
    if (samples.size(0) < 2 * kLevelFrame) return false;
    const Tensor levels = levelsOf(samples);
    const auto loudest = levels.max().item<double>();
    return loudest > kSilenceDecibels && loudest - levels.quantile(0.1).item<double>() > kLeastSwingDecibels;
}

double voicedSeconds(const Tensor& samples) {
    const Tensor levels = levelsOf(samples);
    return (levels > levels.max() - 20).sum().item<double>() * kLevelFrame / kWhisperRate;
}

double quietMiddle(const Tensor& samples) {
    constexpr std::int64_t kFrames = 4;
    const Tensor levels = levelsOf(samples).unfold(0, kFrames, 1).mean(1);
    const std::int64_t quarter = levels.size(0) / 4;
    const std::int64_t frame = quarter + levels.slice(0, quarter, -quarter).argmin().item<std::int64_t>() + kFrames / 2;
    return static_cast<double>(frame * kLevelFrame) / kWhisperRate;
}

bool deservesRetry(const FirstImpression& impression, const DecodedText& text) {
    return (!text.isFinished || text.meanLogProbability < kPoorLogProbability) && doubtOf(impression, text) < 0.5;
}

bool isSpeech(const FirstImpression& impression, const DecodedText& text) {
    // The less sure it is that somebody speaks, the surer it must be of the words.
    return text.isFinished && !text.tokens.empty() && std::exp(text.meanLogProbability) > doubtOf(impression, text);
}

bool echoesPrompt(std::string_view text, std::string_view prompt) {
    const std::size_t comma = prompt.find("，");
    if (comma == std::string_view::npos) return false;
    const std::string_view second = prompt.substr(comma + std::string_view("，").size());
    return text.find(prompt.substr(0, comma)) != std::string_view::npos ||
           text.find(second.substr(0, second.find("。"))) != std::string_view::npos;
}

}  // namespace danlu::whisper
