#include "dataset/media/frames.h"
#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/diffusion/flow_objective.h"
#include "models/families/minimax/objective.h"
#include "models/families/minimax/sequence.h"
#include "models/families/minimax/text_encoder.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// MiniMax-H3's transformer, text encoder and losses against diffusers, and its plans.
class MiniMaxTrainingTests : public QObject {
    Q_OBJECT

    static constexpr double kGuidance = 3;

    std::unique_ptr<Model> m_model;
    std::unique_ptr<const Objective> m_objective;
    TensorMap m_golden;

    [[nodiscard]] const VideoModel& video() const { return *std::get<const VideoModel*>(m_model->typed()); }

    /// The tokens that diffusers tags as video are what the encoder saw.
    [[nodiscard]] TensorMap textWithStart() const {
        const Tensor seen = m_golden.at("text.start_tags").eq(0).nonzero().flatten();
        const auto first = seen[0].item<std::int64_t>();
        const Tensor& all = m_golden.at("text.start");
        return {{minimax::kStartLabel, all.slice(0, 0, first)},
                {minimax::kStartSeen, all.narrow(0, first, seen.numel())},
                {"text", all.slice(0, first + seen.numel())}};
    }

    /// The first is plain, the second has a keyframe and a mask, and the third is silent.
    [[nodiscard]] Example exampleAt(int slot, double guidance) const {
        Example example{.media = {{kHasSound, at::full({1}, slot < 2 ? 1.0 : 0.0)}},
                        .text = {{"text", m_golden.at(slot == 0 ? "text.0" : "text.1")}},
                        .sigma = m_golden.at("train.sigma")[slot].item<double>(),
                        .guidance = guidance,
                        .blankText = {{"text", m_golden.at("text.2")}},
                        .soundWeight = 0.7};
        if (slot != 1) return example;
        example.text = textWithStart();
        example.heldFrames = {0};
        example.mask = m_golden.at("train.mask");
        // The reference has its keyframe with the noise in it.
        const Tensor& keyframe = m_golden.at("train.keyframe");
        example.media[kStartLatents] =
            (keyframe - 0.001 * example.random.at("keyframe").normal(keyframe.sizes().vec())) / 0.999;
        return example;
    }

    [[nodiscard]] Batch batch(double guidance) const {
        const auto load = [this, guidance](std::span<const int> own, const Rank& rank) {
            const Tensor chosen = at::tensor(std::vector(own.begin(), own.end()));
            const auto pick = [&](const std::string& name) {
                return m_golden.at("train." + name).index_select(0, chosen);
            };
            std::vector<Example> examples;
            examples.reserve(own.size());
            for (const int slot : own) examples.push_back(exampleAt(slot, guidance));
            return m_objective->trainingInputs({pick("picture"), pick("sound")},
                                               {pick("picture_noise"), pick("sound_noise")}, examples, {rank.device});
        };
        return {std::vector<Bucket>(3), std::vector<int>(3), std::vector<std::string>(3), load, {}, {}, guidance > 1};
    }

    static Json planOn(const std::string& cards, const std::string& ram, std::vector<std::string> job) {
        job.insert(job.end(),
                   {"model.path=MiniMaxAI/MiniMax-H3", "parallel.devices=" + cards, "parallel.host_memory=" + ram});
        return planByName(job);
    }

private Q_SLOTS:
    void initTestCase() {
        m_model = openModel({goldenFile("minimax/model")});
        m_objective = minimax::makeObjective(minimax::DitConfig::parse(m_model->files().config(kTransformer)));
        m_golden = loadSafetensors(goldenFile("minimax/results.safetensors"));
    }

    void captionsEqualThePipelinesWithAndWithoutAStartImage() {
        auto captions = readJsonFile(goldenFile("minimax/cases.json")).at("captions").get<std::vector<std::string>>();
        // The reference has one space there.
        captions.back().clear();
        const std::vector<TensorMap> encoded = video().encodeTexts(captions, {});
        for (std::size_t i = 0; i < captions.size(); ++i) {
            VERIFY_AT_MOST(largestError(encoded[i].at("text"), m_golden.at(c10::str("text.", i))), kParityTolerance);
        }
        QCOMPARE(m_model->measureCaption(captions[1])->tokens, m_golden.at("text.1").size(0));

        const Tensor& pixels = m_golden.at("start");
        const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
        const std::array pictures{Frames{1, 32, 48, 1, {bytes.begin(), bytes.end()}}};
        const TensorMap seeing = video().encodeTextsWithStart({&captions[1], 1}, pictures, {}).front();
        const Example planned = m_model->placeholder({22, 32, 48}, {&captions[1], 1});
        for (const auto& [name, expected] : textWithStart()) {
            VERIFY_AT_MOST(largestError(seeing.at(name), expected), kParityTolerance);
            QCOMPARE((name == "text" ? planned.text : planned.media).at(name).sizes(), expected.sizes());
        }
    }

    static void outputsLossesAndGradientsEqualDiffusers_data() {
        QTest::addColumn<int>("ranks");
        QTest::addColumn<int>("checkpointing");
        QTest::addColumn<int>("microBatch");
        // Neither 21 tokens of picture nor three heads divide evenly among two ranks or four.
        QTest::newRow("alone") << 1 << 0 << 1;
        QTest::newRow("padded") << 1 << 2 << 3;
        QTest::newRow("split over 2") << 2 << 1 << 3;
        QTest::newRow("split over 4") << 4 << 2 << 2;
    }

