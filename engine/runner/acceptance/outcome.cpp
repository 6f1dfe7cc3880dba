#include "runner/acceptance/outcome.h"

#include "runner/probes/synthetic.h"

namespace danlu::acceptance {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kTrialRate = 1e-4;

double normOf(const Tensor& values) {
    return values.to(at::kDouble).norm().item<double>();
}

/// The worst weight's, since a norm over all of them would hide a wrong kernel that serves only a few. The mean norm
/// is added to each weight's own, as some gradients are nothing but rounding.
double gradientDistance(const TensorMap& gradients, const TensorMap& reference) {
    double mean = 0;
    for (const auto& entry : reference) mean += normOf(entry.second) / static_cast<double>(reference.size());
    double worst = 0;
    for (const auto& [name, expected] : reference) {
        const double distance = normOf(gradients.at(name) - expected) / (normOf(expected) + mean);
        worst = std::max(worst, std::isfinite(distance) ? distance : kInfinite);
    }
    return worst;
}

}  // namespace

Batch batchOf(const Specimen& specimen, int samples, at::ScalarType type) {
    const auto load = [&specimen, type](std::span<const int> slots, const Rank& rank) {
        std::vector<Example> examples;
        rank.onHost([&] {
            for (const int slot : slots) examples.push_back(randomExample(specimen.placeholder, slot));
        });
        return specimen.trainingInputs(examples, {rank.device, type});
    };
    return {std::vector<Bucket>(samples), std::vector<int>(samples), std::vector<std::string>(samples, "sample"), load};
}

Outcome tryRecipe(const Specimen& specimen, const PoolOptions& pool, const Recipe& recipe) {
    const at::ScalarType type = recipe.precision.compute;
    Session session(pool, recipe.strategy);
    session.load(syntheticTrainee(specimen.component, specimen.loss, recipe.precision, recipe.loraRank), {});
    Outcome outcome;
    session.run([&](Rank& rank, Trainer& trainer) {
        const RunNetwork run = [&](TensorMap inputs) {
            return trainer.executor().infer({std::move(inputs), 0}, specimen.result);
        };
        const Tensor preview = specimen.preview(run, randomExample(specimen.placeholder, 0), {rank.device, type});
        if (rank.index() == 0) rank.onHost([&] { outcome.preview = preview.to(at::kCPU, at::kFloat).clone(); });
    });
    const Batch batch = batchOf(specimen, recipe.samples, type);
    outcome.loss = session.step(batch, kTrialRate).loss();
    // After one step, AdamW's first moment is a tenth of the gradient.
    outcome.gradients = gatherState(session, "exp_avg");
    outcome.nextLoss = session.evaluate(batch).loss();
    return outcome;
}

double relativeDistance(const Tensor& values, const Tensor& reference) {
    const double distance = normOf(values.to(at::kCPU, at::kFloat) - reference) / normOf(reference);
    return std::isfinite(distance) ? distance : kInfinite;
}

Json distancesBetween(const Outcome& outcome, const Outcome& reference) {
    const auto between = [](double value, double expected) {
        return relativeDistance(at::scalar_tensor(value), at::scalar_tensor(expected));
    };
    return {{"loss", between(outcome.loss, reference.loss)},
            {"gradients", gradientDistance(outcome.gradients, reference.gradients)},
            {"update", between(outcome.nextLoss, reference.nextLoss)},
            {"preview", relativeDistance(outcome.preview, reference.preview)}};
}

Json verdictOn(const Json& distances, at::ScalarType type, const Testbed& testbed) {
    // A GPU's fp32 convolutions may use TF32, which has fp16's three digits. bf16 has two.
    const double forFp32 = testbed.hasGpus() ? 1e-2 : 1e-3;
    const double tolerance = type == at::kFloat ? forFp32 : 5e-2;
    double worst = 0;
    for (const Json& distance : distances.flatten()) worst = std::max(worst, distance.get<double>());
    return {{"passed", worst <= tolerance}, {"distance", worst}, {"tolerance", tolerance}, {"distances", distances}};
}

}  // namespace danlu::acceptance
