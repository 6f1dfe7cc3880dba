#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/families/opensora/noise_levels.h"
#include "models/families/opensora/objective.h"
#include "models/families/opensora/sampler.h"
#include "support/suite.h"

namespace danlu::test {

/// STDiT2, its loss and its sampler against Open-Sora's own code.
class OpenSoraTrainingTests : public QObject {
    Q_OBJECT

    /// The golden batch: four clips, then two pictures.
    static constexpr int kClips = 4;
    static constexpr int kBatch = 6;

    Component m_dit;
    TensorMap m_golden;

    static Unit prediction() {
        return {.name = "result", .reads = {"prediction"}, .run = [](const Weights&, const TensorMap& inputs, Pass&) {
                    return inputs;
                }};
    }

    [[nodiscard]] Tensor ofSlot(int slot, const std::string& name) const {
        return m_golden.at((slot < kClips ? "clips." : "pictures.") + name)[slot % kClips];
    }

    [[nodiscard]] opensora::Condition conditionOf(int slot) const {
        const Tensor held = ofSlot(slot, "held").nonzero().to(at::kInt).contiguous();
        const std::span frames(held.const_data_ptr<int>(), held.numel());
        return {.text = m_golden.at(c10::str(slot < kClips ? "clips" : "pictures", ".text.", slot % kClips)),
                .dropsCaption = ofSlot(slot, "dropped").item<bool>(),
                .format = ofSlot(slot, "format"),
                .timestep = ofSlot(slot, "timestep").item<int>(),
                .heldFrames = {frames.begin(), frames.end()}};
    }

    [[nodiscard]] Batch batch() const {
        const auto load = [this](std::span<const int> chosen, const Rank& rank) {
            std::vector<Tensor> latents;
            std::vector<Tensor> noise;
            std::vector<opensora::Condition> conditions;
            for (const int slot : chosen) {
                latents.push_back(ofSlot(slot, "latents"));
                noise.push_back(ofSlot(slot, "noise"));
                conditions.push_back(conditionOf(slot));
            }
            return opensora::iddpmInputs(at::stack(latents), at::stack(noise), conditions, {rank.device});
        };
        std::vector<Bucket> buckets(kClips, {5, 5, 7});
        buckets.resize(kBatch, {1, 4, 6});
        return {buckets, std::vector<int>(kBatch), std::vector<std::string>(kBatch), load};
    }

    static double relativeError(const Tensor& actual, const Tensor& expected) {
        return largestError(actual, expected) / expected.abs().max().item<double>();
    }

private Q_SLOTS:
    void initTestCase() {
        m_dit = {opensora::dit(opensora::DitConfig::parse(readJsonFile(goldenFile("opensora/model/config.json")))),
                 openSafetensors(goldenFile("opensora/model/model.safetensors"))};
        m_golden = loadSafetensors(goldenFile("opensora/forward.safetensors"));
    }

    static void namesAndShapesAreThoseOfTheReleasedModel() {
        QCOMPARE(declaredShapes(opensora::dit(opensora::DitConfig::parse(Json::object()))),
                 readJsonFile(goldenFile("shapes/opensora-stdit2.json")));
    }

    void outputsLossesAndGradientsEqualTheMakers() {
        Session session(cpuRanks(1), {.microBatch = kBatch});
        session.load(pretrained(m_dit, opensora::iddpmLoss(), {}, true), {});
        const StepResult result = session.step(batch(), 0);
        TensorMap gradients;
        std::vector<Tensor> predictions;
        session.run([&](Rank& rank, Trainer& trainer) {
            for (int slot = 0; slot < kBatch; ++slot) {
                const TensorMap inputs = batch().load(std::array{slot}, rank);
                predictions.push_back(trainer.executor().infer({inputs}, prediction()).at("prediction")[0]);
            }
            for (const StateShard& part : trainer.optimizer().state().shards()) {
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
            }
        });
        for (int slot = 0; slot < kBatch; ++slot) {
            const Tensor generated = ~ofSlot(slot, "held").view({-1, 1, 1});
            VERIFY_AT_MOST(largestError(predictions[slot] * generated, ofSlot(slot, "prediction") * generated),
                           kParityTolerance);
            VERIFY_AT_MOST(std::abs(result.losses[slot] / ofSlot(slot, "loss").item<double>() - 1), kParityTolerance);
        }
        // The null caption and RoPE's frequencies are not among them.
        QCOMPARE(std::ssize(gradients),
                 std::ranges::count_if(m_golden, [](const auto& entry) { return entry.first.starts_with("grad."); }));
        for (const auto& [name, gradient] : gradients) {
            const double error = relativeError(gradient, m_golden.at("grad." + name));
            QVERIFY2(error <= kParityTolerance, c10::str(name, " is off by ", error).c_str());
        }
    }

    void samplesEqualTheMakers() {
        const TensorMap golden = loadSafetensors(goldenFile("opensora/sample.safetensors"));
        const opensora::Condition wanted{.text = golden.at("text"), .format = golden.at("format")};
        opensora::Sampling sampling{
            .wanted = wanted,
            .unwanted = {.text = wanted.text, .dropsCaption = true, .format = wanted.format},
            .steps = 7,
            .guidance = 4,
            .draw = [&](const std::string& name, const Shape& shape) { return golden.at("draw." + name).view(shape); }};
        Session session(simulatedRanks(1), {});
        session.load(pretrained(m_dit, opensora::iddpmLoss(), {}, true), {});
        for (const std::string name : {"plain", "continued"}) {
            if (name == "continued") sampling.start = golden.at("start");
            Tensor latents;
            session.run([&](Rank& rank, Trainer& trainer) {
                const Denoise denoise = [&](TensorMap inputs, int) {
                    return trainer.executor().infer({std::move(inputs)}, prediction());
                };
                latents = opensora::sampleAncestrally(denoise, golden.at("noise"), sampling, {rank.device}).cpu();
            });
            const std::int64_t held = sampling.start.defined() ? 1 : 0;
            QVERIFY(latents.slice(2, 0, held).equal(golden.at("start").slice(2, 0, held)));
            VERIFY_AT_MOST(relativeError(latents.slice(2, held), golden.at(name).slice(2, held)), kParityTolerance);
        }
    }

    static void timestepsAreSpacedAsTheMakers() {
        const Json golden = readJsonFile(goldenFile("opensora/timesteps.json"));
        for (const auto& [count, timesteps] : golden.items()) {
            QCOMPARE(Json(opensora::spacedTimesteps(std::stoi(count))), timesteps);
        }
        QCOMPARE(std::ssize(opensora::spacedTimesteps(5000)), opensora::kTimesteps);
        QVERIFY(opensora::noiseLevelTable(opensora::spacedTimesteps(1)).isfinite().all().item<bool>());
    }
};

const Suite<OpenSoraTrainingTests> kOpenSoraTrainingSuite;

}  // namespace danlu::test

#include "opensora_training_test.moc"
