#include "adapters/lora.h"
#include "families/images/image_family.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "support/suite.h"

namespace danlu::test {

/// The masked loss and preservation against tests/reference/masked_training.py and masked_pictures.py.
class MaskedLossTests : public QObject {
    Q_OBJECT

    static constexpr int kSteps = 10;
    static constexpr int kSlots = 5;

    std::unique_ptr<Model> m_model;
    TensorMap m_data;
    TensorMap m_golden;

    static Batch batchOfExamples(const Model& model, const std::vector<Example>& examples,
                                 const std::vector<LossTerm>& terms) {
        const auto load = [&model, examples](std::span<const int> slots, const Rank& rank) {
            std::vector<Example> own;
            own.reserve(slots.size());
            for (const int slot : slots) own.push_back(examples[slot]);
            return model.trainingInputs(own, {rank.device});
        };
        const std::size_t size = examples.size();
        return {std::vector<Bucket>(size), std::vector<int>(size), std::vector<std::string>(size), load, {}, terms};
    }

    static double distanceFrom(const TensorMap& golden, const Model& model, const AdapterSet& adapters,
                               const std::function<Batch(int)>& batchOfStep, int ranks) {
        Trajectory reference{.weights = under(golden, "final.")};
        std::vector<Batch> batches;
        for (int step = 0; step < kSteps; ++step) {
            reference.losses.push_back(golden.at("loss")[step].item<double>());
            reference.gradNorms.push_back(golden.at("grad_norm")[step].item<double>());
            batches.push_back(batchOfStep(step));
        }
        Trainee trainee = pretrained(model.trainable(), model.loss(), {}, false);
        attachAdapters(trainee, adapters, true);
        Session session(cpuRanks(ranks), {.stage = ranks > 1 ? 3 : 0, .sequence = ranks, .microBatch = 3});
        session.load(trainee, {.weightDecay = 0.01, .maxGradNorm = 1});
        const double distance = followBatches(session, batches, {.peak = 1e-3}).distanceTo(reference);
        qInfo() << "off by" << distance;
        return distance;
    }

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
        return batchOfExamples(*m_model, examples, terms);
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
        const AdapterSet lora = AdapterSet::of(makeLora(8.0 / 4), under(m_data, "lora.initial."));
        const auto batchOfStep = [&](int step) { return batchAt(step, loss); };
        const double distance =
            distanceFrom(under(m_golden, loss.toStdString() + "."), *m_model, lora, batchOfStep, ranks);
        VERIFY_AT_MOST(distance, kParityTolerance);
    }

    static void tenStepsOnPicturesFollowPyTorch_data() { addImageFamilyRows(); }

    /// With masks, held outside them, and under preservation, all at once.
    static void tenStepsOnPicturesFollowPyTorch() {
        constexpr int kPictures = 3;
        const ImageFamily& family = currentImageFamily();
        const std::unique_ptr<Model> model = openModel({.path = family.golden("model"), .variant = family.base});
        const TensorMap data = loadSafetensors(family.golden("results.safetensors"));
        const TensorMap golden = loadSafetensors(family.golden("masked_training.safetensors"));
        const auto batchOfStep = [&](int step) {
            std::vector<Example> examples;
            std::vector<LossTerm> terms;
            for (int index = 0; index < 2 * kPictures; ++index) {
                const int slot = index % kPictures;
                const bool preserves = index >= kPictures;
                const Tensor latents = data.at("latents")[slot].unsqueeze(0);
                examples.push_back(
                    {.media = {{"latents", latents}, {"mean", latents}, {"deviation", at::zeros_like(latents)}},
                     .text = {{"text", data.at(c10::str("text.", preserves ? (slot + 1) % kPictures : slot))}},
                     .sigma = data.at("sigma")[slot].item<double>(),
                     .random = Random(kPictures * step + slot),
                     .mask = preserves ? Tensor() : golden.at("masks")[slot],
                     .weight = preserves ? 0.7 : 1,
                     .maskPreservation = preserves ? 0 : 0.4});
                terms.push_back(preserves ? LossTerm::PreservingCaptions : LossTerm::TeachingWithinMasks);
            }
            return batchOfExamples(*model, examples, terms);
        };
        const AdapterSet lora = AdapterSet::of(
            makeLora(1), under(loadSafetensors(family.golden("adapter.safetensors")), "diffusion_model."));
        for (const int ranks : {1, 2}) {
            const double distance = distanceFrom(golden, *model, lora, batchOfStep, ranks);
            VERIFY_AT_MOST(distance, kParityTolerance);
        }
    }
};

const Suite<MaskedLossTests> kMaskedLossSuite;

}  // namespace danlu::test

#include "masked_loss_test.moc"
