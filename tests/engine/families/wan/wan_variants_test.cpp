#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "models/api/video_model.h"
#include "models/catalogue.h"
#include "models/families/wan/objective.h"
#include "runner/sampling.h"
#include "support/errors.h"
#include "support/suite.h"
#include "train/export/adapter_file.h"

namespace danlu::test {

/// Image-to-video and Wan 2.2 against diffusers.
class WanVariantTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static constexpr int kSamples = 3;

    static fs::path golden(const std::string& name) { return goldenFile("wan/variants") / name; }

    /// The reference's three samples, which are its clip rolled by 0, 1 and 2 frames.
    struct Case {
        explicit Case(const QString& variant)
            : model(openModel({golden(variant.toStdString())})),
              config(wan::DitConfig::parse(model->files().config(kTransformer))),
              expected(loadSafetensors(golden(variant.toStdString() + ".safetensors"))) {
            const Tensor pixels = loadSafetensors(golden("clip.safetensors")).at("pixels");
            for (int slot = 0; slot < kSamples; ++slot) {
                const Tensor rolled = pixels.roll(slot, 0).contiguous();
                const std::span bytes(rolled.const_data_ptr<std::uint8_t>(), rolled.numel());
                examples.push_back(
                    {.media = videoModel(*model).encodeMedia({9, 32, 64, 16, {bytes.begin(), bytes.end()}}, {}),
                     .text = {{"text", of("text", slot)}},
                     .sigma = expected.at("sigma")[slot].item<double>(),
                     .random = Random(slot),
                     .heldFrames = slot == 1 ? std::vector<int>() : std::vector{0}});
            }
        }

        [[nodiscard]] Tensor of(const char* name, int slot) const { return expected.at(c10::str(name, ".", slot)); }

        /// As Model::trainingInputs, but with the given noise.
        [[nodiscard]] TensorMap inputs(int slot, const Tensor& noise, at::Device device) const {
            const Example& example = examples[slot];
            const auto batchOf = [&](const char* name) {
                return example.media.contains(name) ? example.media.at(name).unsqueeze(0) : Tensor();
            };
            wan::StartFrames start{batchOf(kStartLatents), batchOf(wan::kStartFeatures)};
            if (videoModel(*model).startImage() == StartImage::Optional) {
                start.held_B = at::full({1}, std::ssize(example.heldFrames), at::kFloat);
            }
            return wan::flowInputs(config, example.media.at("latents").unsqueeze(0), noise.unsqueeze(0),
                                   at::full({1}, example.sigma), {&example.text.at("text"), 1}, {device}, start);
        }

        [[nodiscard]] Batch batch(bool withReferenceNoise) const {
            Batch made{.buckets = std::vector<Bucket>(kSamples), .names = std::vector<std::string>(kSamples)};
            for (const Example& example : examples) made.experts.push_back(model->expertFor(example.sigma));
            made.load = [=, this](std::span<const int> chosen, const Rank& rank) {
                if (withReferenceNoise) return inputs(chosen[0], of("noise", chosen[0]), rank.device);
                std::vector<Example> own;
                for (const int slot : chosen) own.push_back(examples[slot]);
                return model->trainingInputs(own, {rank.device});
            };
            return made;
        }

        std::unique_ptr<Model> model;
        wan::DitConfig config;
        TensorMap expected;
        std::vector<Example> examples;
    };

    static void addVariants() {
        QTest::addColumn<QString>("variant");
        for (const char* variant : {"i2v", "ti2v", "t2v_experts", "i2v_experts"}) QTest::newRow(variant) << variant;
    }

