#include "adapters/lora.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/families/hunyuan/objective.h"
#include "models/families/hunyuan/text_encoders.h"
#include "plan/strategies.h"
#include "support/suite.h"

namespace danlu::test {

/// HunyuanVideo's transformer against diffusers.
class HunyuanTrainingTests : public QObject {
    Q_OBJECT

    static constexpr double kLoraScale = 1.5;

    std::unique_ptr<Model> m_model;
    hunyuan::DitConfig m_config;
    TensorMap m_golden;

    /// Three samples, of which two have captions of one length.
    [[nodiscard]] Batch batch() const {
        const auto load = [=, this](std::span<const int> own, const Rank& rank) {
            const Tensor chosen = at::tensor(std::vector(own.begin(), own.end()));
            const auto pick = [&](const char* name) { return m_golden.at(name).index_select(0, chosen); };
            FlowConditions conditions;
            for (const int slot : own) {
                const auto length = m_golden.at("lengths")[slot].item<std::int64_t>();
                conditions.texts.push_back(
                    hunyuan::asEncoded({m_golden.at("text")[slot].narrow(0, 0, length), m_golden.at("pooled")[slot]}));
            }
            return flowTrainingInputs(hunyuan::flowLayout(m_config), pick("latents"), pick("noise"), pick("sigma"),
                                      conditions, {rank.device});
        };
        return {std::vector<Bucket>(3), std::vector<int>(3), std::vector<std::string>(3), load};
    }

    [[nodiscard]] Trainee trainee(const std::string& method) const {
        Trainee result = pretrained(m_model->trainable(), m_model->loss(), {}, method == "full");
        if (method == "lora")
            attachAdapters(result, AdapterSet::of(makeLora(kLoraScale), under(m_golden, "adapter.")), true);
        return result;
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
            for (const StateShard& part : trainer.optimizer().state().shards()) {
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
