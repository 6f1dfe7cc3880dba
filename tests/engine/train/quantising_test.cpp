#include <ATen/Parallel.h>

#include "helpers/training_checks.h"
#include "nn/linear.h"
#include "nn/quantisation/fp8_rows.h"
#include "simulator/simulator.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "train/optimizers/adamw.h"
#include "weights/fp8_scales.h"

namespace danlu::test {
namespace {

/// One linear layer, "layer", as a file with these tensors holds it.
Component storedLayer(const Scratch& scratch, const TensorMap& tensors) {
    saveSafetensors(scratch / "layer.safetensors", tensors);
    const Unit unit{.name = "layer",
                    .weights = {{"layer.weight", tensors.at("layer.weight").sizes().vec(), false, true}}};
    return {{unit}, withScalesApplied(std::make_shared<StoredWeights>(WeightSet{{scratch / "layer.safetensors"}}))};
}

/// The values that an fp8 base comes to when three ranks have each loaded their shard.
Tensor loadedAsFp8(const Component& component) {
    const Trainee trainee = pretrained(component, {}, {at::kBFloat16, BaseFormat::Fp8Rows}, false);
    const std::vector<WeightGroup> groups = layOut(trainee.parameters, 3);
    Tensor values;
    RankPool(simulatedRanks(3)).run([&](Rank& rank) {
        ShardedWeights sharded(rank, groups, {.stage = 3}, trainee.source);
        sharded.await(0, 0);
        const TensorMap weights = sharded.views(0, 0);
        if (rank.index() > 0) return;
        values = weights.at("layer.weight").cpu().to(at::kFloat) * weights.at("layer.weight_scale").cpu();
    });
    return values;
}

}  // namespace

/// Weights in fp8, and AdamW's moments in 8 bits.
class QuantisingTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void aFileInE4m3KeepsItsValuesExactly() {
        const Scratch scratch;
        const Tensor stored = Random(1).normal({700, 13}).to(at::kFloat8_e4m3fn);
        QVERIFY(loadedAsFp8(storedLayer(scratch, {{"layer.weight", stored}})).equal(stored.to(at::kFloat)));
        for (const Tensor& scale : {at::tensor({0.013F}), Random(2).normal({700, 1})}) {
            const Component scaled = storedLayer(scratch, {{"layer.weight", stored}, {"layer.scale_weight", scale}});
            QVERIFY(loadedAsFp8(scaled).equal(stored.to(at::kFloat) * scale));
        }
    }

    static void anyOtherIsRoundedOnceAndOnTheDevice() {
        const Scratch scratch;
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kFloat8_e5m2}) {
            const Tensor stored = Random(1).normal({1700, 13}).to(type);
            const Tensor exact = stored.to(at::kFloat);
            const Tensor errors = (loadedAsFp8(storedLayer(scratch, {{"layer.weight", stored}})) - exact).abs();
            // Three bits after the point, and below 2^-6 of 448 steps of 2^-9.
            const Tensor allowed = exact.abs() / 16 + exact.abs().amax(1, true) / 448 / 1024;
            QVERIFY(errors.le(allowed * 1.0001).all().item<bool>());
            // The last rank has only its shard, so its device can have held this much only by doing the work.
            QVERIFY(at::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(2).allocated_bytes[0].peak >
                    2 * 512 * 13 * 4);
        }
    }

    static void widenedLayersStillShareOneProduct() {
        TensorMap weights;
        const Tensor x = Random(0).normal({5, 6});
        std::vector<Linear> layers;
        std::vector<Tensor> expected;
        for (const std::string name : {"q", "k", "v"}) {
            const Tensor values = weights[name + ".weight"] = Random(1).at(name).normal({4, 6}).to(at::kFloat8_e4m3fn);
            const Tensor scales = weights[name + ".weight_scale"] = Random(2).at(name).normal({4, 1});
            layers.emplace_back(Weights(weights).in(name), Pass{.quantisation = &fp8Rows()});
            expected.push_back(at::linear(x, values.to(at::kFloat) * scales));
        }
        const std::vector<Tensor> outputs = LinearGroup(layers)(x);
        QVERIFY(outputs[0].is_alias_of(outputs[2]));
        QVERIFY(at::cat(outputs).allclose(at::cat(expected), 1e-5, 1e-6));
    }

    /// The reference is LibTorch's fused AdamW between widening and narrowing, which is what a GPU runs.
    static void theFusedEightBitUpdateIsAdamW() {
        using enum StateBuffer::Format;
        constexpr std::int64_t kElements = 300 * 256;
        const Rank rank{at::kCPU, Communicator({}, 0), Communicator({}, 0), SideStream(at::kCPU), {}};
        const StateBuffer mean(rank, kElements, Signed8, false);
        const StateBuffer variance(rank, kElements, Positive8, false);
        const Tensor weights = Random(0).normal({kElements});
        at::set_num_threads(2);
        for (int number = 1; number <= 4; ++number) {
            // Over many orders of magnitude, and with a block that has no gradient.
            const Tensor gradient = Random(number).normal({kElements}) * (Random(9).normal({kElements}) * 3).exp();
            gradient.narrow(0, 256, 256).zero_();
            const std::vector expected{weights.clone(), mean.load(), variance.load()};
            at::_fused_adamw_({expected[0]}, {gradient * 0.5}, {expected[1]}, {expected[2]}, {},
                              {at::full({}, number, at::kFloat)}, 1e-2, 0.9, 0.999, 0.1, 1e-8, false, false);
            applyAdamW({{weights, gradient, &mean, &variance, number}}, 1e-2, 0.1, 0.5);
            QVERIFY(weights.allclose(expected[0], 1e-6, 1e-6));

            for (const auto& [state, format, values] :
                 {std::tuple(&mean, Signed8, expected[1]), std::tuple(&variance, Positive8, expected[2])}) {
                const StateBuffer narrowed(rank, kElements, format, false);
                narrowed.store(values);
                // A value at the middle between two levels may fall on either side.
                const Tensor steps = (state->data().to(at::kFloat) - narrowed.data().to(at::kFloat)).abs();
                VERIFY_AT_MOST(steps.max().item<double>(), 1);
                VERIFY_AT_MOST(steps.mean().item<double>(), 1e-3);
                QVERIFY(state->largestOfBlocks().allclose(narrowed.largestOfBlocks(), 1e-5, 0));
            }
        }
    }
};

const Suite<QuantisingTests> kQuantisingSuite;

}  // namespace danlu::test

#include "quantising_test.moc"
