#include "adapters/adapter_set.h"
#include "adapters/dora.h"
#include "adapters/kinds.h"
#include "adapters/lokr.h"
#include "adapters/lora.h"
#include "helpers/adapter_checks.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "nn/quantisation/fp8_rows.h"
#include "nn/residual.h"
#include "support/suite.h"

namespace danlu::test {

/// Layers with each kind of adapter, against autograd through the merged matrix as the papers state it.
class AdapterLayersTests : public QObject {
    Q_OBJECT

    static constexpr double kScale = 0.5;

    /// A LoKr's blocks are 6 or 10 wide, so the splits below fall inside them.
    static std::vector<AdapterSettings> everyKind() {
        return {{.rank = 2, .alpha = 1},
                {.kind = AdapterKind::Dora, .rank = 2, .alpha = 1},
                {.kind = AdapterKind::Lokr, .rank = 2, .alpha = 1, .factor = 2},
                {.kind = AdapterKind::Lokr, .rank = 8, .alpha = 4, .factor = 2}};
    }

    static Tensor statedMatrix(const Weights& module, double scale) {
        const Tensor& base = module["weight"];
        if (module.optional(kLokrMix).defined()) {
            const Tensor whole = module.optional(kLokrBlock);
            return base +
                   scale * at::kron(module[kLokrMix], whole.defined() ? whole : module[kLokrUp].mm(module[kLokrDown]));
        }
        Tensor sum = base + scale * module[kLoraUp].mm(module[kLoraDown]);
        if (!module.optional(kDoraMagnitude).defined()) return sum;
        return sum * (module[kDoraMagnitude] / sum.detach().norm(2, 1)).unsqueeze(1);
    }

    static TensorMap randomAdapters(const AdapterSettings& settings, const std::map<std::string, Shape>& modules) {
        TensorMap tensors;
        for (const auto& [name, shape] : AdapterSet::fresh(settings, modules, Random(0), {}).shapes)
            tensors[name] = Random(1).at(name).normal(shape);
        return tensors;
    }

    /// As in HunyuanVideo's single blocks, two fused layers serve one branch with a GELU and one without.
    static void checkFusedLayers(const AdapterSettings& settings, const Quantisation* quantisation, Pass::Phase phase) {
        const std::map<std::string, Shape> modules{{"in", {20, 12}}, {"out", {12, 20}}};
        TensorMap stored = randomAdapters(settings, modules);
        stored["x"] = Random(2).normal({2, 530, 12});
        stored["gate"] = Random(3).normal({2, 1, 12});
        std::vector<Tensor> leaves;
        for (const auto& entry : stored) leaves.push_back(entry.second.requires_grad_());
        TensorMap plain = stored;
        for (const auto& [module, shape] : modules) {
            const Tensor values = Random(4).at(module).normal(shape).to(at::kFloat8_e4m3fn);
            const Tensor scales = Random(5).at(module).normal({shape[0], 1});
            plain[module + ".weight"] = values.to(at::kFloat) * scales;
            stored[module + ".weight"] = quantisation != nullptr ? values : plain[module + ".weight"];
            if (quantisation != nullptr) stored[module + ".weight_scale"] = scales;
            stored[module + ".bias"] = plain[module + ".bias"] = Random(6).normal({shape[0]});
        }

        const std::shared_ptr<const Adapter> adapter = makeAdapter(settings);
        const Pass pass{.phase = phase, .quantisation = quantisation, .adapter = adapter.get()};
        const Weights w(stored);
        const std::vector<Linear> first = Linear(w.in("in"), pass).splitOutputs({3, 4, 13});
        const std::vector<Linear> second = Linear(w.in("out"), pass).splitInputs({7, 13});
        const Tensor partly = w["x"] + w["gate"] * second[0](at::cat(LinearGroup({first[0], first[1]})(w["x"]), 2));
        const Tensor found = closeWithFeedForward(partly, w["x"], w["gate"], first[2], second[1], pass);

        const auto stated = [&](const char* module, const Tensor& x) {
            return at::linear(x, statedMatrix(Weights(plain).in(module), kScale), Weights(plain).in(module)["bias"]);
        };
        const Tensor hidden = stated("in", w["x"]);
        const Tensor mixed = at::cat({hidden.slice(2, 0, 7), at::gelu(hidden.slice(2, 7), "tanh")}, 2);
        const Tensor expected = w["x"] + w["gate"] * stated("out", mixed);

        if (phase == Pass::Phase::Plain) VERIFY_AT_MOST(relativeError(found, expected), 1e-5);
        const Tensor upstream = Random(7).normal(expected.sizes().vec());
        const std::vector<Tensor> ours = differentiate({found}, {upstream}, leaves);
        const std::vector<Tensor> theirs = differentiate({expected}, {upstream}, leaves);
        for (std::size_t i = 0; i < leaves.size(); ++i) VERIFY_AT_MOST(relativeError(ours[i], theirs[i]), 1e-5);
    }

private Q_SLOTS:
    static void splitAndFusedLayersTakeAnyAdapterOnAnyBase() {
        for (const AdapterSettings& settings : everyKind()) {
            for (const Quantisation* quantisation : std::array<const Quantisation*, 2>{nullptr, &fp8Rows()}) {
                for (const Pass::Phase phase : {Pass::Phase::Plain, Pass::Phase::Recomputing})
                    checkFusedLayers(settings, quantisation, phase);
            }
        }
    }

    static void aStrengthScalesTheChangeToTheMatrix() {
        for (const AdapterSettings& settings : everyKind()) {
            TensorMap tensors = randomAdapters(settings, {{"layer", {20, 12}}});
            const Tensor base = tensors["layer.weight"] = Random(2).normal({20, 12});
            const Weights module = Weights(tensors).in("layer");
            for (const double strength : {1.0, 0.0, 0.4, -0.7, 2.0}) {
                const std::shared_ptr<const Adapter> adapter = makeStoredAdapter(settings.kind, strength);
                const Tensor expected = base + strength * (statedMatrix(module, 1) - base);
                VERIFY_AT_MOST(relativeError(adapter->merge(base, module), expected), 1e-5);
                VERIFY_AT_MOST(relativeError(Linear(module, {.adapter = adapter.get()})(at::eye(12)).t(), expected),
                               1e-5);
            }
        }
    }

    static void aFreshAdapterChangesNothingEvenOnARowOfZeros() {
        Tensor base = Random(2).normal({20, 12}).to(at::kBFloat16);
        base[3].zero_();
        for (const AdapterSettings& settings : everyKind()) {
            const AdapterSet fresh =
                AdapterSet::fresh(settings, {{"layer", {20, 12}}}, Random(0), [&](const std::string&) { return base; });
            TensorMap tensors{{"layer.weight", base}};
            for (const auto& [name, shape] : fresh.shapes)
                tensors[name] = fresh.values(name).to(shape.size() == 1 ? at::kFloat : at::kBFloat16);
            const Linear layer(Weights(tensors).in("layer"), {.adapter = fresh.adapter.get()});
            QVERIFY(layer(at::eye(12, at::kBFloat16)).t().equal(base));
        }
    }
};

const Suite<AdapterLayersTests> kAdapterLayersSuite;

}  // namespace danlu::test

#include "adapter_layers_test.moc"