    static SampleRequest request(const Scratch& scratch, const fs::path& model, const fs::path& image) {
        JobFile settings(scratch.path());
        settings.fill({{"model.path", model.string()},
                       {"preview.prompts", "a red fox runs"},
                       {"preview.negative", "blurry"},
                       {"preview.steps", 6},
                       {"preview.guidance", 4},
                       {"preview.low_noise_guidance", 2},
                       {"preview.shift", 8},
                       {"parallel.devices", "cpu:1"}});
        if (!image.empty()) settings.set("preview.image", image.string());
        return {settings, scratch / "video.safetensors"};
    }

private Q_SLOTS:
    static void encodingsOutputsLossesAndGradientsEqualDiffusers_data() { addVariants(); }
    static void encodingsOutputsLossesAndGradientsEqualDiffusers() {
        QFETCH(const QString, variant);
        const Case reference(variant);
        const Model& model = *reference.model;
        const Batch batch = reference.batch(true);
        Session session(cpuRanks(1), {});
        session.load(pretrained(model.trainable(), model.loss(), {}, true), {});
        const StepResult result = session.step(batch, 0);

        std::vector<Tensor> predictions;
        TensorMap gradients;
        session.run([&](Rank& rank, Trainer& trainer) {
            for (int slot = 0; slot < kSamples; ++slot) {
                const Round round{batch.load({&slot, 1}, rank), batch.experts[slot]};
                predictions.push_back(trainer.executor().infer(round, model.result()).at("prediction"));
            }
            for (const StateShard& part : trainer.optimizer().state().shards()) {
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
            }
        });
        for (int slot = 0; slot < kSamples; ++slot) {
            const Tensor latents = reference.examples[slot].media.at("latents");
            VERIFY_AT_MOST(largestError(latents, reference.of("latents", slot)), kParityTolerance);
            const Tensor expected = reference.of("prediction", slot).unsqueeze(0);
            VERIFY_AT_MOST(
                largestError(wan::fromOutputPatches(reference.config, predictions[slot], expected.sizes()), expected),
                kParityTolerance);
            VERIFY_AT_MOST(std::abs(result.losses[slot] / reference.expected.at("loss")[slot].item<double>() - 1),
                           kParityTolerance);
        }
        QCOMPARE(std::ssize(gradients), std::ranges::count_if(reference.expected, [](const auto& entry) {
                     return entry.first.starts_with("grad.");
                 }));
        for (const auto& [name, gradient] : gradients) {
            const Tensor& expected = reference.expected.at("grad." + name);
            const double relative = largestError(gradient, expected) / expected.abs().max().item<double>();
            QVERIFY2(relative <= kParityTolerance, c10::str(name, " is off by ", relative).c_str());
        }
    }

    static void trainingGetsTheInputsThatWereCompared_data() { addVariants(); }
    static void trainingGetsTheInputsThatWereCompared() {
        QFETCH(const QString, variant);
        const Case reference(variant);
        for (int slot = 0; slot < kSamples; ++slot) {
            const Example& example = reference.examples[slot];
            const Tensor noise = example.random.at("noise").normal(example.media.at("latents").sizes().vec());
            const TensorMap actual = reference.model->trainingInputs({&example, 1}, {});
            for (const auto& [name, expected] : reference.inputs(slot, noise, at::kCPU)) {
                QVERIFY2(actual.at(name).equal(expected), name.c_str());
            }
        }
    }

    static void videosEqualDiffusers_data() { addVariants(); }
    static void videosEqualDiffusers() {
        QFETCH(const QString, variant);
        const Scratch scratch;
        const fs::path file = golden(variant.toStdString() + ".safetensors");
        for (const auto& [name, expected] : loadSafetensors(file)) {
            if (!name.starts_with("video")) continue;
            SampleRequest wanted =
                request(scratch, golden(variant.toStdString()), name == "video" ? fs::path() : golden("start.png"));
            wanted.noise = file;
            sampleToFile(wanted, [](std::int64_t /*done*/, std::int64_t /*total*/) {});
            const Tensor video = loadSafetensors(wanted.output).at("video");
            VERIFY_AT_MOST(largestError(video.slice(2, 0, {}, 3).slice(3, 0, {}, 3), expected), 2e-3);
        }
        QVERIFY(fs::exists(scratch / "video.safetensors"));
    }

    /// Were each rank to pick the expert for its own sample, the two would gather different weights at once.
    static void oneBatchNeedsBothExpertsUnderStageThree() {
        Case reference("t2v_experts");
        Batch batch = reference.batch(false);
        QCOMPARE(batch.experts, (std::vector{0, 0, 1}));
        // Leaves one sample of each kind, so that in each round a rank has none.
        reference.examples.erase(reference.examples.begin());
        batch.experts = {0, 1};
        batch.buckets.pop_back();
        const auto follow = [&](const PoolOptions& ranks, const Strategy& strategy) {
            Session session(ranks, strategy);
            session.load(syntheticTrainee(reference.model->trainable(), reference.model->loss(), {}, 2), {});
            return followBatches(session, std::vector(3, batch), {.peak = 1e-2});
        };
        const Trajectory sharded = follow(simulatedRanks(2), strategyOf(3, Checkpointing::Full));
        VERIFY_AT_MOST(sharded.distanceTo(follow(cpuRanks(1), {})), kParityTolerance);
        const Trainee untrained = syntheticTrainee(reference.model->trainable(), reference.model->loss(), {}, 2);
        for (const auto& [name, weight] : sharded.weights)
            QVERIFY2(!weight.equal(untrained.source(name)), name.c_str());
    }

