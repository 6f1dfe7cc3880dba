#include "helpers/cosyvoice_sound.h"
#include "helpers/training_checks.h"
#include "models/families/cosyvoice/audio/vocoder.h"
#include "nn/autograd.h"
#include "nn/shape_kernels.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// The flow model and the vocoder against CosyVoice's own code.
class CosyVoiceFlowTests : public QObject {
    Q_OBJECT

    /// Of different lengths. Between them they have and lack known frames, conditions and streaming.
    static constexpr int kSamples = 3;

    static Component flowOf(const MiniatureSound& model) { return model.open(cosyvoice::flow(model.flow), "flow.pt"); }

    static Batch batchFor(const MiniatureSound& model) {
        const auto load = [&model](std::span<const int> slots, const Rank& rank) {
            std::vector<Example> examples;
            for (const int slot : slots) {
                const TensorMap sample = under(model.golden, c10::str(slot, "."));
                examples.push_back({.media = sample,
                                    .sigma = sample.at("sigma").item<double>(),
                                    .random = Random(sample.at("seed").item<int>()),
                                    .training = false});
            }
            return cosyvoice::flowTrainingInputs(model.flow, examples, {rank.device});
        };
        return {std::vector(kSamples, Bucket{40, 1, 1}), std::vector<int>(kSamples), std::vector<std::string>(kSamples),
                load};
    }

    static double relativeError(const Tensor& actual, const Tensor& expected) {
        return largestError(actual, expected) / expected.abs().max().item<double>();
    }

    /// The golden file holds each gradient's norm, and about 48 of its elements.
    static void compareGradients(const TensorMap& gradients, const TensorMap& golden) {
        const Tensor& norms = golden.at("gradient_norms");
        QCOMPARE(std::ssize(gradients), norms.numel());
        std::int64_t index = 0;
        std::int64_t offset = 0;
        for (const auto& [name, gradient] : gradients) {
            const Tensor some =
                gradient.flatten().slice(0, 0, {}, std::max<std::int64_t>(1, gradient.numel() / 48) | 1);
            const Tensor expected = golden.at("gradients").narrow(0, offset, some.numel());
            offset += some.numel();
            const auto norm = norms[index++].item<double>();
            // Softmax ignores what is added to all keys, so that gradient is only rounding.
            if (name.ends_with("linear_k.bias")) {
                VERIFY_AT_MOST(gradient.norm().item<double>(), 1e-6);
                continue;
            }
            const double error =
                std::max(relativeError(some, expected), std::abs(gradient.norm().item<double>() / norm - 1));
            QVERIFY2(error <= kParityTolerance, c10::str(name, " is off by ", error).c_str());
        }
    }

    static void addVersions() {
        QTest::addColumn<int>("version");
        for (const int version : {1, 2, 3}) QTest::addRow("version %d", version) << version;
    }

private Q_SLOTS:
    /// Counted on the makers' classes, built from their recipes' configs.
    static void releasedSizesAreTheMakers() {
        QCOMPARE(sizeOf(cosyvoice::flow(cosyvoice::FlowConfig::released(1))), Json({1185, 104'874'752}));
        QCOMPARE(sizeOf(cosyvoice::flow(cosyvoice::FlowConfig::released(2))), Json({1121, 112'549'360}));
        QCOMPARE(sizeOf(cosyvoice::vocoder(cosyvoice::VocoderConfig::released(1))), Json({227, 20'460'591}));
        QCOMPARE(sizeOf(cosyvoice::vocoder(cosyvoice::VocoderConfig::released(2))), Json({328, 20'821'295}));
    }

    static void outputsLossesAndGradientsEqualTheMakers_data() { addVersions(); }

