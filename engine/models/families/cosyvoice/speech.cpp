#include "models/families/cosyvoice/speech.h"

#include <ATen/core/grad_mode.h>

#include "base/error.h"
#include "models/families/cosyvoice/audio/speech_tokens.h"
#include "models/families/cosyvoice/flow/flow_inputs.h"
#include "models/families/cosyvoice/folder.h"
#include "models/families/cosyvoice/language/sentences.h"
#include "nn/out_of_memory.h"
#include "nn/pass.h"
#include "nn/shape_kernels.h"

namespace danlu::cosyvoice {
namespace {

// Speech tokens for each token of text, as the makers bound them.
constexpr std::int64_t kFewestSpeechTokens = 2;
constexpr std::int64_t kMostSpeechTokens = 20;
// For the planner.
constexpr std::int64_t kUsualPassageTokens = 80;
constexpr std::int64_t kUsualReferenceSeconds = 10;

/// A frozen network with all its weights on the device, for as long as the result lives.
RunNetwork residentNetwork(const Component& component, Unit last, const Placement& placement) {
    TensorMap weights;
    for (const Unit& unit : component.network) {
        for (const WeightSpec& spec : unit.weights) {
            const at::ScalarType type = spec.fullPrecision ? at::kFloat : placement.type;
            weights[spec.name] = component.weights->tensor(spec.name).to(placement.device, type);
        }
    }
    return [&component, last = std::move(last), weights = std::move(weights)](TensorMap activations) {
        Pass pass;
        const auto run = [&](const Unit& unit) {
            TensorMap inputs = activations;
            std::erase_if(inputs, [&](const auto& input) {
                return std::ranges::count(unit.reads, input.first) + std::ranges::count(unit.mayRead, input.first) == 0;
            });
            return unit.run(Weights(weights), inputs, pass);
        };
        for (const Unit& unit : component.network) {
            for (auto& [name, output] : run(unit)) activations[name] = std::move(output);
        }
        return run(last);
    };
}

template <class Work>
auto onDeviceOrHost(const Placement& placement, const Work& work) {
    try {
        return work(placement);
    } catch (const c10::Error& error) {
        if (!isOutOfMemory(error) || placement.device.is_cpu()) throw;
        return work(Placement{});
    }
}

/// What comes before each passage. An instruction takes the place of the reference, and of the speaker.
SpeechSequence openingFor(const SpeechChain& chain, const std::string& instruction, const Tensor& speaker,
                          const TensorMap& reference) {
    const Tensor nothing = at::empty({0}, at::kLong);
    if (!instruction.empty()) return {chain.tokenize(instruction), nothing};
    if (!reference.contains(kTextTokens)) return {chain.tokenize(chain.usualInstruction()), nothing, speaker};
    return {reference.at(kTextTokens), alignedRecording(chain.config.flow, reference).first, speaker};
}

std::vector<Tensor> speechTokensFor(const SpeechChain& chain, const RunNetwork& run, const SpeechSequence& opening,
                                    const std::vector<std::string>& passages, const SpeechSampling& settings,
                                    const Placement& placement) {
    std::vector<Tensor> spoken;
    std::int64_t room = settings.maxTokens > 0 ? settings.maxTokens : std::numeric_limits<std::int64_t>::max();
    for (std::size_t index = 0; index < passages.size() && room > 0; ++index) {
        const Tensor text = chain.tokenize(passages[index]);
        const SpeechLength length{kFewestSpeechTokens * text.numel(), std::min(room, kMostSpeechTokens * text.numel())};
        spoken.push_back(generateSpeech(chain.config.language, run,
                                        {at::cat({opening.text, text}), opening.speech, opening.speaker}, length,
                                        Random(settings.seed).at("tokens").at(index), placement));
        room -= spoken.back().numel();
        if (chain.config.version() == 3) spoken.back() = withShortSilences(spoken.back());
    }
    return spoken;
}

}  // namespace

std::pair<std::string, std::string> instructionAndWords(const std::string& text) {
    for (const std::string_view mark : {"<|endofprompt|>", "<endofprompt>"}) {
        if (const std::size_t start = text.find(mark); start != std::string::npos)
            return {text.substr(0, start + mark.size()), text.substr(start + mark.size())};
    }
    return {"", text};
}

Tensor SpeechChain::tokenize(const std::string& text) const {
    return at::tensor(tokenizer->encode(text, kMostTextTokens), at::kLong);
}

std::string SpeechChain::usualInstruction() const {
    return config.version() == 3 ? "You are a helpful assistant.<|endofprompt|>" : "";
}

std::string SpeechChain::instructed(const std::string& text) const {
    return instructionAndWords(text).first.empty() ? usualInstruction() + text : text;
}

std::int64_t SpeechChain::longestOf(std::span<const std::string> texts) const {
    std::int64_t longest = 0;
    for (const std::string& text : texts) {
        // No token is shorter than a byte.
        if (std::ssize(text) <= longest) continue;
        longest = std::max(longest, tokenizer ? std::ssize(tokenizer->encode(text, kMostTextTokens))
                                              : std::min(kMostTextTokens, (std::ssize(text) + 1) / 2));
    }
    return longest;
}

TensorMap SpeechChain::referenceOf(const Voice& voice) const {
    TensorMap reference = voice.reference;
    const std::string transcript = normaliseForSpeech(voice.transcript);
    if (!reference.empty() && !transcript.empty()) reference[kTextTokens] = tokenize(instructed(transcript));
    return reference;
}

Sound SpeechChain::speak(const RunNetwork& run, const std::string& text, const Voice& voice,
                         const SpeechSampling& settings, const Placement& placement) const {
    const at::NoGradGuard unrecorded;
    const auto [instruction, words] = instructionAndWords(text);
    const std::vector<std::string> passages = spokenPassages(words, *tokenizer);
    if (passages.empty()) throw InputError("cosyvoice_nothing_to_say", {{"text", text}});
    const Tensor speaker = voice.vector.defined() ? voice.vector : at::zeros({config.flow.speakerWidth});
    const TensorMap reference = referenceOf(voice);
    const SpeechSequence opening = openingFor(*this, instruction, speaker, reference);

    const auto tokensBy = [&](const RunNetwork& network, const Placement& where) {
        return speechTokensFor(*this, network, opening, passages, settings, where);
    };
    const std::vector<Tensor> spoken =
        !trainsFlow ? tokensBy(run, placement) : onDeviceOrHost(placement, [&](const Placement& where) {
            return tokensBy(residentNetwork(language, languageResult(config.language), where), where);
        });

    const Random random(settings.seed);
    const auto melsBy = [&](const RunNetwork& network, const Placement& where) {
        std::vector<Tensor> drawn;
        for (const Tensor& tokens : spoken) {
            const FlowRequest request{tokens,         speaker,           reference,
                                      settings.steps, settings.guidance, random.at("mel").at(drawn.size())};
            drawn.push_back(sampleMel(config.flow, network, request, where));
        }
        return drawn;
    };
    const std::vector<Tensor> mels =
        trainsFlow ? melsBy(run, placement) : onDeviceOrHost({placement.device}, [&](const Placement& where) {
            return melsBy(residentNetwork(flow, melVelocity(), where), where);
        });

    Sound sound{.rate = config.vocoder.rate};
    for (const Tensor& mel : mels) {
        const Sound passage = onDeviceOrHost(placement, [&](const Placement& where) {
            return vocode(vocoder, config.vocoder, mel, random.at("source").at(sound.samples.size()), where.device);
        });
        sound.samples.insert(sound.samples.end(), passage.samples.begin(), passage.samples.end());
    }
    return sound;
}

PreviewLoad SpeechChain::previewLoad(const SpeechSampling& settings, const Placement& placement) const {
    const std::int64_t text = settings.prompts.empty() ? kUsualPassageTokens / 2 : longestOf(settings.prompts);
    const std::int64_t passage = std::clamp<std::int64_t>(text, 1, kUsualPassageTokens);
    const auto bounded = [&](std::int64_t tokens) {
        return settings.maxTokens > 0 ? std::min<std::int64_t>(tokens, settings.maxTokens) : tokens;
    };
    const std::int64_t most = bounded(kMostSpeechTokens * passage);
    const std::int64_t seconds = settings.reference.empty() ? 0 : kUsualReferenceSeconds;
    const std::int64_t given = seconds * config.flow.tokenRate;
    if (trainsFlow) return flowPreviewLoad(config.flow, given + most, settings.steps, placement);

    const std::int64_t instruction = longestOf(std::array{usualInstruction()});
    const SpeechSequence prompt{standIn({instruction + passage + seconds * kUsualTextTokensPerSecond}, at::kLong),
                                standIn({given}, at::kLong), standIn({config.flow.speakerWidth}, at::kFloat)};
    TensorMap inputs = promptInputs(config.language, prompt, most, placement);
    // CosyVoice-300M's cache grows as it is used, so it is measured full. It holds one distance more than keys.
    for (const std::string& name : encoderCacheNames(config.language.body, "llm")) {
        Tensor& memory = inputs.at(name);
        memory = memory.new_empty({1, most + (name.ends_with(".distances") ? 1 : 0), memory.size(2), memory.size(3)});
    }
    return {inputs, static_cast<int>(bounded(text * config.flow.tokenRate / kUsualTextTokensPerSecond))};
}

}  // namespace danlu::cosyvoice
