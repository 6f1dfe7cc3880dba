#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/training_checks.h"
#include "models/families/cosyvoice/model_config.h"
#include "models/specimens/random_weights.h"
#include "support/suite.h"

namespace danlu::test {

/// CosyVoice 3 at its released sizes, against the makers' classes under their recipe's config.
class CosyVoiceReleaseTests : public QObject {
    Q_OBJECT

    /// Of the root mean square. A value in bf16 is off by up to 0.4%, and two blocks round some dozens of times.
    static constexpr double kBf16Tolerance = 0.02;

    TensorMap m_golden = loadSafetensors(goldenFile("cosyvoice/wide_v3.safetensors"));

    /// The makers' code was given the same weights, from the same seeds.
    static TensorMap seededWeights(const Network& network) {
        const Component component = withRandomWeights(network, Random(0));
        TensorMap weights;
        for (const std::string& name : component.weights->names()) weights[name] = component.weights->tensor(name);
        return weights;
    }

    static void compare(const Tensor& actual, const Tensor& expected, at::ScalarType type) {
        const Tensor error = actual.to(at::kFloat) - expected;
        if (type == at::kFloat) VERIFY_AT_MOST(error.abs().max().item<double>(), kParityTolerance);
        VERIFY_AT_MOST((error.norm() / expected.norm()).item<double>(), kBf16Tolerance);
    }

private Q_SLOTS:
    static void namesAndShapesAreTheMakers() {
        const cosyvoice::ModelConfig config = cosyvoice::ModelConfig::released(3);
        Json language = declaredShapes(cosyvoice::languageModel(config.language));
        language[cosyvoice::kQwenOutput] = language.at(cosyvoice::kQwenEmbedding);
        QVERIFY(language == readJsonFile(goldenFile("shapes/cosyvoice3-llm.json")));
        QVERIFY(declaredShapes(cosyvoice::flow(config.flow)) ==
                readJsonFile(goldenFile("shapes/cosyvoice3-flow.json")));
        QVERIFY(declaredShapes(cosyvoice::vocoder(config.vocoder)) ==
                readJsonFile(goldenFile("shapes/cosyvoice3-hift.json")));
    }

    void twoBlocksOfTheFlowModelEqualTheMakers() {
        cosyvoice::FlowConfig config = cosyvoice::FlowConfig::released(3);
        config.dit->blocks = 2;
        const Network network = cosyvoice::flow(config);
        const TensorMap weights = seededWeights(network);
        const Example example{.media = m_golden, .sigma = 0.25, .random = Random(0), .training = false};
        const Tensor& expected = m_golden.at("velocity");
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
            const TensorMap inputs = cosyvoice::flowTrainingInputs(config, {&example, 1}, {at::kCPU, type});
            compare(runUnits(network, weights, inputs, type).at("velocity")[0].narrow(0, 0, expected.size(0)), expected,
                    type);
        }
    }

    void twoBlocksOfTheLanguageModelEqualTheMakers() {
        cosyvoice::LanguageConfig config = cosyvoice::LanguageConfig::released(3);
        config.qwen->layers = 2;
        config.textVocabulary = config.qwen->vocabulary = 256;
        const Network network = cosyvoice::languageModel(config);
        const TensorMap weights = seededWeights(network);
        const cosyvoice::SpeechSequence sequence{m_golden.at("text"), m_golden.at("speech_tokens")};
        TensorMap inputs = cosyvoice::languageInputs(config, {&sequence, 1}, at::kCPU);
        inputs.erase("targets");
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16})
            compare(runUnits(network, weights, inputs, type).at("logits")[0].slice(0, 0, {}, 8), m_golden.at("logits"),
                    type);
    }

    static void aFullFinetuneFitsTwo16GbCards() {
        for (const char* part : {"train.part=llm", "train.part=flow"}) {
            const Json plan = planByName({"model.path=FunAudioLLM/Fun-CosyVoice3-0.5B-2512", "train.method=full", part,
                                          "parallel.devices=2x16GiB", "parallel.host_memory=32GiB"});
            QVERIFY2(plan.at("fits") == true && plan.at("optimizer") == "adamw", plan.dump().c_str());
        }
    }
};

const Suite<CosyVoiceReleaseTests> kCosyVoiceReleaseSuite;

}  // namespace danlu::test

#include "cosyvoice_release_test.moc"