    void outputsLossesAndGradientsEqualDiffusers() {
        QFETCH(const int, ranks);
        QFETCH(const int, checkpointing);
        QFETCH(const int, microBatch);
        Strategy strategy{.sequence = ranks, .microBatch = microBatch};
        strategy.checkpointAll(static_cast<Checkpointing>(checkpointing));
        Session session(cpuRanks(ranks), strategy);
        session.load(pretrained(m_model->trainable(), m_model->loss(), {}, true), {});
        const auto errorOf = [&](const StepResult& result, const char* name) {
            return largestError(at::tensor(result.losses).to(at::kFloat) / m_golden.at(name), at::ones({3}));
        };
        VERIFY_AT_MOST(errorOf(session.evaluate(batch(1)), "train.plain_losses"), kParityTolerance);
        VERIFY_AT_MOST(errorOf(session.evaluate(batch(kGuidance)), "train.losses"), kParityTolerance);
        VERIFY_AT_MOST(errorOf(session.step(batch(kGuidance), 0), "train.losses"), kParityTolerance);

        Tensor predictions;
        TensorMap gradients;
        session.run([&](Rank& rank, Trainer& trainer) {
            const TensorMap result =
                trainer.executor().infer({batch(1).load(std::array{0, 1, 2}, rank)}, m_model->result());
            if (rank.index() != 0) return;
            predictions = at::cat({result.at("prediction").flatten(1), result.at("sound_prediction").flatten(1)}, 1);
            for (const StateShard& part : trainer.optimizer().state().shards())
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
        });
        for (int slot = 0; slot < 3; ++slot) {
            VERIFY_AT_MOST(largestError(predictions[slot], m_golden.at(c10::str("train.prediction.", slot))),
                           kParityTolerance);
        }
        QCOMPARE(gradients.size(), under(m_golden, "gradient.").size());
        for (const auto& [name, gradient] : under(m_golden, "gradient.")) {
            const double relative = largestError(gradients.at(name), gradient) / gradient.abs().max().item<double>();
            QVERIFY2(relative <= kParityTolerance, c10::str(name, " is off by ", relative).c_str());
        }
    }

    /// With the same caption in both passes, the implied prediction is the network's own.
    static void aJobHasTheGuidanceLossUnlessItIsTurnedOff() {
        const auto lossesOf = [](const std::vector<std::string>& more) {
            std::vector<std::string> settings{"model.path=" + goldenFile("minimax/model").string(), "train.steps=1",
                                              "validation.samples=1", "validation.every=1", "train.learning_rate=0"};
            settings.insert(settings.end(), more.begin(), more.end());
            const SmallJob job;
            job.train(settings);
            return std::pair(job.column("step", "loss").at(0).get<double>(),
                             job.column("validation", "loss").at(0).get<double>());
        };
        const auto [guided, guidedValidation] = lossesOf({"train.caption_dropout=1"});
        const auto [plain, plainValidation] = lossesOf({"train.caption_dropout=1", "train.guidance_loss=1"});
        VERIFY_AT_MOST(std::abs(guided / plain - 1), 1e-5);
        // Validation drops no caption.
        QVERIFY(std::abs(guidedValidation / plainValidation - 1) > 1e-4);
    }

    static void otherModelsRefuseItsSettings() {
        for (const char* setting : {"train.guidance_loss=4", "train.sound_weight=0"})
            QCOMPARE(refusal([&] { return JobSetup::from(SmallJob().settings({setting})); }).code,
                     "setting_other_model");
    }

    static void theLargestLoraFitsFourConsumerCards() {
        const Json plan = planOn("4xRTX 4090", "256GiB", {"data.width=1344", "data.height=768", "data.frames=124"});
        QCOMPARE(plan.at("fits"), true);
        QCOMPARE(plan.at("base_precision"), "same");
        for (const Json& phase : plan.at("phases")) VERIFY_AT_MOST(phase[0].get<double>(), 24LL << 30);
        // The table of 151,936 x 5,120 in bf16 is the text encoder's largest unit.
        QVERIFY(plan.at("phases").at("encode_text")[0] > 1.55e9 && plan.at("phases").at("encode_text")[0] < 2e9);
    }

    static void aSmallerOneFitsTwoAndItsExtraPassIsCounted() {
        std::vector<std::string> job{"data.width=832", "data.height=480", "data.frames=124", "preview.every=0"};
        const Json guided = planOn("2xRTX 4090", "64GiB", job);
        QCOMPARE(guided.at("fits"), true);
        job.emplace_back("train.guidance_loss=1");
        const double ratio = guided.at("step_seconds").get<double>() /
                             planOn("2xRTX 4090", "64GiB", job).at("step_seconds").get<double>();
        // One more forward pass, in a step that is worth three to four.
        QVERIFY2(ratio > 1.2 && ratio < 1.4, c10::str(ratio).c_str());
    }
};

const Suite<MiniMaxTrainingTests> kMiniMaxTrainingSuite;

}  // namespace danlu::test

#include "minimax_training_test.moc"
