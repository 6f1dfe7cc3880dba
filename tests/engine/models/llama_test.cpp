#include "models/shared/llama.h"

#include "helpers/encoder_checks.h"
#include "helpers/released_models.h"
#include "helpers/token_checks.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "nn/token_scores.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// Llama, Qwen2 and Qwen3 against transformers.
class LlamaTests : public QObject {
    Q_OBJECT

    const Json m_configs = readJsonFile(goldenFile("llama/configs.json"));

    static double relativeError(const Tensor& actual, const Tensor& expected) {
        return largestError(actual, expected) / expected.abs().max().item<double>();
    }

private Q_SLOTS:
    void logitsLossAndGradientsEqualTransformers() {
        for (const LlamaArchitecture& architecture : {kLlama, kQwen2, kQwen3}) {
            const char* kind = architecture.modelType;
            const TensorMap golden = loadSafetensors(goldenFile(c10::str("llama/", kind, ".safetensors")));
            const Network network = llamaWithOutput(LlamaConfig::parse(m_configs.at(kind), architecture));
            const Json declared = declaredShapes(network);
            QCOMPARE(2 * declared.size() + 3, golden.size());
            TensorMap weights;
            for (const auto& entry : declared.items())
                weights[entry.key()] = golden.at(entry.key()).clone().requires_grad_();

            const Tensor& ids = golden.at("ids");
            const Tensor logits = runUnits(network, weights, {{"ids", ids}}).at("logits");
            const Tensor targets = at::constant_pad_nd(ids.slice(1, 1), {0, 1}, kNoTarget);
            const TensorMap scores = runUnits(network, weights, {{"ids", ids}, {"targets", targets}});
            const Tensor loss = scores.at("loss").mean();
            const Tensor hits = golden.at("logits").argmax(2) == targets;
            QVERIFY(at::allclose(scores.at("accuracy") * scores.at("weight"), hits.sum(1).to(at::kFloat)));
            VERIFY_AT_MOST(relativeError(logits, golden.at("logits")), kParityTolerance);
            VERIFY_AT_MOST(relativeError(loss, golden.at("loss")), kParityTolerance);

            std::vector<Tensor> leaves;
            for (const auto& entry : weights) leaves.push_back(entry.second);
            const std::vector<Tensor> gradients = differentiate({loss}, {at::ones_like(loss)}, leaves);
            auto gradient = gradients.begin();
            for (const auto& entry : weights) {
                QVERIFY2(relativeError(*gradient++, golden.at("grad." + entry.first)) <= kParityTolerance,
                         entry.first.c_str());
            }
        }
    }

    void aCacheGivesTheSameLogitsOneTokenAtATime() {
        const TensorMap golden = loadSafetensors(goldenFile("llama/qwen2.safetensors"));
        const LlamaConfig config = LlamaConfig::parse(m_configs.at("qwen2"), kQwen2);
        const Tensor ids = golden.at("ids").narrow(0, 0, 1);
        const Tensor cache = llamaCache(config, ids.size(1), {});
        for (std::int64_t first = 0, end = 4; end <= ids.size(1); first = end++) {
            const TensorMap inputs{{"ids", ids.slice(1, first, end)}, {"cache", cache}, {"offset", at::tensor(first)}};
            const Tensor logits = runUnits(llamaWithOutput(config), golden, inputs).at("logits");
            VERIFY_AT_MOST(relativeError(logits[0][0], golden.at("logits")[0][end - 1]), kParityTolerance);
        }
    }

    void runsOnADeviceWithoutWaitingForIt() {
        const TensorMap golden = loadSafetensors(goldenFile("llama/llama.safetensors"));
        const auto [outputs, waits] = runOnSimulatedDevice(llamaWithOutput(LlamaConfig::parse(m_configs.at("llama"))),
                                                           golden, {{"ids", golden.at("ids")}});
        VERIFY_AT_MOST(relativeError(outputs.at("logits"), golden.at("logits")), kParityTolerance);
        QCOMPARE(waits, 0);
    }

    void releasedWeightsAndTokenizerEqualTransformers() {
        const fs::path folder = releasedModel("HuggingFaceTB/SmolLM2-135M-Instruct",
                                              {"config.json", "tokenizer*.json", "model.safetensors"});
        if (folder.empty()) QSKIP(kHubOutOfReach);
        const Json texts = readJsonFile(goldenFile("llama/smollm2.json"));
        const auto tokenizer = openTokenizer(folder);
        QCOMPARE(mistokenized(*tokenizer, texts.at("cases")), Json::array());

        const LlamaConfig config = LlamaConfig::parse(readJsonFile(folder / "config.json"));
        const TensorMap weights = loadSafetensors(folder / "model.safetensors");
        QCOMPARE(declaredShapes(llamaWithOutput(config)).size(), weights.size());
        const TensorMap inputs{
            {"ids", at::tensor(tokenizer->encode(texts.at("text").get<std::string>(), 512)).unsqueeze(0)}};
        const Tensor hidden = runUnits(llamaLayers(config, config.layers - 2), weights, inputs).at("hidden");
        const Tensor logits = runUnits(llamaWithOutput(config), weights, inputs).at("logits");
        const TensorMap golden = loadSafetensors(goldenFile("llama/smollm2.safetensors"));
        // By token, since the first one's state is a hundred times as large as the others'.
        const Tensor& expected = golden.at("third_last");
        const Tensor errors = (hidden.slice(2, 0, {}, 4) - expected).abs().amax(2) / expected.abs().amax(2);
        VERIFY_AT_MOST(errors.max().item<double>(), kParityTolerance);
        VERIFY_AT_MOST(relativeError(logits.slice(2, 0, {}, 400), golden.at("logits")), kParityTolerance);
    }

    void refusesUnusableConfigurations() {
        const auto codeWith = [&](const char* key, const Json& value) {
            Json config = m_configs.at("qwen2");
            config[key] = value;
            const Message message = refusal([&] { return LlamaConfig::parse(config, kQwen2); });
            return message.arguments.value("key", "") == key ? message.code : "another key";
        };
        QCOMPARE(codeWith("model_type", "gemma"), "config.unsupported");
        QCOMPARE(codeWith("rope_scaling", {{"type", "yarn"}}), "config.unsupported");
        QCOMPARE(codeWith("use_sliding_window", true), "config.unsupported");
        QCOMPARE(codeWith("num_key_value_heads", 3), "config.invalid");
        QCOMPARE(codeWith("head_dim", 7), "config.invalid");
    }
};

const Suite<LlamaTests> kLlamaSuite;

}  // namespace danlu::test

#include "llama_test.moc"
