#include "models/api/voice_model.h"
#include "models/families/causal_lm/causal_lm.h"
#include "models/families/cosyvoice/audio/speech_tokens.h"
#include "models/families/cosyvoice/folder.h"
#include "models/families/cosyvoice/model_config.h"
#include "nn/shape_kernels.h"
#include "nn/token_scores.h"
#include "runner/acceptance/specimens.h"
#include "runner/probes/synthetic.h"

namespace danlu::acceptance {
namespace {

constexpr std::int64_t kGeneratedTokens = 3;

int sequenceTokens(const Scale& scale) {
    return scale.isShort ? 37 : 1051;
}

/// The released model, with less depth and narrower feed-forwards.
cosyvoice::ModelConfig shallowCosyVoice(int version, bool isShort) {
    cosyvoice::ModelConfig config = cosyvoice::ModelConfig::released(version);
    cosyvoice::LanguageConfig& language = config.language;
    for (cosyvoice::EncoderConfig* stack : {&language.textEncoder, &language.body, &config.flow.encoder}) {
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
    if (isShort) config.vocoder.width = config.vocoder.pitchWidth = 32;
    return config;
}

Example recordingOf(const cosyvoice::FlowConfig& flow, int tokens) {
    const Bucket length{static_cast<int>(tokens * kVoiceFramesPerSecond / flow.tokenRate), 1, 1};
    return {placeholderRecording(flow, length), {{cosyvoice::kTextTokens, standIn({21}, at::kLong)}}};
}

cosyvoice::SpeechSequence speechIn(const Example& example) {
    return {example.text.at(cosyvoice::kTextTokens), example.media.at(cosyvoice::kSpeechTokens),
            example.media.at(kSpeakerVector)};
}

Specimen speechLanguageSpecimen(const cosyvoice::ModelConfig& config, int tokens) {
    const cosyvoice::LanguageConfig& language = config.language;
    const auto inputs = [language](std::span<const Example> examples, const Placement& placement) {
        std::vector<cosyvoice::SpeechSequence> sequences;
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
    return {network, tokenLoss(), languageResult(language), recordingOf(config.flow, tokens), inputs, preview};
}

Specimen flowSpecimen(const cosyvoice::FlowConfig& flow, int tokens) {
    const auto preview = [flow](const RunNetwork& run, const Example& example, const Placement& placement) {
        const cosyvoice::SpeechSequence speech = speechIn(example);
        return sampleMel(flow, run, {.tokens = speech.speech, .speaker = speech.speaker, .steps = 2, .guidance = 2},
                         placement);
    };
    return {withRandomWeights(cosyvoice::flow(flow), Random(0)),
            cosyvoice::melLoss(),
            cosyvoice::melVelocity(),
            recordingOf(flow, tokens),
            std::bind_front(cosyvoice::flowTrainingInputs, flow),
            preview};
}

Coder vocoderCoder(const cosyvoice::VocoderConfig& config, std::int64_t frames) {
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

Specimen writerSpecimen(const Json& settings, int tokens) {
    const LlamaConfig config = LlamaConfig::parse(settings);
    const std::shared_ptr<const Model> model = language::openWriter(config, {});
    const auto preview = [config](const RunNetwork& run, const Example& example, const Placement& placement) {
        const Tensor ids = upload(example.media.at("ids").unsqueeze(0), placement.device);
        const Tensor cache = llamaCache(config, ids.size(1), placement);
        std::vector<Tensor> logits;
        for (std::int64_t offset = 0, end = ids.size(1) - kGeneratedTokens; end <= ids.size(1); offset = end++) {
            const TensorMap inputs{
                {"ids", ids.slice(1, offset, end)}, {"cache", cache}, {"offset", at::tensor(offset)}};
            logits.push_back(run(inputs).at("logits"));
        }
        return at::cat(logits);
    };
    return {withRandomWeights(model->trainable().network, Random(0)),
            model->loss(),
            model->result(),
            model->placeholder({tokens, 1, 1}, {}),
            std::bind_front(&Model::trainingInputs, model),
            preview};
}

}  // namespace

FamilySpecimens cosyVoiceSpecimens(const Scale& scale) {
    FamilySpecimens specimens{.family = "cosyvoice"};
    const int tokens = sequenceTokens(scale);
    for (const int version : {1, 2}) {
        const cosyvoice::ModelConfig config = shallowCosyVoice(version, scale.isShort);
        specimens.trained.emplace_back(c10::str("llm-", version),
                                       [=] { return speechLanguageSpecimen(config, tokens); });
        specimens.trained.emplace_back(c10::str("flow-", version), [=] { return flowSpecimen(config.flow, tokens); });
        specimens.coders.emplace_back(c10::str("vocoder-", version),
                                      [=] { return vocoderCoder(config.vocoder, tokens / 10); });
    }
    return specimens;
}

FamilySpecimens textSpecimens(const Scale& scale) {
    FamilySpecimens specimens{.family = "text"};
    // SmolLM2 and the smallest Qwen2.5 have heads of 64, and the larger models of 128.
    for (const auto& [type, headWidth] : {std::pair("llama", 64), std::pair("qwen2", 128)}) {
        const Json config{{"model_type", type},           {"vocab_size", 1001},
                          {"hidden_size", 4 * headWidth}, {"num_hidden_layers", 2},
                          {"num_attention_heads", 4},     {"num_key_value_heads", 2},
                          {"intermediate_size", 512},     {"tie_word_embeddings", headWidth == 64}};
        specimens.trained.emplace_back(
            type, [config, tokens = sequenceTokens(scale)] { return writerSpecimen(config, tokens); });
    }
    return specimens;
}

}  // namespace danlu::acceptance
