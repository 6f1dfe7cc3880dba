#include "adapters/kinds.h"
#include "adapters/lora.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/families/wan/pipeline.h"
#include "support/suite.h"

namespace danlu::test {

/// The transformer and the trainer against diffusers, PEFT and torch's AdamW.
class WanTrainingTests : public QObject {
    Q_OBJECT

    static constexpr int kSteps = 10;
    static constexpr int kBatch = 5;

    std::unique_ptr<Model> m_model;
    wan::DitConfig m_config;
    TensorMap m_golden;
    std::map<std::string, Trajectory> m_singleRank;

    [[nodiscard]] Batch batchOf(const Tensor& latents, const Tensor& noise, const Tensor& sigmas,
                                const TensorMap& texts) const {
        const auto size = static_cast<std::size_t>(latents.size(0));
        const auto load = [=, this](std::span<const int> slots, const Rank& rank) {
            const Tensor chosen = at::tensor(std::vector(slots.begin(), slots.end()));
            std::vector<Tensor> captions;
            for (const int slot : slots) captions.push_back(texts.at(std::to_string(slot)));
            return wan::flowInputs(m_config, latents.index_select(0, chosen), noise.index_select(0, chosen),
                                   sigmas.index_select(0, chosen), captions, {rank.device});
        };
        return {std::vector<Bucket>(size), std::vector<int>(size), std::vector<std::string>(size), load};
    }

    [[nodiscard]] Trajectory follow(const std::string& method, int ranks, const Strategy& strategy) const {
        Trainee trainee = pretrained(m_model->trainable(), m_model->loss(), {}, method == "full");
        if (method == "lora")
            attachAdapters(trainee, AdapterSet::of(makeLora(8.0 / 4), under(m_golden, "lora.initial.")), true);
        Session session(cpuRanks(ranks), strategy);
        session.load(trainee,
                     {.weightDecay = 0.01, .maxGradNorm = m_golden.at(method + ".max_grad_norm").item<double>()});
        return followBatches(session, goldenBatches(), {.peak = 1e-3, .warmupSteps = 3});
    }

    [[nodiscard]] std::vector<Batch> goldenBatches() const {
        std::vector<Batch> batches;
        batches.reserve(kSteps);
        for (int step = 0; step < kSteps; ++step) {
            batches.push_back(batchOf(m_golden.at("latents")[step], m_golden.at("noise")[step],
                                      m_golden.at("sigma")[step], under(m_golden, "text.")));
        }
        return batches;
    }

    static Trajectory trajectoryIn(const TensorMap& golden) {
        Trajectory reference{.weights = under(golden, "final.")};
        for (int step = 0; step < kSteps; ++step) {
            reference.losses.push_back(golden.at("loss")[step].item<double>());
            reference.gradNorms.push_back(golden.at("grad_norm")[step].item<double>());
        }
        return reference;
    }

private Q_SLOTS:
    void initTestCase() {
        m_model = openModel({goldenFile("wan/model")});
        m_config = wan::DitConfig::parse(readJsonFile(goldenFile("wan/model/transformer/config.json")));
        m_golden = loadSafetensors(goldenFile("wan/train.safetensors"));
        for (const char* method : {"lora", "full"}) m_singleRank[method] = follow(method, 1, {.microBatch = kBatch});
    }

