#include <sys/resource.h>

#include "adapters/lora.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/residual.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

TensorMap randomLeaves(const std::map<std::string, Shape>& shapes) {
    TensorMap leaves;
    for (const auto& [name, shape] : shapes) leaves[name] = Random(1).at(name).normal(shape).requires_grad_();
    return leaves;
}

Tensor plainLinear(const Weights& module, const Tensor& x, double loraScale = 1) {
    Tensor y = at::linear(x, module["weight"], module.optional("bias"));
    if (!module.optional(kLoraUp).defined()) return y;
    return y + loraScale * at::linear(at::linear(x, module[kLoraDown]), module[kLoraUp]);
}

/// The outputs and all gradients equal those that LibTorch's autograd finds for `expected`.
void verifyDerivation(const Tensor& found, const Tensor& expected, const TensorMap& named) {
    std::vector<Tensor> leaves;
    for (const auto& entry : named) leaves.push_back(entry.second);
    const Tensor upstream = Random(2).normal(expected.sizes().vec());
    std::vector<Tensor> ours = differentiate({found}, {upstream}, leaves);
    std::vector<Tensor> theirs = differentiate({expected}, {upstream}, leaves);
    ours.push_back(found);
    theirs.push_back(expected);
    for (std::size_t i = 0; i < ours.size(); ++i) {
        VERIFY_AT_MOST(((ours[i] - theirs[i]).norm() / theirs[i].norm()).item<double>(), 1e-5);
    }
}

}  // namespace