    static void aJobTrainsPreviewsAndExportsBothExperts() {
        const SmallJob job;
        job.train({"model.path=" + golden("i2v_experts").string(), "parallel.stage=3", "train.steps=2", "train.batch=6",
                   "train.timestep_min=800", "preview.every=2", "preview.shift=8"});
        QCOMPARE(job.column("warning", "code"), Json({"start_of_still"}));
        QCOMPARE(job.column("preview", "step"), Json({0, 2}));
        const TensorMap state = job.state(2);
        for (const std::string expert : {"high_noise", "low_noise"}) {
            const TensorMap adapter = loadSafetensors(job.output() / "export" / ("adapter_" + expert + ".safetensors"));
            QCOMPARE(adapter.size(), 40U);
            const Tensor up = adapter.at("diffusion_model.blocks.1.cross_attn.o.lora_B.weight");
            QVERIFY(up.any().item<bool>());
            QVERIFY(up.equal(state.at("weights." + expert + ".blocks.1.attn2.to_out.0.lora_B.weight") * 0.5));
        }
    }

    static void oneExpertTrainsAloneOnItsOwnNoiseLevels() {
        const SmallJob job;
        const fs::path parts = goldenFile("wan/model");
        const Settings settings{"model.path=" + golden("t2v_experts/transformer_2").string(),
                                "model.variant=2.2-T2V-miniature-low-noise",
                                "model.components.vae=" + (parts / "vae").string(),
                                "model.components.text_encoder=" + (parts / "text_encoder").string(),
                                "model.components.tokenizer=" + (parts / "tokenizer").string(),
                                "train.steps=1"};
        QCOMPARE(JobSetup::from(job.settings(settings)).job.draws.highestSigma, 0.875);
        job.train(settings);
        QVERIFY(fs::exists(job.output() / "export/adapter_low_noise.safetensors"));
        QVERIFY(!fs::exists(job.output() / "export/adapter_high_noise.safetensors"));
    }

    static void aStillIsNeverHeld() {
        Case reference("ti2v");
        Example& still = reference.examples[0];
        still.media["latents"] = still.media.at("latents").narrow(1, 0, 1);
        QCOMPARE(reference.model->trainingInputs({&still, 1}, {}).at("importance").sum().item<float>(), 1.0F);
    }

    static void masksOfOtherFramesThanTheFirstAreRefused() {
        const SmallJob job;
        const auto failure = [&](const std::string& ratios) {
            return refusal([&] {
                JobSetup::from(job.settings({"model.path=" + golden("ti2v").string(), "train.mask_ratios=" + ratios}));
            });
        };
        QCOMPARE(failure("{ mask_image_head = 1, mask_image_tail = 0 }").code, "no error");
        for (const std::string mode : {"mask_image_tail", "mask_quarter_head", "mask_image_head_tail"}) {
            QCOMPARE(failure("{ mask_no = 0.5, " + mode + " = 0.5 }"),
                     (Message{"mask_mode_unsupported", {{"mode", mode}}}));
        }
    }

    static void startImagesThatCannotServeAreRefused() {
        Scratch scratch;
        const auto codeOf = [&](const char* variant, const fs::path& image) {
            return refusal([&] { sampleToFile(request(scratch, golden(variant), image), {}); }).code;
        };
        QCOMPARE(codeOf("i2v", {}), "start_image_needed");
        QCOMPARE(codeOf("t2v_experts", golden("start.png")), "start_image_unused");
        QVERIFY(codeOf("ti2v", scratch.write("text.png", "not a picture")).starts_with("media_"));
        QVERIFY(!fs::exists(scratch / "video.safetensors"));
    }
};

const Suite<WanVariantTests> kWanVariantSuite;

}  // namespace danlu::test

#include "wan_variants_test.moc"