    void namesAndShapesAreThoseOfTheReleasedModels() {
        QCOMPARE(declaredShapes(wan::dit(wan::DitConfig::parse(Json::object()))),
                 readJsonFile(goldenFile("shapes/wan-t2v-14b-diffusers.json")));

        const Network small =
            wan::dit(wan::DitConfig::parse({{"num_attention_heads", 12}, {"ffn_dim", 8960}, {"num_layers", 30}}));
        const Json original = readJsonFile(goldenFile("shapes/wan2.1-t2v-1.3b.json"));
        std::int64_t parameters = 0;
        for (const Json& shape : declaredShapes(small)) parameters += c10::multiply_integers(shape.get<Shape>());
        QCOMPARE(parameters, 1'418'996'800);
        QCOMPARE(adaptableModules(small).size(), 300U);
        for (const auto& [module, shape] : adaptableModules(small)) {
            const std::string exported = wan::adapterName(module);
            QVERIFY(exported.starts_with("diffusion_model."));
            QCOMPARE(original.at(exported.substr(exported.find('.') + 1) + ".weight").get<Shape>(), shape);
        }
    }

    void outputLossAndGradientsEqualDiffusers() {
        const TensorMap golden = loadSafetensors(goldenFile("wan/forward.safetensors"));
        const Batch batch =
            batchOf(golden.at("latents"), golden.at("noise"), golden.at("sigma"), under(golden, "text."));
        Session session(cpuRanks(1), {.microBatch = 2});
        session.load(pretrained(m_model->trainable(), m_model->loss(), {}, true), {});
        VERIFY_AT_MOST(std::abs(session.step(batch, 0).loss() / golden.at("loss").item<double>() - 1),
                       kParityTolerance);

        Tensor prediction;
        TensorMap gradients;
        session.run([&](Rank& rank, Trainer& trainer) {
            prediction =
                trainer.executor().infer({batch.load(std::array{0, 1}, rank)}, m_model->result()).at("prediction");
            for (const StateShard& part : trainer.optimizer().state().shards()) {
                part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index), gradients);
            }
        });
        const Tensor& expected = golden.at("prediction");
        VERIFY_AT_MOST(largestError(wan::fromOutputPatches(m_config, prediction, expected.sizes()), expected),
                       kParityTolerance);
        QCOMPARE(gradients.size(), under(golden, "grad.").size());
        for (const auto& [name, gradient] : under(golden, "grad.")) {
            const double relative = largestError(gradients.at(name), gradient) / gradient.abs().max().item<double>();
            QVERIFY2(relative <= kParityTolerance, c10::str(name, " is off by ", relative).c_str());
        }
    }

    void oneRankFollowsThePythonStack() {
        for (const auto& [method, trajectory] : m_singleRank) {
            const Trajectory reference = trajectoryIn(under(m_golden, method + "."));
            QCOMPARE(trajectory.weights.size(), reference.weights.size());
            qInfo() << method.c_str() << "is off by" << trajectory.distanceTo(reference);
            VERIFY_AT_MOST(trajectory.distanceTo(reference), kParityTolerance);
        }
    }

    void lokrDoraAndProdigyFollowPeftAndProdigyopt() {
        const TensorMap all = loadSafetensors(goldenFile("wan/methods.safetensors"));
        const std::map<std::string, AdapterSettings> runs{
            {"lokr", {.kind = AdapterKind::Lokr, .rank = 1024, .alpha = 512, .factor = 8}},
            {"lokr_low_rank", {.kind = AdapterKind::Lokr, .rank = 2, .alpha = 4}},
            {"dora", {.kind = AdapterKind::Dora, .rank = 3, .alpha = 6}},
            {"prodigy", {.rank = 2, .alpha = 4}}};
        for (const auto& [run, settings] : runs) {
            const TensorMap golden = under(all, run + ".");
            const AdapterSet adapters = AdapterSet::of(makeAdapter(settings), under(golden, "initial."));
            const AdapterSet fresh =
                AdapterSet::fresh(settings, adaptableModules(m_model->trainable().network), Random(0), {});
            for (const auto& [name, shape] : adapters.shapes) QCOMPARE(fresh.shapes.at(name), shape);
            Trainee trainee = pretrained(m_model->trainable(), m_model->loss(), {}, false);
            attachAdapters(trainee, adapters, true);

            const bool isProdigy = run == "prodigy";
            Strategy sharded = strategyOf(3, Checkpointing::Full);
            sharded.offloadOptimizer = true;
            for (const auto& [ranks, strategy] : {std::pair(1, Strategy{.microBatch = kBatch}), {3, sharded}}) {
                Session session(cpuRanks(ranks), strategy);
                session.load(trainee, {.weightDecay = 0.01,
                                       .maxGradNorm = 1,
                                       .kind = isProdigy ? OptimizerKind::Prodigy : OptimizerKind::AdamW});
                const double distance =
                    followBatches(session, goldenBatches(), {.peak = isProdigy ? 6 : 1e-3, .warmupSteps = 3})
                        .distanceTo(trajectoryIn(golden));
                const double rate = session.firstTrainer().optimizer().rule().foundRate();
                const double rateError = std::abs(rate / golden.at("d")[-1].item<double>() - 1);
                qInfo() << run.c_str() << "is off by" << distance << "and its rate" << rate << "by" << rateError;
                VERIFY_AT_MOST(std::max(distance, rateError), kParityTolerance);
            }
        }
        QVERIFY(all.at("prodigy.d")[-1].item<double>() > 100 * all.at("prodigy.d")[0].item<double>());
    }
};

const Suite<WanTrainingTests> kWanTrainingSuite;

}  // namespace danlu::test

#include "wan_training_test.moc"