    /// Theirs took one sample at a time, so this also shows that padding changes nothing.
    static void outputsLossesAndGradientsEqualTheMakers() {
        QFETCH(const int, version);
        const MiniatureSound model(version);
        const Batch batch = batchFor(model);
        const Component flow = flowOf(model);
        Session session(cpuRanks(1), {.microBatch = kSamples});
        session.load(pretrained(flow, cosyvoice::melLoss(), {}, true), {});
        const StepResult result = session.step(batch, 0);
        TensorMap gradients;
        Tensor velocities;
        session.run([&](Rank& rank, Trainer& trainer) {
            const TensorMap inputs = batch.load(std::array{0, 1, 2}, rank);
            velocities = trainer.executor().infer({inputs}, cosyvoice::melVelocity()).at("velocity");
            for (const StateShard& part : trainer.optimizer().state().shards()) {
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
            }
        });
        for (int slot = 0; slot < kSamples; ++slot) {
            const TensorMap sample = under(model.golden, c10::str(slot, "."));
            const Tensor& expected = sample.at("velocity");
            VERIFY_AT_MOST(largestError(velocities[slot].narrow(0, 0, expected.size(0)), expected), kParityTolerance);
            VERIFY_AT_MOST(std::abs(result.losses[slot] / sample.at("loss").item<double>() - 1), kParityTolerance);
        }
        compareGradients(gradients, model.golden);
    }

    static void samplesEqualTheMakers_data() { addVersions(); }

    static void samplesEqualTheMakers() {
        QFETCH(const int, version);
        const MiniatureSound model(version);
        Component flow = flowOf(model);
        int encodings = 0;
        flow.network[0].run = [&encodings, run = flow.network[0].run](const Weights& weights, const TensorMap& inputs,
                                                                      Pass& pass) {
            TensorMap outputs = run(weights, inputs, pass);
            encodings += outputs.empty() ? 0 : 1;
            return outputs;
        };
        cosyvoice::FlowRequest request{.tokens = model.golden.at("continued.tokens"),
                                       .speaker = model.golden.at("1.speaker"),
                                       .reference = under(model.golden, "0."),
                                       .steps = model.flow.steps,
                                       .guidance = model.flow.guidance,
                                       .random = Random(5)};
        Session session(simulatedRanks(1), {});
        session.load(pretrained(flow, cosyvoice::melLoss(), {}, true), {});
        Tensor mel;
        session.run([&](Rank& rank, Trainer& trainer) {
            const RunNetwork run = [&](TensorMap inputs) {
                return trainer.executor().infer({std::move(inputs)}, cosyvoice::melVelocity());
            };
            mel = cosyvoice::sampleMel(model.flow, run, request, {rank.device});
        });
        VERIFY_AT_MOST(relativeError(mel, model.golden.at("continued.mel")), kParityTolerance);
        QCOMPARE(encodings, 1);

        flow.network.push_back(cosyvoice::melVelocity());
        const RunNetwork frozen = [&](TensorMap inputs) { return runStreamed(flow, {std::move(inputs)}, {})[0]; };
        request.tokens = model.golden.at("plain.tokens");
        request.reference.clear();
        mel = cosyvoice::sampleMel(model.flow, frozen, request, {});
        VERIFY_AT_MOST(relativeError(mel, model.golden.at("plain.mel")), kParityTolerance);
        for (const std::int64_t tokens : {0, 1}) {
            request.tokens = at::zeros({tokens}, at::kLong);
            QCOMPARE(cosyvoice::sampleMel(model.flow, frozen, request, {}).size(0), tokens * std::min(version, 2));
        }
    }

    static void soundsEqualTheMakers_data() { addVersions(); }

