#include <sys/resource.h>

#include "adapters/lora.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/quantisation/fp8_rows.h"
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

/// LoRA by the way that a kind without a fast path takes: through its merged matrix.
class MergingLora final : public LinearAdapter {
public:
    [[nodiscard]] AdaptedWeight adapt(const Weights& module, LinearWeight weight) const override {
        return m_lora->Adapter::adapt(module, std::move(weight));
    }

private:
    std::shared_ptr<const Adapter> m_lora = makeLora(0.5);
};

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

    static void splitAndFusedLayersTakeAnyAdapterOnAnyBase() {
        const std::shared_ptr<const Adapter> lowRank = makeLora(0.5);
        const MergingLora merging;
        for (const LinearAdapter* adapter : std::array<const LinearAdapter*, 2>{lowRank.get(), &merging}) {
            for (const Quantisation* quantisation : std::array<const Quantisation*, 2>{nullptr, &fp8Rows()}) {
                const TensorMap leaves = randomLeaves({{"x", {1, 530, 8}},
                                                       {"gate", {1, 1, 8}},
                                                       {"in.lora_A.weight", {2, 8}},
                                                       {"in.lora_B.weight", {12, 2}},
                                                       {"out.lora_A.weight", {3, 12}},
                                                       {"out.lora_B.weight", {8, 3}}});
                TensorMap stored = leaves;
                TensorMap plain = leaves;
                for (const auto& [name, shape] : {std::pair("in.weight", Shape{12, 8}), {"out.weight", {8, 12}}}) {
                    const Tensor values = Random(3).at(name).normal(shape).to(at::kFloat8_e4m3fn);
                    const Tensor scales = Random(4).at(name).normal({shape[0], 1});
                    plain[name] = values.to(at::kFloat) * scales;
                    stored[name] = quantisation != nullptr ? values : plain[name];
                    if (quantisation != nullptr) stored[c10::str(name, "_scale")] = scales;
                }
                stored["in.bias"] = plain["in.bias"] = Random(5).normal({12});

                // As HunyuanVideo's single blocks do, one branch has a GELU and the other has none.
                const Pass pass{.quantisation = quantisation, .adapter = adapter};
                const Weights w(stored);
                const std::vector<Linear> first = Linear(w.in("in"), pass).splitOutputs({4, 8});
                const std::vector<Linear> second = Linear(w.in("out"), pass).splitInputs({4, 8});
                const Tensor partly = w["x"] + w["gate"] * second[0](first[0](w["x"]));
                const Tensor found = closeWithFeedForward(partly, w["x"], w["gate"], first[1], second[1], pass);

                const Tensor hidden = plainLinear(Weights(plain).in("in"), w["x"], 0.5);
                const Tensor mixed = at::cat({hidden.slice(2, 0, 4), at::gelu(hidden.slice(2, 4), "tanh")}, 2);
                verifyDerivation(found, w["x"] + w["gate"] * plainLinear(Weights(plain).in("out"), mixed, 0.5), leaves);
            }
        }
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
