#include "models/shared/umt5.h"

#include <QTest>

#include "helpers/encoder_checks.h"
#include "support/errors.h"
#include "support/suite.h"
#include "weights/safetensors.h"

namespace danlu::test {

class Umt5Tests : public QObject {
    Q_OBJECT

    const Json m_config = readJsonFile(goldenFile("wan/model/text_encoder/config.json"));

    [[nodiscard]] Tensor encode(const TensorMap& weights, const Tensor& ids, at::ScalarType type) const {
        return runUnits(umt5Network(Umt5Config::parse(m_config)), weights, {{"ids", ids}}, type).at("text");
    }

    static TensorMap storedWeights() { return loadSafetensors(goldenFile("wan/model/text_encoder")); }

private Q_SLOTS:
    void equalsTransformers() {
        const TensorMap golden = loadSafetensors(goldenFile("wan/umt5.safetensors"));
        for (const std::string name : {"empty", "short", "long"}) {
            const Tensor text = encode(storedWeights(), golden.at(name + ".ids"), at::kFloat);
            QCOMPARE_LT(largestError(text, golden.at(name + ".text")), 1e-4);
        }
    }

    void runsOnADeviceWithoutWaitingForIt() {
        const TensorMap golden = loadSafetensors(goldenFile("wan/umt5.safetensors"));
        const auto [outputs, waits] = runOnSimulatedDevice(umt5Network(Umt5Config::parse(m_config)), storedWeights(),
                                                           {{"ids", golden.at("short.ids")}});
        QCOMPARE_LT(largestError(outputs.at("text"), golden.at("short.text")), 1e-4);
        QCOMPARE(waits, 0);
    }

    void staysCloseInSixteenBits() {
        const TensorMap golden = loadSafetensors(goldenFile("wan/umt5.safetensors"));
        const Tensor& expected = golden.at("short.text");
        for (const auto& [type, tolerance] : {std::pair(at::kBFloat16, 0.05), std::pair(at::kHalf, 0.01)}) {
            const Tensor text = encode(storedWeights(), golden.at("short.ids"), type);
            QCOMPARE_LT(((text - expected).norm() / expected.norm()).item<double>(), tolerance);
        }
    }

    void activationsMayExceedTheRangeOfFp16() {
        TensorMap weights = storedWeights();
        weights.at("encoder.block.0.layer.1.DenseReluDense.wi_0.weight") *= 1000;
        weights.at("encoder.block.0.layer.1.DenseReluDense.wi_1.weight") *= 1000;
        QVERIFY(encode(weights, at::arange(8).unsqueeze(0), at::kHalf).isfinite().all().item<bool>());
    }

    void declaresTheReleasedTensors() {
        const Json released{
            {"vocab_size", 256384}, {"d_model", 4096}, {"num_heads", 64}, {"d_ff", 10240}, {"num_layers", 24}};
        const Network network = umt5Network(Umt5Config::parse(released));
        QCOMPARE(std::ssize(network), 26);
        QVERIFY(declaredShapes(network) == readJsonFile(goldenFile("shapes/wan-umt5-xxl-transformers.json")));
    }

    void refusesUnusableConfigurations() {
        const auto codeWith = [&](const char* key, const Json& value) {
            Json config = m_config;
            config[key] = value;
            const Message message = refusal([&] { return Umt5Config::parse(config); });
            return message.arguments.value("key", "") == key ? message.code : "another key";
        };
        QCOMPARE(codeWith("model_type", "bert"), "config.unsupported");
        QCOMPARE(codeWith("feed_forward_proj", "relu"), "config.unsupported");
        QCOMPARE(codeWith("d_model", "wide"), "config.invalid");
        QCOMPARE(codeWith("num_heads", 0), "config.invalid");
        QCOMPARE(codeWith("num_layers", 1'000'000), "config.invalid");
        QCOMPARE(codeWith("layer_norm_epsilon", -1), "config.invalid");
        QCOMPARE(codeWith("relative_attention_num_buckets", 2), "config.invalid");
    }
};

const Suite<Umt5Tests> kUmt5Suite;

}  // namespace danlu::test

#include "umt5_test.moc"