    /// The files have both spellings of a normalised weight.
    static void soundsEqualTheMakers() {
        QFETCH(const int, version);
        const MiniatureSound model(version);
        const auto config = cosyvoice::VocoderConfig::parse(model.config.at("hift"), model.flow.mel);
        const Component hift =
            model.open(cosyvoice::vocoder(config), "hift.pt", cosyvoice::vocoderLayouts()[version == 1 ? 0 : 1]);
        const Tensor& mel = model.golden.at("2.mel");
        simulator::reset();
        const Sound sound = cosyvoice::vocode(hift, config, mel, Random(5), simulator::device(0));
        QCOMPARE(sound.rate, version == 1 ? 22050 : 24000);
        VERIFY_AT_MOST(largestError(at::tensor(sound.samples), model.golden.at("sound")), kParityTolerance);
        for (const std::int64_t frames : {0, 1}) {
            QCOMPARE(std::ssize(cosyvoice::vocode(hift, config, mel.narrow(0, 0, frames), Random(5), at::kCPU).samples),
                     frames * model.flow.mel.hop);
        }
    }

    static void theReleasedSizeRunsWithoutData_data() { addVersions(); }

    static void theReleasedSizeRunsWithoutData() {
        QFETCH(const int, version);
        installShapeKernels();
        const cosyvoice::FlowConfig config = cosyvoice::FlowConfig::released(version);
        const Placement placement{at::kMeta, at::kBFloat16};
        Network network = cosyvoice::flow(config);
        TensorMap weights;
        std::vector<Tensor> leaves;
        for (const auto& [name, shape] : declaredShapes(network).get<std::map<std::string, Shape>>()) {
            weights[name] = at::empty(shape, at::kMeta);
            if (!name.ends_with(".inv_freq")) leaves.push_back(weights[name].requires_grad_());
        }
        network.push_back(cosyvoice::melLoss());
        const std::vector examples(2, Example{.media = cosyvoice::placeholderRecording(config, {1500, 1, 1})});
        const TensorMap scores =
            runUnits(network, weights, cosyvoice::flowTrainingInputs(config, examples, placement), placement.type);
        const Tensor& loss = scores.at("loss");
        QCOMPARE(loss.sizes().vec(), Shape{2});
        for (const Tensor& gradient : differentiate({loss}, {at::ones_like(loss)}, leaves)) QVERIFY(gradient.defined());

        network.back() = cosyvoice::melVelocity();
        const PreviewLoad load = cosyvoice::flowPreviewLoad(config, 10 * config.tokenRate, 10, placement);
        QCOMPARE(runStreamed({network}, {load.inputs}, placement)[0].at("velocity").sizes().vec(),
                 (Shape{2, version == 1 ? 864 : 512, 80}));
    }

    static void configsThatCannotWorkAreRefused() {
        const MiniatureSound model(2);
        for (const auto& [pointer, value, code] : std::vector<std::tuple<std::string, Json, std::string>>{
                 {"/flow/_class", "cosyvoice.flow.flow.Other", "config.unsupported"},
                 {"/flow/decoder/estimator/act_fn", "snakebeta", "config.unsupported"},
                 {"/flow/decoder/estimator/num_mid_blocks", 1'000'000, "config.invalid"},
                 {"/flow/decoder", 3, "config.invalid"},
                 {"/flow/input_frame_rate", 50, "config.invalid"},
                 {"/hift/upsample_rates", {8, 5, 5}, "config.invalid"},
                 {"/hift/resblock_dilation_sizes", {1, 3}, "config.invalid"},
                 {"/hift/sampling_rate", 22050, "config.invalid"},
                 {"/feat_extractor/win_size", 4096, "config.invalid"}}) {
            Json config = model.config;
            config[Json::json_pointer(pointer)] = value;
            const Message message = refusal([&] {
                const auto mel = cosyvoice::MelConfig::parse(config["feat_extractor"]);
                cosyvoice::FlowConfig::parse(config["flow"], mel);
                cosyvoice::VocoderConfig::parse(config["hift"], mel);
            });
            QCOMPARE(message.code, code);
            QVERIFY2(pointer.ends_with(message.arguments.at("key").get<std::string>()), pointer.c_str());
        }
    }
};

const Suite<CosyVoiceFlowTests> kCosyVoiceFlowSuite;

}  // namespace danlu::test

#include "cosyvoice_flow_test.moc"
