#include <QTest>

#include "helpers/encoder_checks.h"
#include "models/shared/vae/wan_vae.h"
#include "support/errors.h"
#include "support/suite.h"
#include "weights/safetensors.h"

namespace danlu::test {

class WanVaeTests : public QObject {
    Q_OBJECT

    static wan::VaeConfig config() {
        return wan::VaeConfig::parse(readJsonFile(goldenFile("wan/model/vae/config.json")));
    }

    /// The same network serves every case, so a clip that left anything behind would spoil the next.
    static void compareWithGolden(const Network& network, const std::string& input, const std::string& output,
                                  const std::string& goldenOutput) {
        const TensorMap weights = loadSafetensors(goldenFile("wan/model/vae"));
        const TensorMap golden = loadSafetensors(goldenFile("wan/vae.safetensors"));
        for (const std::string name : {"four_chunks.", "image.", "two_chunks."}) {
            const Tensor given = golden.at(name + input).clone();
            const Tensor result = runUnits(network, weights, {{input, given}}, at::kBFloat16).at(output);
            QCOMPARE_LT(largestError(result, golden.at(name + goldenOutput)), 1e-4);
            QVERIFY(given.equal(golden.at(name + input)));

            const auto [fromDevice, waits] = runOnSimulatedDevice(network, weights, {{input, given}});
            QCOMPARE_LT(largestError(fromDevice.at(output), golden.at(name + goldenOutput)), 1e-4);
            QCOMPARE(waits, 0);
        }
    }

private Q_SLOTS:
    void encodesLikeDiffusers() { compareWithGolden(wan::vaeEncoder(config()), "pixels", "latents", "encoded"); }

    void decodesLikeDiffusers() { compareWithGolden(wan::vaeDecoder(config()), "latents", "video", "decoded"); }

    void refusesFramesThatItWouldDrop() {
        const TensorMap weights = loadSafetensors(goldenFile("wan/model/vae"));
        const TensorMap inputs{{"pixels", at::zeros({1, 3, 7, 16, 16}, at::kByte)}};
        QVERIFY_THROWS_EXCEPTION(c10::Error, runUnits(wan::vaeEncoder(config()), weights, inputs));
    }

    void defaultsDeclareTheReleasedTensors() {
        const wan::VaeConfig released = wan::VaeConfig::parse(Json::object());
        QCOMPARE(released.latentChannels, 16);
        QCOMPARE(released.spatialStride, 8);
        QCOMPARE(released.temporalStride, 4);
        Json shapes = declaredShapes(wan::vaeEncoder(released));
        shapes.update(declaredShapes(wan::vaeDecoder(released)));
        QVERIFY(shapes == readJsonFile(goldenFile("shapes/wan2.1-vae-diffusers.json")));
    }

    void refusesUnusableConfigurations() {
        const auto codeOf = [](const char* text) {
            return refusal([&] { return wan::VaeConfig::parse(Json::parse(text)); }).code;
        };
        QCOMPARE(codeOf(R"({"patch_size": 2, "in_channels": 3})"), "config.unsupported");
        QCOMPARE(codeOf(R"({"is_residual": true, "dim_mult": [1, 3, 4, 4]})"), "config.invalid");
        QCOMPARE(codeOf(R"({"_class_name": "AutoencoderKL"})"), "config.unsupported");
        QCOMPARE(codeOf(R"({"attn_scales": [1.0]})"), "config.unsupported");
        QCOMPARE(codeOf(R"({"z_dim": 4})"), "config.invalid");
        QCOMPARE(codeOf(R"({"dim_mult": [1, 2]})"), "config.invalid");
        QCOMPARE(codeOf(R"({"dim_mult": []})"), "config.invalid");
        QCOMPARE(codeOf(R"({"z_dim": 1, "latents_mean": [0], "latents_std": [0]})"), "config.invalid");
    }
};

const Suite<WanVaeTests> kWanVaeSuite;

}  // namespace danlu::test

#include "wan_vae_test.moc"
