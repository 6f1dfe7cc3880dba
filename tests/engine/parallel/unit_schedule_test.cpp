#include <ATen/core/grad_mode.h>

#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "parallel/sharding/sharded_gradients.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

constexpr std::int64_t kWidth = 7;
const std::vector<int> kExperts{0, 1, 0, 0, 1};

Unit toyUnit(const std::string& name, const std::vector<std::string>& weights, std::vector<std::string> reads,
             const std::function<TensorMap(const Weights&, const TensorMap&)>& run, int expert = Unit::kEveryExpert) {
    Unit unit{.name = name, .reads = std::move(reads), .isBlock = name != "in" && name != "out", .expert = expert};
    for (const std::string& weight : weights) unit.weights.push_back({weight, {kWidth, kWidth}});
    unit.run = [run](const Weights& own, const TensorMap& inputs, Pass&) { return run(own, inputs); };
    return unit;
}

/// A U-Net's skip, two streams, a condition that every block reads, a tied embedding, and two experts.
Network toyNetwork() {
    const auto expert = [](int number) {
        const std::string name = "expert" + std::to_string(number);
        const auto run = [name](const Weights& w, const TensorMap& in) -> TensorMap {
            return {{"x", in.at("x").mm(w[name]).tanh() + in.at("condition") * in.at("y")},
                    {"y", in.at("y").mm(w["middle"])}};
        };
        return toyUnit(name, {name, "middle"}, {"x", "y", "condition"}, run, number);
    };
    return {
        toyUnit("in", {"embedding", "conditioner"}, {"input"},
                [](const Weights& w, const TensorMap& in) -> TensorMap {
                    return {{"x", in.at("input").mm(w["embedding"])},
                            {"condition", in.at("input").mm(w["conditioner"]).sin()}};
                }),
        toyUnit("down", {"down"}, {"x", "condition"},
                [](const Weights& w, const TensorMap& in) -> TensorMap {
                    const Tensor skip = in.at("x").mm(w["down"]).tanh();
                    return {{"x", skip * in.at("condition")}, {"skip", skip}, {"y", in.at("x").cos()}};
                }),
        expert(0),
        expert(1),
        toyUnit("up", {"up", "down"}, {"x", "y", "skip", "condition"},
                [](const Weights& w, const TensorMap& in) -> TensorMap {
                    return {{"x",
                             (in.at("x") + in.at("skip")).mm(w["up"]) * in.at("condition") + in.at("y").mm(w["down"])}};
                }),
        toyUnit("out", {"embedding"}, {"x"},
                [](const Weights& w, const TensorMap& in) -> TensorMap {
                    return {{"output", in.at("x").mm(w["embedding"].t())}};
                }),
    };
}

Unit toyLoss() {
    return toyUnit("loss", {}, {"output", "input"}, [](const Weights&, const TensorMap& in) -> TensorMap {
        return {{"loss", (in.at("output") - in.at("input")).square().mean(1)}};
    });
}

Tensor inputOf(int slot) {
    return Random(slot).normal({1, kWidth});
}

Batch toyBatch(const std::vector<int>& experts) {
    const auto load = [](std::span<const int> slots, const Rank& rank) -> TensorMap {
        std::vector<Tensor> rows;
        for (const int slot : slots) rows.push_back(inputOf(slot));
        return {{"input", upload(at::cat(rows), rank.device)}};
    };
    return {std::vector<Bucket>(experts.size()), experts, std::vector<std::string>(experts.size()), load};
}

}  // namespace

/// The engine's walk over units, against one autograd graph over the whole network.
class UnitScheduleTests : public QObject {
    Q_OBJECT

    Component m_toy = withRandomWeights(toyNetwork(), Random(3));

