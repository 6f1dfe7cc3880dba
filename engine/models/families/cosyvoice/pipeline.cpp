#include "models/families/cosyvoice/pipeline.h"

#include "models/families/cosyvoice/audio/features_encoder.h"
#include "models/families/cosyvoice/audio/speech_tokens.h"
#include "models/families/cosyvoice/language/tokenizers.h"
#include "models/families/cosyvoice/speech.h"
#include "nn/shape_kernels.h"
#include "nn/token_scores.h"

namespace danlu::cosyvoice {
namespace {

/// In an encoded transcript that begins with an instruction: a 1 for each of that instruction's tokens.
constexpr const char* kInstructed = "instructed";

SpeechChain chainOf(const ModelFiles& files, const ModelConfig& config) {
    const auto weightsOf = [&](const char* key) { return files.has(key) ? files.weights(key) : nullptr; };
    SpeechChain chain{.config = config,
                      .language = {languageModel(config.language), weightsOf(kTransformer)},
                      .flow = {flow(config.flow), weightsOf(kFlow)},
                      .vocoder = {vocoder(config.vocoder), weightsOf(kVocoder)},
                      .trainsFlow = files.trainedPart == kFlow};
    if (files.has(kTokenizer)) {
        const fs::path& path = files.path(kTokenizer);
        const std::int64_t vocabulary = config.language.textVocabulary;
        chain.tokenizer = config.version() == 1 ? whisperTokenizer(path, config.languages, vocabulary)
                                                : qwenTokenizer(path, config.version(), vocabulary);
    }
    return chain;
}

class VoicePipeline final : public VoiceModel {
public:
    VoicePipeline(ModelFiles files, const ModelConfig& config, const fs::path& folder)
        : m_files(std::move(files)),
          m_chain(chainOf(m_files, config)),
          m_recordings(folder / config.speechTokenizerFile(), folder / kSpeakerEncoderFile, config.flow) {}

    [[nodiscard]] Json defaults(bool fullFinetune) const override {
        Json values = config().jobDefaults(m_chain.trainsFlow, fullFinetune);
        values["train.part"] = m_files.trainedPart;
        return values;
    }
    [[nodiscard]] Geometry geometry() const override { return {.sideMultiple = 1, .frameStride = 1}; }

    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& caption) const override {
        if (!m_chain.tokenizer) return std::nullopt;
        return CaptionLength::of(m_chain.tokenizer->encode(m_chain.instructed(caption), CaptionLength::kUncut),
                                 kMostTextTokens);
    }

    [[nodiscard]] std::string recordingIdentity() const override { return m_recordings.identity(); }
    [[nodiscard]] TensorMap encodeRecording(const Sound& sound) const override { return m_recordings.encode(sound); }
    [[nodiscard]] TensorMap encodeTranscript(const std::string& transcript) const override {
        const std::string text = m_chain.instructed(transcript);
        TensorMap encoded{{kTextTokens, m_chain.tokenize(text)}};
        if (const std::string instruction = instructionAndWords(text).first; !instruction.empty())
            encoded[kInstructed] = at::ones({m_chain.tokenize(instruction).numel()});
        return encoded;
    }

    [[nodiscard]] const Component& trainable() const override {
        return m_chain.trainsFlow ? m_chain.flow : m_chain.language;
    }
    [[nodiscard]] Unit loss() const override { return m_chain.trainsFlow ? melLoss() : tokenLoss(); }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        if (m_chain.trainsFlow) return flowTrainingInputs(config().flow, examples, placement);
        std::vector<SpeechSequence> sequences;
        for (const Example& example : examples) {
            // As in the makers' inference, an instruction takes the place of the speaker.
            sequences.push_back({example.text.at(kTextTokens), example.media.at(kSpeechTokens),
                                 example.text.contains(kInstructed) ? Tensor() : example.media.at(kSpeakerVector)});
            if (config().version() == 3 && example.text.contains(kInstructed))
                sequences.back().instructionLength = example.text.at(kInstructed).numel();
        }
        return languageTrainingInputs(config().language, std::move(sequences), examples, placement.device);
    }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const override {
        std::vector<std::string> texts;
        for (const std::string& caption : captions) texts.push_back(m_chain.instructed(caption));
        const std::int64_t longest = m_chain.longestOf(texts);
        return {placeholderRecording(config().flow, bucket),
                {{kTextTokens, standIn({longest > 0 ? longest : usualTextTokens(bucket)}, at::kLong)}}};
    }

    [[nodiscard]] Workload workload(const Bucket& bucket) const override {
        if (m_chain.trainsFlow) return flowWorkload(config().flow, bucket);
        return languageWorkload(config().language, usualTextTokens(bucket),
                                bucket.frames * config().flow.tokenRate / kVoiceFramesPerSecond);
    }

    [[nodiscard]] Unit result() const override {
        return m_chain.trainsFlow ? melVelocity() : languageResult(config().language);
    }
    [[nodiscard]] PreviewLoad previewLoad(const SpeechSampling& settings, const Placement& placement) const override {
        return m_chain.previewLoad(settings, placement);
    }
    [[nodiscard]] Sound speak(const RunNetwork& run, const std::string& text, const Voice& voice,
                              const SpeechSampling& settings, const Placement& placement) const override {
        return m_chain.speak(run, text, voice, settings, placement);
    }
    [[nodiscard]] std::map<std::string, Voice> voices() const override {
        return m_files.has(kTransformer) ? readVoices(m_files, config()) : std::map<std::string, Voice>();
    }

    [[nodiscard]] std::string adapterName(const std::string& module) const override { return module; }
    [[nodiscard]] std::vector<Expert> experts() const override { return {{.component = trainedComponent()}}; }
    [[nodiscard]] const ModelFiles& files() const override { return m_files; }

    void writeFolder(const fs::path& folder, const std::function<Tensor(const std::string&)>& weights,
                     const std::map<std::string, Voice>& newVoices) const override {
        writeNetworks(folder, m_files, config(), trainedComponent(), weights);
        std::map<std::string, Voice> tokenized;
        for (const auto& [speaker, voice] : newVoices)
            tokenized[speaker] = {voice.vector, voice.exportsReference ? m_chain.referenceOf(voice) : TensorMap()};
        writeVoices(folder, m_files, config(), tokenized);
    }

private:
    [[nodiscard]] const ModelConfig& config() const { return m_chain.config; }
    [[nodiscard]] const char* trainedComponent() const { return m_chain.trainsFlow ? kFlow : kTransformer; }

    static std::int64_t usualTextTokens(const Bucket& bucket) {
        return 1 + bucket.frames * kUsualTextTokensPerSecond / kVoiceFramesPerSecond;
    }

    ModelFiles m_files;
    SpeechChain m_chain;
    RecordingEncoder m_recordings;
};

}  // namespace

std::unique_ptr<Model> open(const ModelFiles& files) {
    // All networks are built from the language model's config, so one that the job takes from elsewhere must match it.
    for (const auto& [key, section] : {std::pair<const char*, const char*>(kFlow, "flow"), {kVocoder, "hift"}}) {
        if (files.replaced.contains(key))
            files.requireFit(files.config(key).at(section) == files.config(kTransformer).at(section), key);
    }
    return std::make_unique<VoicePipeline>(files, ModelConfig::parse(files.config(kTransformer)), files.configFolder());
}

std::unique_ptr<Model> outline(int version, const std::string& part) {
    return std::make_unique<VoicePipeline>(ModelFiles{.trainedPart = part}, ModelConfig::released(version), fs::path());
}

}  // namespace danlu::cosyvoice
