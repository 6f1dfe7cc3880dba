#include "models/families/cosyvoice/specimens.h"

#include "models/api/voice_model.h"
#include "models/families/cosyvoice/audio/speech_tokens.h"
#include "models/families/cosyvoice/folder.h"
#include "models/families/cosyvoice/model_config.h"
#include "models/specimens/random_weights.h"
#include "nn/shape_kernels.h"
#include "nn/token_scores.h"

namespace danlu::cosyvoice {
namespace {

constexpr std::int64_t kGeneratedTokens = 3;

/// The released model, with less depth and narrower feed-forwards.
ModelConfig shallowCosyVoice(int version, bool isShort) {
    ModelConfig config = ModelConfig::released(version);
    LanguageConfig& language = config.language;
    for (EncoderConfig* stack : {&language.textEncoder, &language.body, &config.flow.encoder}) {
        stack->layers = 1;
        stack->feedForwardWidth = 512;
    }
    language.textVocabulary = language.speechVocabulary = config.flow.vocabulary = 256;
    if (language.qwen) {
        language.qwen->vocabulary = language.textVocabulary;
        language.qwen->layers = 2;
        language.qwen->feedForwardWidth = 512;
    }
    config.flow.unet.middleStages = config.flow.unet.blocksPerStage = 1;
    if (config.flow.dit) config.flow.dit->blocks = 2;
    if (isShort) config.vocoder.width = config.vocoder.pitchWidth = 32;
    return config;
}

Example recordingOfLength(const FlowConfig& flow, int tokens) {
    const Bucket length{static_cast<int>(tokens * kVoiceFramesPerSecond / flow.tokenRate), 1, 1};
    return {placeholderRecording(flow, length), {{kTextTokens, standIn({21}, at::kLong)}}};
}

SpeechSequence speechIn(const Example& example) {
    return {example.text.at(kTextTokens), example.media.at(kSpeechTokens), example.media.at(kSpeakerVector)};
}

Specimen speechLanguageSpecimen(const ModelConfig& config, int tokens) {
    const LanguageConfig& language = config.language;
    const auto inputs = [language](std::span<const Example> examples, const Placement& placement) {
        std::vector<SpeechSequence> sequences;
        std::ranges::transform(examples, std::back_inserter(sequences), speechIn);
        return languageTrainingInputs(language, std::move(sequences), examples, placement.device);
    };
    const auto preview = [language](const RunNetwork& run, const Example& example, const Placement& placement) {
        std::vector<Tensor> logits;
        // The tokens are drawn from other logits, so that every device goes on with the same ones.
        const RunNetwork recording = [&](TensorMap passed) {
            TensorMap outputs = run(std::move(passed));
            logits.push_back(outputs.at("logits"));
            outputs["logits"] = Random(logits.size()).normal(logits.back().sizes().vec());
            return outputs;
        };
        generateSpeech(language, recording, speechIn(example), {kGeneratedTokens, kGeneratedTokens}, Random(0),
                       placement);
        return at::cat(logits);
    };
    const Component network = withRandomWeights(languageModel(language), Random(0));
    // Rounding switches a ReLU whose input is near 0, which would drown all other errors in the gradients.
    for (const std::string& name : network.weights->names()) {
        if (name.ends_with(".w_1.bias") || name == "llm.embed.out.1.bias")
            network.weights->tensor(name).sign_().mul_(3);
    }
    return {network, tokenLoss(), languageResult(language), recordingOfLength(config.flow, tokens), inputs, preview};
}

Specimen flowSpecimen(const FlowConfig& flow, int tokens) {
    const auto preview = [flow](const RunNetwork& run, const Example& example, const Placement& placement) {
        const SpeechSequence speech = speechIn(example);
        return sampleMel(flow, run, {.tokens = speech.speech, .speaker = speech.speaker, .steps = 2, .guidance = 2},
                         placement);
    };
    return {
        withRandomWeights(cosyvoice::flow(flow), Random(0)), melLoss(), melVelocity(), recordingOfLength(flow, tokens),
        std::bind_front(flowTrainingInputs, flow),           preview};
}

Coder vocoderCoder(const VocoderConfig& config, std::int64_t frames) {
    const Component network = withRandomWeights(vocoder(config), Random(0));
    // The activations divide by these, and the last layer's result is an exponent.
    for (const std::string& name : network.weights->names()) {
        if (name.ends_with(".alpha")) network.weights->tensor(name).abs_().add_(0.5);
        if (name.ends_with(".weight_g")) network.weights->tensor(name).mul_(0.25);
    }
    return [config, network, frames](const Placement& placement) {
        const Tensor mel = Random(1).normal({frames, config.bins});
        return at::tensor(vocode(network, config, mel, Random(2), placement.device).samples);
    };
}

}  // namespace

Specimens specimens(const SpecimenScale& scale) {
    Specimens all;
    const int tokens = specimenTokens(scale);
    for (const int version : {1, 2, 3}) {
        const ModelConfig config = shallowCosyVoice(version, scale.isShort);
        all.trained.emplace_back(c10::str("llm-", version), [=] { return speechLanguageSpecimen(config, tokens); });
        all.trained.emplace_back(c10::str("flow-", version), [=] { return flowSpecimen(config.flow, tokens); });
        all.coders.emplace_back(c10::str("vocoder-", version),
                                [=] { return vocoderCoder(config.vocoder, tokens / 10); });
    }
    return all;
}

}  // namespace danlu::cosyvoice
