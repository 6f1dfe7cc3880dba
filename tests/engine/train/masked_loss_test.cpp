#include "adapters/lora.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "support/suite.h"

namespace danlu::test {

/// The masked loss and preservation against tests/reference/masked_training.py.
class MaskedLossTests : public QObject {
    Q_OBJECT

    static constexpr int kSteps = 10;
    static constexpr int kSlots = 5;

    std::unique_ptr<Model> m_model;
    TensorMap m_data;
    TensorMap m_golden;

    [[nodiscard]] Batch batchAt(int step, const QString& loss) const {
        const bool isMasked = loss != "preserved";
        std::vector<Example> examples;
        std::vector<LossTerm> terms;
        for (int index = 0; index < (isMasked ? kSlots : 2 * kSlots); ++index) {
            const int slot = index % kSlots;
            const bool preserves = index >= kSlots;
            Example& example = examples.emplace_back(
                Example{.media = {{"latents", m_data.at("latents")[step][slot]}},
                        .text = {{"text", m_data.at(c10::str("text.", preserves ? (slot + 1) % kSlots : slot))}},
                        .sigma = m_data.at("sigma")[step][slot].item<double>(),
                        .random = Random(kSlots * step + slot),
                        .weight = preserves ? 0.7 : 1});
            const LossTerm teaching = loss == "held" ? LossTerm::TeachingWithinMasks : LossTerm::Teaching;
            terms.push_back(preserves ? LossTerm::PreservingCaptions : teaching);
            if (loss == "held") example.maskPreservation = 0.7;
            if (isMasked) example.weight = m_golden.at("source_weights")[slot].item<double>();
            if (isMasked && slot > 0) example.mask = m_golden.at("masks")[slot].slice(0, 0, slot == 1 ? 1 : 2);
        }
        const auto load = [this, examples](std::span<const int> slots, const Rank& rank) {
            std::vector<Example> own;
            for (const int slot : slots) own.push_back(examples[slot]);
            return m_model->trainingInputs(own, {rank.device});
        };
        const std::size_t size = examples.size();
        return {std::vector<Bucket>(size), std::vector<int>(size), std::vector<std::string>(size), load, {}, terms};
    }

private Q_SLOTS:
    void initTestCase() {
        m_model = openModel({goldenFile("wan/model")});
        m_data = loadSafetensors(goldenFile("wan/train.safetensors"));
        m_golden = loadSafetensors(goldenFile("wan/masked_training.safetensors"));
    }

    static void tenStepsFollowPyTorch_data() {
        QTest::addColumn<QString>("loss");
        QTest::addColumn<int>("ranks");
        for (const char* loss : {"masked", "held", "preserved"}) {
            QTest::addRow("%s", loss) << loss << 1;
            // Three ranks do not divide the eight tokens, so the shares are padded.
            QTest::addRow("%s, with the sequence split", loss) << loss << 3;
        }
    }

    void tenStepsFollowPyTorch() {
        QFETCH(const QString, loss);
        QFETCH(const int, ranks);
        const TensorMap golden = under(m_golden, loss.toStdString() + ".");
        Trajectory reference{.weights = under(golden, "final.")};
        std::vector<Batch> batches;
        for (int step = 0; step < kSteps; ++step) {
            reference.losses.push_back(golden.at("loss")[step].item<double>());
            reference.gradNorms.push_back(golden.at("grad_norm")[step].item<double>());
            batches.push_back(batchAt(step, loss));
        }
        Trainee trainee = pretrained(m_model->trainable(), m_model->loss(), {}, false);
        attachAdapters(trainee, AdapterSet::of(makeLora(8.0 / 4), under(m_data, "lora.initial.")), true);
        Session session(cpuRanks(ranks), {.stage = ranks > 1 ? 3 : 0, .sequence = ranks, .microBatch = 3});
        session.load(trainee, {.weightDecay = 0.01, .maxGradNorm = 1});
        const double distance = followBatches(session, batches, {.peak = 1e-3}).distanceTo(reference);
        qInfo() << "off by" << distance;
        VERIFY_AT_MOST(distance, kParityTolerance);
    }
};

const Suite<MaskedLossTests> kMaskedLossSuite;

}  // namespace danlu::test

#include "masked_loss_test.moc"