/// The shortcuts of the step leave its results alone, and save what they should.
class LeanStepTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void layersOnOneInputEqualSeparateOnes() {
        for (const bool adjacent : {true, false}) {
            TensorMap leaves = randomLeaves({{"x", {2, 5, 6}},
                                             {"all", {12, 6}},
                                             {"q.bias", {4}},
                                             {"q.lora_A.weight", {2, 6}},
                                             {"q.lora_B.weight", {4, 2}},
                                             {"k.bias", {3}},
                                             {"v.lora_A.weight", {3, 6}},
                                             {"v.lora_B.weight", {3, 3}}});
            const std::vector<Tensor> matrices = leaves.extract("all").mapped().detach().split_with_sizes({4, 3, 3, 2});
            const std::array names{"q", "k", "v", "w"};
            for (std::size_t i = 0; i < names.size(); ++i) {
                leaves[c10::str(names.at(i), ".weight")] =
                    (adjacent ? matrices[i].detach() : matrices[i].clone()).requires_grad_();
            }
            const Weights weights(leaves);
            std::vector<Linear> layers;
            std::vector<Tensor> expected;
            for (const char* name : names) {
                layers.emplace_back(weights.in(name), Pass{.adapter = makeLora(0.5).get()});
                expected.push_back(plainLinear(weights.in(name), leaves["x"], 0.5));
            }
            const std::vector<Tensor> outputs = LinearGroup(layers)(leaves["x"]);
            QCOMPARE(outputs[0].is_alias_of(outputs[3]), adjacent);
            verifyDerivation(at::cat(outputs, 2), at::cat(expected, 2), leaves);
        }
    }

    static void aBranchWithItsNormGateAndFeedForwardEqualsThePlainOne() {
        for (const std::int64_t samples : {1, 2}) {
            const TensorMap leaves = randomLeaves({{"x", {samples, 530, 8}},
                                                   {"gain", {samples, 1, 8}},
                                                   {"shift", {8}},
                                                   {"gate", {samples, 1, 8}},
                                                   {"up.weight", {20, 8}},
                                                   {"up.bias", {20}},
                                                   {"up.lora_A.weight", {2, 8}},
                                                   {"up.lora_B.weight", {20, 2}},
                                                   {"down.weight", {8, 20}},
                                                   {"down.bias", {8}}});
            const Weights w(leaves);
            const std::shared_ptr<const Adapter> lora = makeLora(1);
            const Pass pass{.adapter = lora.get()};
            const auto [normed, stream] = branchWithLayerNorm(w["x"], w["gain"], w["shift"], 1e-6);
            const Tensor plain = at::layer_norm(w["x"], {8}, {}, {}, 1e-6) * w["gain"] + w["shift"];
            verifyDerivation(
                closeWithFeedForward(stream, normed, w["gate"], {w.in("up"), pass}, {w.in("down"), pass}, pass),
                w["x"] + w["gate"] * plainLinear(w.in("down"), at::gelu(plainLinear(w.in("up"), plain), "tanh")),
                leaves);
        }
    }

    /// The tokens make three chunks, and the last two segments each lie in two of them.
    static void segmentsEqualAModulationForEachToken() {
        const Shape segments{200, 310, 3};
        const Tensor rows = at::repeat_interleave(at::tensor(segments));
        for (const Pass::Phase phase : {Pass::Phase::Plain, Pass::Phase::Recomputing}) {
            const TensorMap leaves = randomLeaves({{"x", {2, 513, 8}},
                                                   {"by", {2, 3, 4, 8}},
                                                   {"up.weight", {20, 8}},
                                                   {"up.lora_A.weight", {2, 8}},
                                                   {"up.lora_B.weight", {20, 2}},
                                                   {"down.weight", {8, 10}}});
            const Weights w(leaves);
            const std::shared_ptr<const Adapter> lora = makeLora(1);
            const Pass pass{.phase = phase, .adapter = lora.get()};
            const std::vector<Tensor> by = w["by"].unbind(2);
            const auto [normed, stream] = branchWithRmsNorm(w["x"], by[0], 1e-6, by[1], segments);
            Tensor found = closeWithSwiGluFeedForward(addGated(stream, normed, by[2], segments), normed, by[3],
                                                      segments, {w.in("up"), pass}, {w.in("down"), pass}, pass);

            const std::vector<Tensor> each = w["by"].index_select(1, rows).unbind(2);
            const Tensor plain = at::rms_norm(w["x"], {8}, {}, 1e-6) * each[0] + each[1];
            const std::vector<Tensor> halves = plainLinear(w.in("up"), plain).chunk(2, 2);
            const Tensor expected =
                w["x"] + each[2] * plain + each[3] * plainLinear(w.in("down"), at::silu(halves[0]) * halves[1]);
            // Recomputation gives the gradients without the result.
            if (phase == Pass::Phase::Recomputing) found = found + (expected - found).detach();
            verifyDerivation(found, expected, leaves);
        }
    }

    static void headsThatTurnInHalvesEqualTheTwoStepsApart() {
        const Tensor table = Random(3).normal({1, 5, 1, 2, 48});
        const TensorMap leaves = randomLeaves({{"x", {2, 5, 3, 128}}, {"gain", {128}}});
        const Weights w(leaves);
        const std::vector<Tensor> parts = at::rms_norm(w["x"], {128}, w["gain"], 1e-6).split(48, 3);
        const std::vector<Tensor> turn = table.unbind(3);
        verifyDerivation(
            rmsNormOfHeadsInHalves(w["x"], w["gain"], 1e-6, table),
            at::cat({parts[0] * turn[0] - parts[1] * turn[1], parts[1] * turn[0] + parts[0] * turn[1], parts[2]}, 3),
            leaves);
    }

    static void normedAndTurnedHeadsEqualTheTwoStepsApart() {
        const Tensor table = rotaryTable({5}, {6}, 100, at::kCPU);
        for (const std::int64_t width : {6, 18}) {
            const TensorMap leaves = randomLeaves({{"x", {2, 5, 3, 6}}, {"gain", {width}}});
            const Weights w(leaves);
            const Tensor normed = at::rms_norm(w["x"].view({2, 5, -1, width}), {width}, w["gain"], 1e-6);
            verifyDerivation(rmsNormOfHeads(w["x"], w["gain"], 1e-6, table), rotate(normed.view_as(w["x"]), table),
                             leaves);
        }
    }

    static void aLayerDoesNotKeepWhatANormCanMakeAgain() {
        installCountingAllocators();
        const TensorMap leaves = randomLeaves({{"x", {1, 100, 8}}, {"gain", {8}}, {"weight", {8, 8}}});
        const Weights w(leaves);
        const auto account = std::make_shared<MemoryAccount>();
        const ChargeTo charged(account);
        const Tensor y = Linear(w, {})(rmsNorm(w["x"], w["gain"], 1e-6));
        QCOMPARE(account->live(), y.nbytes());
        verifyDerivation(y, plainLinear(w, at::rms_norm(w["x"], {8}, w["gain"], 1e-6)), leaves);
    }

    static void aFeedForwardNeverTakesMoreMemoryForFewerTokens() {
        installCountingAllocators();
        std::int64_t peakOfFewer = 0;
        for (const std::int64_t tokens : {255, 256, 511, 512, 767, 768, 2047, 2048, 2049, 4000}) {
            const TensorMap leaves = randomLeaves(
                {{"x", {1, tokens, 8}}, {"gate", {1, 1, 8}}, {"up.weight", {256, 8}}, {"down.weight", {8, 256}}});
            const Weights w(leaves);
            const auto account = std::make_shared<MemoryAccount>();
            const ChargeTo charged(account);
            const Pass pass{.phase = Pass::Phase::Recomputing};
            const Tensor y =
                closeWithFeedForward(w["x"], w["x"], w["gate"], {w.in("up"), pass}, {w.in("down"), pass}, pass);
            differentiate({y}, {at::ones_like(y)}, {w["x"]});
            VERIFY_AT_MOST(peakOfFewer, account->peak());
            peakOfFewer = account->peak();
        }
    }

    static void aSteadyStepTakesNoMemoryFromTheSystem() {
        // Each wide activation has 72 MB, more than the C library would keep by itself.
        RandomWan wan({{"ffn_dim", 36000}, {"num_attention_heads", 1}, {"num_layers", 1}});
        wan.buckets = {{5, 20, 20}};
        const std::unique_ptr<Session> session = wan.start(cpuRanks(1), {});
        const auto freshPagesIn = [&](int step) {
            rusage before{};
            rusage after{};
            ::getrusage(RUSAGE_SELF, &before);
            session->step(wan.batch(step), 1e-3);
            ::getrusage(RUSAGE_SELF, &after);
            return after.ru_minflt - before.ru_minflt;
        };
        for (int step = 1; step <= 3; ++step) freshPagesIn(step);
        // Small allocations still reach a new page now and then. A wide activation would in every step.
        auto fewest = freshPagesIn(4);
        for (int step = 5; step <= 12 && fewest > 0; ++step) fewest = freshPagesIn(step);
        VERIFY_AT_MOST(fewest, 0);
    }
};

const Suite<LeanStepTests> kLeanStepSuite;

}  // namespace danlu::test

#include "lean_step_test.moc"
