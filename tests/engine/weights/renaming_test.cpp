#include <QTest>

#include "helpers/weight_fixtures.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/fp8_scales.h"
#include "weights/renamed_weights.h"
#include "weights/safetensors.h"

namespace danlu::test {

/// From the tensors as they are stored to those that a network declares.
class RenamingTests : public QObject {
    Q_OBJECT

    static Tensor rows(std::initializer_list<float> values) { return at::tensor(values).view({-1, 1}).repeat({1, 2}); }

    static std::shared_ptr<const TensorSource> scaled(const fs::path& file) {
        return withScalesApplied(std::make_shared<const StoredWeights>(WeightSet{{file}}));
    }

private Q_SLOTS:
    static void joinsSplitsAndSwapsBothWays() {
        const Scratch scratch;
        const TensorMap stored{{"m.b.0.q.w", rows({1})},
                               {"m.b.0.mlp.w", rows({2, 3})},
                               {"m.kv.w", rows({4, 5, 6, 7})},
                               {"m.mod.w", rows({8, 9}).unsqueeze(2)},
                               {"m.spare", rows({10})}};
        const TensorMap declared{{"blocks.0.fused.w", rows({1, 2, 3})},
                                 {"k.w", rows({4, 5})},
                                 {"v.w", rows({6, 7})},
                                 {"mod.w", rows({9, 8})}};
        const Renaming renaming =
            Renaming("other").join("^blocks.*.fused", {"b.*.q", "b.*.mlp"}).split({"k", "v"}, "kv").swapHalves("mod");
        const auto source = openSafetensors(saveWeights(scratch / "a.safetensors", stored));
        const StoredShapes shapes(*source, "m.", renaming, "a");
        QCOMPARE(shapes.count("blocks.*.fused.w"), 1);

        std::map<std::string, Shape> wanted{{"absent", {1}}, {"spare", {3, 2}}};
        for (const auto& [name, tensor] : declared) wanted[name] = tensor.sizes().vec();
        const RenamedWeights weights(source, shapes, wanted);
        QCOMPARE(weights.missing(), (std::set<std::string>{"m.absent", "m.spare"}));
        for (const auto& [name, tensor] : declared) QVERIFY2(weights.tensor(name).equal(tensor), name.c_str());
        for (const auto& [name, tensor] : stored) {
            const Tensor restored = weights.restore(name, [&](const std::string& own) { return -declared.at(own); });
            QVERIFY2(restored.equal(name == "m.spare" ? tensor : -tensor), name.c_str());
        }
    }

    static void appliesScalesInEachConvention() {
        const Scratch scratch;
        const Tensor fp8 = rows({1, 2}).to(at::kFloat8_e4m3fn);
        const auto weights =
            scaled(saveWeights(scratch / "a.safetensors", {{"scaled_fp8", at::zeros({2}).to(at::kFloat8_e4m3fn)},
                                                           {"old.weight", fp8},
                                                           {"old.scale_weight", at::full({}, 0.5)},
                                                           {"old.scale_input", at::ones({})},
                                                           {"new.weight", fp8},
                                                           {"new.weight_scale", at::tensor({3.0F, 5.0F}).view({2, 1})},
                                                           {"cast.weight", fp8},
                                                           {"blockwise.weight", fp8},
                                                           {"blockwise.scale_weight", at::ones({2, 2, 1})}}));
        QVERIFY(weights->tensor("old.weight").equal(rows({0.5, 1})));
        QVERIFY(weights->tensor("new.weight").equal(rows({3, 10})));
        QVERIFY(weights->tensor("cast.weight").to(at::kFloat).equal(rows({1, 2})));
        QCOMPARE(weights->names(), (std::vector<std::string>{"blockwise.scale_weight", "blockwise.weight",
                                                             "cast.weight", "new.weight", "old.weight"}));

        const fs::path tencents = saveWeights(scratch / "states_fp8.pt", {{"block.weight", fp8}}, "module");
        QCOMPARE(refusal([&] { return scaled(tencents); }).code, "weights.scales_missing");
        saveWeights(scratch / "states_fp8_map.pt", {{"block", at::full({}, 4, at::kBFloat16)}});
        QVERIFY(scaled(tencents)->tensor("module.block.weight").equal(rows({4, 8})));
    }
};

const Suite<RenamingTests> kRenamingSuite;

}  // namespace danlu::test

#include "renaming_test.moc"
