#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/families/hunyuan/dit.h"
#include "plan/strategies.h"
#include "support/suite.h"

namespace danlu::test {

/// HunyuanVideo's transformer against diffusers, and every plan against a single rank.
class HunyuanTrainingTests : public QObject {
    Q_OBJECT

    static constexpr double kLoraScale = 1.5;

    std::unique_ptr<Model> m_model;
    hunyuan::DitConfig m_config;
    TensorMap m_golden;

    /// Three samples, of which two have captions of one length.
    [[nodiscard]] Batch batch(at::ScalarType type = at::kFloat) const {
        const auto load = [=, this](std::span<const int> own, const Rank& rank) {
            const Tensor chosen = at::tensor(std::vector(own.begin(), own.end()));
            const auto pick = [&](const char* name) { return m_golden.at(name).index_select(0, chosen); };
            std::vector<hunyuan::Caption> captions;
            for (const int slot : own) {
                const auto length = m_golden.at("lengths")[slot].item<std::int64_t>();
                captions.push_back({m_golden.at("text")[slot].narrow(0, 0, length), m_golden.at("pooled")[slot]});
            }
            return hunyuan::flowInputs(m_config, pick("latents"), pick("noise"), pick("sigma"), captions,
                                       {rank.device, type});
        };
        return {std::vector<Bucket>(3), std::vector<int>(3), std::vector<std::string>(3), load};
    }

    [[nodiscard]] Trainee trainee(const std::string& method, const Precision& precision = {}) const {
        Trainee result = pretrained(m_model->trainable(), m_model->loss(), precision, method == "full");
        if (method == "lora") attachAdapters(result, Adapters::of(under(m_golden, "adapter.")), kLoraScale, true);
        return result;
    }

    [[nodiscard]] Trajectory follow(const std::string& method, const PoolOptions& ranks, const Strategy& strategy,
                                    const Precision& precision = {}) const {
        Session session(ranks, strategy);
        session.load(trainee(method, precision), {.weightDecay = 0.01, .maxGradNorm = 1});
        return followBatches(session, std::vector(2, batch(precision.compute)), {.peak = 1e-3});
    }

private Q_SLOTS:
    void initTestCase() {
        m_model = openModel({goldenFile("hunyuan/model")});
        m_config = hunyuan::DitConfig::parse(m_model->files().config(kTransformer));
        m_golden = loadSafetensors(goldenFile("hunyuan/gradients.safetensors"));
    }

    static void outputLossAndGradientsEqualDiffusers_data() {
        QTest::addColumn<QString>("method");
        QTest::addColumn<int>("ranks");
        QTest::addColumn<int>("checkpointing");
        for (const char* method : {"lora", "full"}) {
            // Nine tokens of video and three heads divide evenly among neither two ranks nor four.
            for (const auto& [ranks, checkpointing] : {std::pair(1, 0), std::pair(2, 1), std::pair(4, 2)}) {
                QTest::addRow("%s, split over %d", method, ranks) << method << ranks << checkpointing;
            }
        }
    }

    void outputLossAndGradientsEqualDiffusers() {
        QFETCH(const QString, method);
        QFETCH(const int, ranks);
        QFETCH(const int, checkpointing);
        const TensorMap expected = under(m_golden, method.toStdString() + ".");
        Strategy strategy{.sequence = ranks, .microBatch = 3};
        strategy.checkpointAll(static_cast<Checkpointing>(checkpointing));
        Session session(cpuRanks(ranks), strategy);
        session.load(trainee(method.toStdString()), {});
        VERIFY_AT_MOST(std::abs(session.step(batch(), 0).loss() / expected.at("loss").item<double>() - 1),
                       kParityTolerance);

        Tensor prediction;
        TensorMap gradients;
        session.run([&](Rank& rank, Trainer& trainer) {
            const TensorMap result =
                trainer.executor().infer({batch().load(std::array{0, 1, 2}, rank)}, m_model->result());
            if (rank.index() != 0) return;
            prediction = hunyuan::fromPatches(m_config, result.at("prediction"), expected.at("prediction").sizes());
            for (const Optimizer::Part& part : trainer.optimizer().parts()) {
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
            }
        });
        VERIFY_AT_MOST(largestError(prediction, expected.at("prediction")), kParityTolerance);
        QCOMPARE(gradients.size(), under(expected, "grad.").size());
        for (const auto& [name, gradient] : under(expected, "grad.")) {
            const double relative =
                largestError(gradients.at(name).flatten().slice(0, 0, {}, gradients.at(name).dim() > 1 ? 5 : 1),
                             gradient) /
                gradient.abs().max().item<double>();
            QVERIFY2(relative <= kParityTolerance, c10::str(name, " is off by ", relative).c_str());
        }
    }

    void randomPlansOnTheSimulatorFollowOneRank() {
        const std::array<std::string, 2> methods{"lora", "full"};
        const std::array references{follow(methods[0], cpuRanks(1), {}), follow(methods[1], cpuRanks(1), {})};
        const int cases = qEnvironmentVariableIsSet("DANLU_LONG_TESTS") ? 200 : 8;
        for (int seed = 0; seed < cases; ++seed) {
            int draws = 0;
            const auto below = [&](int limit) { return static_cast<int>(Random(seed).at(++draws).bits() % limit); };
            const int ranks = std::array{2, 3, 4, 4}.at(below(4));
            Strategy strategy{seed / 2 % 4,  below(3),      below(3),      below(2) == 1,
                              below(2) == 1, below(2) == 1, 1 << below(3), 1 + below(3)};
            while (ranks % strategy.sequence != 0) strategy.sequence /= 2;
            const double distance =
                follow(methods.at(seed % 2), simulatedRanks(ranks), strategy).distanceTo(references.at(seed % 2));
            QVERIFY2(distance <= kParityTolerance,
                     c10::str("seed ", seed, ", ", ranks, " ranks, ", toSettings(strategy, 4).dump(), ": ", distance)
                         .c_str());
        }
    }

    void lowerPrecisionsStayClose() {
        const Trajectory exact = follow("lora", cpuRanks(1), {});
        const Strategy strategy = strategyOf(3, Checkpointing::Selective);
        for (const Precision& precision :
             {Precision{at::kBFloat16}, Precision{at::kHalf}, Precision{at::kBFloat16, true}}) {
            const Trajectory rounded = follow("lora", simulatedRanks(2), strategy, precision);
            VERIFY_AT_MOST(std::abs(rounded.losses.front() / exact.losses.front() - 1), 0.03);
        }
        VERIFY_AT_MOST(
            follow("full", simulatedRanks(2), strategy, {at::kBFloat16}).distanceTo(follow("full", cpuRanks(1), {})),
            0.03);
    }

    void guidanceIsRoundedAsInOtherTools() {
        const std::array captions{hunyuan::Caption{m_golden.at("text")[0], m_golden.at("pooled")[0]}};
        const auto guidance = [&](at::ScalarType type) {
            return hunyuan::ditInputs(m_config, m_golden.at("noise").narrow(0, 0, 1), at::ones({1}), 6, captions,
                                      {at::kCPU, type})
                .at("guidance")
                .item<double>();
        };
        QCOMPARE(guidance(at::kFloat), 6000.0);
        QCOMPARE(guidance(at::kBFloat16), 6016.0);
    }
};

const Suite<HunyuanTrainingTests> kHunyuanTrainingSuite;

}  // namespace danlu::test

#include "hunyuan_training_test.moc"
