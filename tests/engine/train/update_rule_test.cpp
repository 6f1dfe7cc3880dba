#include <numbers>

#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

/// Steps along the gradient divided by its norm. Like Prodigy, it needs a sum over all weights before it changes any,
/// and a copy of the first weights.
class NormalisedDescent final : public UpdateRule {
public:
    [[nodiscard]] std::vector<StateSpec> state() const override { return {{.name = "first", .startsAsWeights = true}}; }
    [[nodiscard]] int sums() const override { return 1; }

    Tensor measure(const ShardGradients& some, double /*learningRate*/) override {
        Tensor sum = some.gradients.front().new_zeros({1});
        for (const Tensor& gradient : some.gradients) sum += (gradient * some.scale).square().sum();
        return sum;
    }

    void conclude(std::span<const double> sums, double /*learningRate*/) override { m_norm = std::sqrt(sums[0]); }

    void apply(const ShardGradients& some, double learningRate) override {
        for (std::size_t i = 0; i < some.shards.size(); ++i) {
            some.shards[i]->state.at(kMasterWeights).load().sub_(some.gradients[i], learningRate * some.scale / m_norm);
        }
    }

private:
    double m_norm = 0;
};

/// Adds the dot product of its weight and "x" to "loss", so that the weight's gradient is x.
Unit dotProductUnit(const std::string& name, std::int64_t width) {
    const auto run = [name](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        return {{"loss", inputs.at("loss") + (weights[name] * inputs.at("x")).sum()}};
    };
    return {.name = name, .weights = {{name, {width}}}, .reads = {"loss", "x"}, .run = run};
}

}  // namespace

class UpdateRuleTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void aRuleGetsItsSumOverAllWeightsUnderEveryPlan() {
        constexpr std::int64_t kWidth = 700;
        const Network network{dotProductUnit("a", kWidth), dotProductUnit("b", kWidth)};
        const UnitParameters parameters{{{"a", {kWidth}, at::kFloat, true}}, {{"b", {kWidth}, at::kFloat, true}}};
        const ValueSource source = [](const std::string& name) { return Random(1).at(name).normal({kWidth}); };
        const Tensor x = Random(2).normal({kWidth});
        const Tensor change = -3 * x / (x.norm() * std::numbers::sqrt2);

        for (const Strategy& strategy : {Strategy{.stage = 0}, Strategy{.stage = 2}, Strategy{.stage = 3},
                                         Strategy{.stage = 0, .offloadOptimizer = true},
                                         Strategy{.stage = 3, .offloadOptimizer = true, .offloadWeights = true}}) {
            TensorMap found;
            RankPool(simulatedRanks(3)).run([&](Rank& rank) {
                Executor executor(rank, network, parameters, strategy, source);
                Optimizer optimizer(rank, executor, std::make_unique<NormalisedDescent>(), MovingAverage(0.9), strategy,
                                    source);
                executor.gradients().clear();
                executor.train({{{"x", x.to(rank.device)}, {"loss", at::zeros({1}, rank.device)}}},
                               {.name = "loss", .reads = {"loss"}, .run = passOn}, 1, true);
                executor.gradients().finish();
                optimizer.update(3, 0.25);
                for (const StateShard& shard : optimizer.state().shards()) {
                    for (const auto& entry : shard.state) {
                        const Tensor whole = optimizer.state().gather(shard, entry.first).cpu().narrow(0, 0, kWidth);
                        if (rank.index() == 0)
                            found[shard.segment->entries.front().parameter.name + "." + entry.first] = whole.clone();
                    }
                }
            });
            for (const std::string name : {"a", "b"}) {
                QVERIFY(found.at(name + ".first").equal(source(name)));
                QVERIFY(found.at(name + ".weights").allclose(source(name) + change, 1e-5, 1e-6));
                // After one update the average's decay is 2 / 11.
                QVERIFY(found.at(name + ".ema").allclose(source(name) + change * 9 / 11, 1e-5, 1e-6));
            }
        }
    }

    static void prodigyCountsAnExpertThatHadNoSample() {
        constexpr std::int64_t kWidth = 8;
        Network network{dotProductUnit("a", kWidth), dotProductUnit("b", kWidth)};
        network[0].expert = 0;
        network[1].expert = 1;
        const UnitParameters parameters{{{"a", {kWidth}, at::kFloat, true}}, {{"b", {kWidth}, at::kFloat, true}}};
        const ValueSource source = [](const std::string&) { return at::zeros({kWidth}); };
        std::vector<double> estimates;
        RankPool(cpuRanks(1)).run([&](Rank& rank) {
            Executor executor(rank, network, parameters, {}, source);
            Optimizer optimizer(rank, executor, makeUpdateRule({.kind = OptimizerKind::Prodigy}), MovingAverage(0), {},
                                source);
            for (int step = 0; step <= 30; ++step) {
                executor.gradients().clear();
                executor.train({{{"x", at::ones({kWidth})}, {"loss", at::zeros({1})}}, step / 30},
                               {.name = "loss", .reads = {"loss"}, .run = passOn}, 1, true);
                executor.gradients().finish();
                optimizer.update(2, 1);
                estimates.push_back(optimizer.rule().scalars().at("d"));
            }
        });
        // The second expert's first gradient says nothing of the distance.
        QVERIFY(estimates[29] > 10 * estimates[0]);
        QCOMPARE(estimates[30], estimates[29]);
    }

    static void aCheckpointHoldsTheWeightsBothMomentsAndAnyAverage() {
        QCOMPARE(stateCopies({}), 3);
        QCOMPARE(stateCopies({.emaDecay = 0.99, .stateFormat = StateFormat::Int8}), 4);
        QCOMPARE(stateCopies({.kind = OptimizerKind::Prodigy}), 5);
    }
};

const Suite<UpdateRuleTests> kUpdateRuleSuite;

}  // namespace danlu::test

#include "update_rule_test.moc"