    [[nodiscard]] TensorMap wholeGraphGradients() const {
        TensorMap weights;
        std::vector<Tensor> leaves;
        for (const std::string& name : m_toy.weights->names()) {
            weights[name] = leaves.emplace_back(m_toy.weights->tensor(name).clone().requires_grad_());
        }
        Tensor loss = at::zeros({1});
        for (int slot = 0; slot < std::ssize(kExperts); ++slot) {
            Network route = toyNetwork();
            std::erase_if(route, [&](const Unit& unit) { return unit.expert == 1 - kExperts[slot]; });
            route.push_back(toyLoss());
            loss = loss + runUnits(route, weights, {{"input", inputOf(slot)}}).at("loss") / std::ssize(kExperts);
        }
        const std::vector<Tensor> gradients = differentiate({loss}, {at::ones({1})}, leaves);
        auto next = gradients.begin();
        for (auto& entry : weights) entry.second = *next++;
        return weights;
    }

private Q_SLOTS:
    static void addingABlocksGradientsCopiesOnlyAFewAtATime() {
        constexpr int kMatrices = 64;
        const Shape shape{16, 16};
        UnitParameters parameters(1);
        TensorMap gradients;
        for (int index = 0; index < kMatrices; ++index) {
            parameters[0].push_back({std::to_string(index), shape, at::kFloat, true});
            gradients[std::to_string(index)] = at::empty(shape, at::kMeta);
        }
        Rank rank = Rank::imagine(1, 1);
        const ChargeTo account(rank.memory);
        const std::vector<WeightGroup> groups = layOut(parameters, 1);
        ShardedGradients sums(rank, groups, {});
        rank.resetPeak();
        sums.add(0, 0, gradients);
        QCOMPARE(rank.peakBytes() - rank.liveBytes(), kMatrices / 16 * parameters[0][0].bytes());
    }

    static void gradientsEqualThoseOfOneGraph_data() {
        QTest::addColumn<int>("stage");
        QTest::addColumn<bool>("lean");
        QTest::addColumn<int>("ranks");
        for (int plan = 0; plan < 4 * 2 * 3; ++plan) {
            const int ranks = std::array{1, 2, 4}.at(plan % 3);
            QTest::addRow("stage %d, lean %d, %d ranks", plan / 6, plan / 3 % 2, ranks)
                << plan / 6 << (plan / 3 % 2 == 1) << ranks;
        }
    }

    void gradientsEqualThoseOfOneGraph() {
        QFETCH(const int, stage);
        QFETCH(const bool, lean);
        QFETCH(const int, ranks);
        Strategy strategy = strategyOf(stage, lean ? Checkpointing::Full : Checkpointing::None);
        strategy.offloadActivations = lean;
        Session session(simulatedRanks(ranks), strategy);
        session.load(syntheticTrainee(m_toy, toyLoss(), {}, 0), {});
        session.step(toyBatch(kExperts), 0);

        // After one step, AdamW's first moment is a tenth of the gradient.
        TensorMap moments;
        session.run([&](Rank& rank, Trainer& trainer) {
            for (const StateShard& part : trainer.optimizer().state().shards()) {
                const Tensor whole = trainer.optimizer().state().gather(part, "exp_avg").to(at::kCPU);
                if (rank.index() == 0) part.segment->addViews(whole, moments);
            }
        });
        for (const auto& [name, expected] : wholeGraphGradients()) {
            VERIFY_AT_MOST(largestError(moments.at(name) * 10, expected), 1e-5 * expected.abs().max().item<double>());
        }
    }

    void anExpertWithoutSamplesIsLeftAlone() {
        Session session(cpuRanks(2), {.stage = 3});
        session.load(syntheticTrainee(m_toy, toyLoss(), {}, 0), {.weightDecay = 0.1});
        const TensorMap weights = followBatches(session, std::array{toyBatch({1, 1, 1})}, {.peak = 0.1}).weights;
        QVERIFY(weights.at("expert0").equal(m_toy.weights->tensor("expert0")));
        QVERIFY(!weights.at("expert1").equal(m_toy.weights->tensor("expert1")));
    }
};

const Suite<UnitScheduleTests> kUnitScheduleSuite;

}  // namespace danlu::test

#include "unit_schedule_test.moc"
