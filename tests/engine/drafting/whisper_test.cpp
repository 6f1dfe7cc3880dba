#include <QTest>

#include "dataset/sound/sound.h"
#include "drafting/whisper/decoding.h"
#include "drafting/whisper/token_times.h"
#include "helpers/encoder_checks.h"
#include "helpers/released_models.h"
#include "helpers/training_checks.h"
#include "simulator/simulator.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// Whisper's network and decoding against transformers. tests/reference/whisper_model.py wrote the expected values.
class WhisperTests : public QObject {
    Q_OBJECT

    static Tensor speech() { return at::tensor(decodeSound(goldenFile("whisper/speech.flac")).samples); }

private Q_SLOTS:
    void melFeaturesEqualTheReference() {
        const TensorMap golden = loadSafetensors(goldenFile("whisper/results.safetensors"));
        for (const int bins : {80, 128}) {
            const Tensor mel = whisper::windowMel(speech(), bins);
            QCOMPARE(mel.size(1), 3000);
            VERIFY_AT_MOST(largestError(mel.slice(1, 0, 400, 9), golden.at("mel" + std::to_string(bins))),
                           kParityTolerance);
        }
    }

    void theCachedDecoderEqualsTheReferenceWith128Bins_data() {
        QTest::addColumn<bool>("isSimulated");
        QTest::newRow("cpu") << false;
        QTest::newRow("accelerator") << true;
    }

    void theCachedDecoderEqualsTheReferenceWith128Bins() {
        QFETCH(bool, isSimulated);
        simulator::reset();
        const at::Device device = isSimulated ? simulator::device(1) : at::Device(at::kCPU);
        const TensorMap golden = loadSafetensors(goldenFile("whisper/results.safetensors"));
        const whisper::Checkpoint checkpoint(goldenFile("whisper/model"));
        QCOMPARE(checkpoint.vocabulary.prefix("zh"), (whisper::Tokens{257, 259, 262, 266}));

        const whisper::Network network(checkpoint, {device, at::kFloat});
        whisper::DecoderState state = network.encode(whisper::windowMel(speech(), 128).unsqueeze(0));
        const Tensor tokens = golden.at("tokens").to(device);
        std::vector<Tensor> logits{network.decode(tokens.narrow(1, 0, 4), state)};
        while (state.length < tokens.size(1))
            logits.push_back(network.decode(tokens.narrow(1, state.length, 1), state));
        VERIFY_AT_MOST(largestError(at::cat(logits).cpu(), golden.at("logits")), kParityTolerance);
    }

    void halfPrecisionStaysClose() {
        simulator::reset();
        const TensorMap golden = loadSafetensors(goldenFile("whisper/results.safetensors"));
        const whisper::Checkpoint checkpoint(goldenFile("whisper/model"));
        for (const at::ScalarType type : {at::kHalf, at::kBFloat16}) {
            const whisper::Network network(checkpoint, {simulator::device(0), type});
            whisper::DecoderState state = network.encode(whisper::windowMel(speech(), 128).unsqueeze(0));
            const Tensor logits = network.decode(golden.at("tokens").to(network.device()), state).cpu();
            VERIFY_AT_MOST(largestError(logits[0], golden.at("logits")[-1]), type == at::kHalf ? 0.02 : 0.15);
        }
    }

    void samplingDependsNeitherOnTheBatchNorOnTheDevice() {
        simulator::reset();
        const whisper::Checkpoint checkpoint(goldenFile("whisper/model"));
        const Tensor mel = whisper::windowMel(speech(), 128);
        const auto tokensOn = [&](at::Device device, const Tensor& mels, double temperature) {
            const whisper::Network network(checkpoint, {device, at::kFloat});
            const whisper::DecodingOptions options{checkpoint.vocabulary.prefix("en"), temperature, true};
            return whisper::decodeText(network, network.encode(mels), options, [] {}).back().tokens;
        };
        const whisper::Tokens alone = tokensOn(at::kCPU, mel.unsqueeze(0), 0.8);
        QCOMPARE(tokensOn(simulator::device(0), at::stack({-mel, mel}), 0.8), alone);
        QVERIFY(tokensOn(at::kCPU, mel.unsqueeze(0), 0) != alone);
        QCOMPARE(checkpoint.vocabulary.spell(alone).find_first_of("0123456789"), std::string::npos);
    }

    void theReleasedTinyModelEqualsTheReference() {
        const fs::path folder =
            releasedModel("openai/whisper-tiny", {"*config.json", "tokenizer.json", "model.safetensors"});
        if (folder.empty()) QSKIP(kHubOutOfReach);
        const Json golden = readJsonFile(goldenFile("whisper/tiny.json"));
        const whisper::Checkpoint checkpoint(folder);
        const whisper::Network network(checkpoint, {});
        const Tensor samples = speech();
        const whisper::DecoderState state = network.encode(
            at::stack({whisper::windowMel(samples.slice(0, 0, 24'000), 80), whisper::windowMel(samples, 80)}));
        QCOMPARE(whisper::firstImpressions(network, state)[1].likeliestLanguage(),
                 golden["language"].get<std::string>());

        const whisper::Tokens prefix = checkpoint.vocabulary.prefix("en");
        const auto texts = whisper::decodeText(network, state, {prefix}, [] {});
        QCOMPARE(texts[0].tokens, golden["start_tokens"].get<whisper::Tokens>());
        QCOMPARE(texts[1].tokens, golden["tokens"].get<whisper::Tokens>());
        const double seconds = static_cast<double>(samples.size(0)) / 16'000;
        QCOMPARE(whisper::tokenTimes(network, state.only({1}), prefix, texts[1].tokens, seconds),
                 golden["times"].get<std::vector<double>>());

        whisper::Tokens prompt = checkpoint.vocabulary.prefix("zh", "以下是普通话的句子。");
        prompt.resize(prompt.size() - prefix.size());
        QCOMPARE(prompt, golden["prompt"].get<whisper::Tokens>());
    }

    void aLoopIsToldFromARepeatedWord() {
        whisper::Tokens tokens{1, 2, 3, 7, 7, 7, 7, 7, 7};
        QVERIFY(!whisper::endsInLoop(tokens));
        for (int repeat = 0; repeat < 4; ++repeat) {
            QVERIFY(!whisper::endsInLoop(tokens));
            for (int token = 10; token < 20; ++token) tokens.push_back(token);
        }
        QVERIFY(whisper::endsInLoop(tokens));
    }

    void aWrongFolderIsRefusedWithItsCause() {
        Scratch scratch;
        const auto open = [&] { return refusal([&] { whisper::Checkpoint{scratch / "model"}; }).code; };
        fs::copy(goldenFile("whisper/model"), scratch / "model");
        Json config = readJsonFile(scratch / "model/config.json");
        config["num_mel_bins"] = 80;
        scratch.write("model/config.json", config.dump());
        QCOMPARE(open(), "transcribe.weights_differ");
        fs::resize_file(scratch / "model/model.safetensors", 50'000);
        QCOMPARE(open(), "weights.cut_off");
        scratch.write("model/config.json", R"({"model_type": "llama"})");
        QCOMPARE(open(), "transcribe.not_whisper");
    }
};

const Suite<WhisperTests> kWhisperSuite;

}  // namespace danlu::test

#include "whisper_test.moc"
