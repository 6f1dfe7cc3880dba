#include <numbers>

#include "helpers/cosyvoice_sound.h"
#include "helpers/training_checks.h"
#include "models/api/voice_model.h"
#include "models/families/cosyvoice/audio/features_encoder.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// Against torchaudio, Whisper, Matcha-TTS and ONNX Runtime's Python package.
class CosyVoiceFeatureTests : public QObject {
    Q_OBJECT

    static fs::path tokenizerOf(int version) {
        return goldenFile(c10::str("cosyvoice/v", version, "/speech_tokenizer_v", version, ".onnx"));
    }
    static fs::path speakerEncoderOf(int version) {
        return goldenFile(c10::str("cosyvoice/v", version, "/campplus.onnx"));
    }

    static Sound soundOf(const Tensor& samples, int rate) {
        const std::span values(samples.const_data_ptr<float>(), samples.numel());
        return {rate, {values.begin(), values.end()}};
    }

    static Tensor tone(int rate, std::int64_t count) {
        return (at::arange(count, at::kDouble) * (2 * std::numbers::pi * 440 / rate)).sin().to(at::kFloat);
    }

    /// Of energies, by the largest. A logarithm would magnify fp32's rounding in bands that are nearly empty.
    static double energyError(const Tensor& logarithms, const Tensor& expected) {
        return largestError(logarithms.exp(), expected.exp()) / expected.exp().max().item<double>();
    }

    static void compareRecording(const TensorMap& golden) {
        const Sound sound = soundOf(golden.at("samples"), golden.at("rate").item<int>());
        const Tensor& heard = golden.at("heard");
        VERIFY_AT_MOST(largestError(cosyvoice::resample(sound, cosyvoice::kListeningRate), heard), 1e-6);
        VERIFY_AT_MOST(largestError(cosyvoice::kaldiFbank(heard), golden.at("fbank")), kParityTolerance);
        VERIFY_AT_MOST(largestError(whisperLogMel(heard, cosyvoice::kWhisperBins), golden.at("whisper")),
                       kParityTolerance);
        for (const int version : {1, 2}) {
            const TensorMap expected = under(golden, c10::str("v", version, "."));
            const TensorMap encoded = cosyvoice::RecordingEncoder(tokenizerOf(version), speakerEncoderOf(version),
                                                                  MiniatureSound(version).flow)
                                          .encode(sound);
            QVERIFY(encoded.at(cosyvoice::kSpeechTokens).equal(expected.at("speech_tokens")));
            VERIFY_AT_MOST(largestError(encoded.at(kSpeakerVector), expected.at("speaker")), kParityTolerance);
            const Tensor& mel = encoded.at(cosyvoice::kMel);
            VERIFY_AT_MOST(energyError(mel, expected.at("mel")), 1e-5);
            VERIFY_AT_MOST((mel - expected.at("mel")).abs().mean().item<double>(), kParityTolerance);
        }
    }

    static void compareRecordings(const fs::path& file) {
        const TensorMap golden = loadSafetensors(file);
        QVERIFY(golden.contains("0.samples"));
        for (int i = 0; golden.contains(c10::str(i, ".samples")); ++i)
            compareRecording(under(golden, c10::str(i, ".")));
    }

private Q_SLOTS:
    static void featuresEqualTheMakers() { compareRecordings(goldenFile("cosyvoice/features.safetensors")); }

    static void featuresOfRealRecordingsEqualTheMakers() {
        const QString file = qEnvironmentVariable("DANLU_VOICE_FEATURES");
        if (file.isEmpty()) QSKIP("DANLU_VOICE_FEATURES names no file; see tests/reference/README.md");
        compareRecordings(file.toStdString());
    }

    static void aToneSurvivesAnyRate() {
        for (const int rate : {8000, 11025, 44101, 192000}) {
            const Tensor resampled = cosyvoice::resample(soundOf(tone(rate, rate), rate), 16000);
            QCOMPARE(resampled.numel(), 16000);
            VERIFY_AT_MOST(largestError(resampled.slice(0, 50, -50), tone(16000, 16000).slice(0, 50, -50)), 2e-3);
        }
    }

    static void lengthsAtTheLimitsWorkAndThoseBeyondAreRefused() {
        for (const int version : {1, 2}) {
            const cosyvoice::RecordingEncoder encoder(tokenizerOf(version), speakerEncoderOf(version),
                                                      MiniatureSound(version).flow);
            for (const int samples : {1600, 480'000}) {
                const TensorMap silence = encoder.encode({16000, std::vector<float>(samples)});
                for (const auto& [name, tensor] : silence) QVERIFY(tensor.isfinite().all().item<bool>());
            }
            for (const int samples : {0, 1599, 480'001}) {
                QCOMPARE(refusal([&] { return encoder.encode({16000, std::vector<float>(samples)}); }).code,
                         "recording.unusable_length");
            }
        }
    }

    static void aWrongFileIsNamed() {
        Scratch scratch;
        const fs::path pointer = scratch.write("pointer.onnx", "version https://git-lfs.github.com/spec/v1\n");
        const fs::path cut = scratch.write("cut.onnx", readFile(tokenizerOf(1)).substr(0, 5000));
        const fs::path absent = scratch / "absent.onnx";
        const fs::path empty = scratch.write("empty.onnx", "");
        const cosyvoice::FlowConfig flow = MiniatureSound(1).flow;
        const auto failure = [](const fs::path& tokenizer, const fs::path& speaker,
                                const cosyvoice::FlowConfig& config) {
            const cosyvoice::RecordingEncoder encoder(tokenizer, speaker, config);
            const Message message = refusal([&] { return encoder.encode(soundOf(tone(16000, 16000), 16000)); });
            return message.code + " " + message.arguments.value("path", "");
        };
        for (const auto& [file, code] :
             {std::pair(absent, "missing"), std::pair(pointer, "unusable"), std::pair(cut, "unusable"),
              std::pair(empty, "unusable"), std::pair(tokenizerOf(2), "other_network"),
              std::pair(speakerEncoderOf(1), "other_network")}) {
            QCOMPARE(failure(file, speakerEncoderOf(1), flow), c10::str("onnx.", code, " ", file.string()));
        }
        QCOMPARE(failure(tokenizerOf(1), tokenizerOf(2), flow), "onnx.other_network " + tokenizerOf(2).string());
        cosyvoice::FlowConfig other = flow;
        other.speakerWidth = 192;
        QCOMPARE(failure(tokenizerOf(1), speakerEncoderOf(1), other),
                 "onnx.other_network " + speakerEncoderOf(1).string());
        other.vocabulary = 2;
        QCOMPARE(failure(tokenizerOf(1), speakerEncoderOf(1), other), "onnx.other_network " + tokenizerOf(1).string());
    }

    static void identityFollowsContentsAndNotPaths() {
        Scratch scratch;
        cosyvoice::FlowConfig flow = MiniatureSound(1).flow;
        const auto identity = [&](const fs::path& speaker) {
            return cosyvoice::RecordingEncoder(tokenizerOf(1), speaker, flow).identity();
        };
        const std::string first = identity(speakerEncoderOf(1));
        QCOMPARE(identity(scratch.write("moved.onnx", readFile(speakerEncoderOf(1)))), first);
        QVERIFY(identity(speakerEncoderOf(2)) != first);
        flow.mel.highestFrequency = 7600;
        QVERIFY(identity(speakerEncoderOf(1)) != first);
    }
};

const Suite<CosyVoiceFeatureTests> kCosyVoiceFeatureSuite;

}  // namespace danlu::test

#include "cosyvoice_features_test.moc"
