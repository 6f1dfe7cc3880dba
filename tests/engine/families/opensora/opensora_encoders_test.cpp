#include "helpers/encoder_checks.h"
#include "helpers/released_models.h"
#include "helpers/token_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/families/opensora/files.h"
#include "models/shared/umt5.h"
#include "models/shared/vae/sd_vae.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "tokenizers/cleaning/web_caption_cleaning.h"

namespace danlu::test {

class OpenSoraEncodersTests : public QObject {
    Q_OBJECT

    const TensorMap m_golden = loadSafetensors(goldenFile("opensora/encoders.safetensors"));

    static Json configOf(const fs::path& part) {
        return readJsonFile(goldenFile("opensora/model") / part / "config.json");
    }

    static TensorMap weightsOf(const fs::path& part) { return loadSafetensors(goldenFile("opensora/model") / part); }

    /// Fails unless the folder holds exactly the tensors of this part.
    static ModelFiles recognised(const fs::path& folder, const std::string& key) {
        const ModelFiles files = inspectModel({folder}).files;
        TORCH_CHECK(files.parts.at(key).difference.count() == 0);
        return files;
    }

private Q_SLOTS:
    static void captionsAreCleanedAsByTheMakers() {
        const Json golden = readJsonFile(goldenFile("opensora/cleaning.json"));
        for (const Json& each : golden.at("cases")) {
            QCOMPARE(Json(cleanWebCaption(each.at("caption").get<std::string>())), each.at("cleaned"));
        }
        QVERIFY(cleanWebCaption(std::string(1'000'000, 'a') + "\xff%").size() < 10'000);
    }

    static void releasedT5AndItsTokenizerEqualTransformers() {
        const fs::path folder = releasedModel("google/flan-t5-small", {"*.json", "spiece.model", "model.safetensors"});
        if (folder.empty()) QSKIP(kHubOutOfReach);
        const Json cases = readJsonFile(goldenFile("opensora/flan-t5-small.json"));
        for (const char* file : {"tokenizer.json", "spiece.model"}) {
            QCOMPARE(mistokenized(*openTokenizer(folder / file), cases.at(file)), Json::array());
        }
        const ModelFiles files = recognised(folder, kTextEncoder);
        const Component encoder{umt5Network(Umt5Config::parse(files.config(kTextEncoder))),
                                files.weights(kTextEncoder)};
        const TensorMap inputs{
            {"ids", at::tensor(cases.at("tokenizer.json")[0].at("ids").at("200").get<Shape>()).unsqueeze(0)}};
        const TensorMap golden = loadSafetensors(goldenFile("opensora/released.safetensors"));
        VERIFY_AT_MOST(largestError(runStreamed(encoder, {inputs}, {})[0].at("text"), golden.at("text")),
                       kParityTolerance);
    }

    static void releasedVaeEqualsDiffusers() {
        const fs::path folder = releasedModel("stabilityai/sd-vae-ft-ema", {"config.json", "*.safetensors"});
        if (folder.empty()) QSKIP(kHubOutOfReach);
        const ModelFiles files = recognised(folder, kVae);
        const auto config = sd::VaeConfig::parse(files.config(kVae));
        const TensorMap golden = loadSafetensors(goldenFile("opensora/released.safetensors"));
        for (const Network& half : {sd::vaeEncoder(config), sd::vaeDecoder(config)}) {
            const std::vector<TensorMap> outputs = runStreamed({half, files.weights(kVae)}, {golden}, {});
            for (const auto& [name, output] : outputs[0]) {
                VERIFY_AT_MOST(largestError(output, golden.at(name)), kParityTolerance);
            }
        }
    }

    static void stabilitysNamesAreThoseThatDiffusersConverts() {
        const Renaming names = opensora::originalVaeNames();
        const Json golden = readJsonFile(goldenFile("opensora/original_vae_names.json"));
        for (const auto& [ours, theirs] : golden.items()) QCOMPARE(Json(names.locate(ours).at(0).name), theirs);
    }

    void t5EqualsTransformers() {
        const Network network = umt5Network(Umt5Config::parse(configOf("text_encoder")));
        const TensorMap outputs = runUnits(network, weightsOf("text_encoder"), {{"ids", m_golden.at("ids")}});
        VERIFY_AT_MOST(largestError(outputs.at("text"), m_golden.at("text")), kParityTolerance);
    }

    void vaeEqualsDiffusersWithoutWaitingForTheDevice() {
        const auto config = sd::VaeConfig::parse(configOf("vae"));
        const TensorMap inputs{{"pixels", m_golden.at("pixels")}, {"latents", m_golden.at("latents")}};
        for (const Network& half : {sd::vaeEncoder(config), sd::vaeDecoder(config)}) {
            const auto [outputs, waits] = runOnSimulatedDevice(half, weightsOf("vae"), inputs);
            for (const auto& [name, output] : outputs) {
                VERIFY_AT_MOST(largestError(output, m_golden.at(name)), kParityTolerance);
            }
            QCOMPARE(waits, 0);
        }
    }

    static void anotherScaleOfLatentsIsRefused() {
        Scratch scratch;
        fs::copy(goldenFile("opensora/model/vae"), scratch / "vae");
        Json config = readJsonFile(scratch / "vae/config.json");
        config["scaling_factor"] = 0.13025;
        scratch.write("vae/config.json", config.dump());
        const ModelSource source{goldenFile("opensora/model"), {{kVae, scratch / "vae"}}};
        QCOMPARE(refusal([&] { return openModel(source); }).code, "config.unsupported");
    }
};

const Suite<OpenSoraEncodersTests> kOpenSoraEncodersSuite;

}  // namespace danlu::test

#include "opensora_encoders_test.moc"
