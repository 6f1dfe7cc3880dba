#include "runner/acceptance/outcome.h"

namespace danlu::acceptance {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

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

Tensor previewOf(const Specimen& specimen, Session& session, at::ScalarType type) {
    Tensor result;
    session.run([&](Rank& rank, Trainer& trainer) {
        const RunNetwork run = [&](TensorMap inputs) {
            return trainer.executor().infer({std::move(inputs), 0}, specimen.result);
        };
        const Tensor preview = specimen.preview(run, randomExample(specimen.placeholder, 0), {rank.device, type});
        if (rank.index() == 0) rank.onHost([&] { result = preview.to(at::kCPU, at::kFloat).clone(); });
    });
    return result;
}

}  // namespace

Batch batchOf(const Specimen& specimen, int samples, at::ScalarType type, int step) {
    const auto isOther = [&specimen](int slot) { return specimen.otherPlaceholder && slot % 3 == 1; };
    // Each step has new samples. The other bucket may be of pictures, so its slots stay those without a given frame.
    const int first = 3 * step * samples;
    Batch batch{.names = std::vector<std::string>(samples, "sample"), .isGuided = specimen.placeholder.guidance > 1};
    for (int slot = 0; slot < samples; ++slot) {
        // The trainer only asks whether two buckets are the same.
        batch.buckets.push_back({isOther(slot) ? 2 : 1, 1, 1});
        batch.experts.push_back(specimen.expertFor(randomExample({}, first + slot).sigma));
    }
    batch.load = [&specimen, type, isOther, first](std::span<const int> slots, const Rank& rank) {
        std::vector<Example> examples;
        rank.onHost([&] {
            for (const int slot : slots) {
                const Example& placeholder = isOther(slot) ? *specimen.otherPlaceholder : specimen.placeholder;
                examples.push_back(randomExample(placeholder, first + slot));
            }
        });
        return specimen.trainingInputs(examples, {rank.device, type});
    };
    return batch;
}

Outcome tryRecipe(const Specimen& specimen, const PoolOptions& pool, const Recipe& recipe) {
    const at::ScalarType type = recipe.precision.compute;
    Session session(pool, recipe.strategy);
    const Component routed{withTokenRoute(specimen.component.network, recipe.route), specimen.component.weights};
    session.load(syntheticTrainee(routed, specimen.loss, recipe.precision, recipe.loraRank, recipe.adapter),
                 {.weightDecay = 0.01, .maxGradNorm = 1, .kind = recipe.optimizer});
    Outcome outcome;
    if (specimen.preview) outcome.preview = previewOf(specimen, session, type);
    Batch batch;
    for (int step = 0; step < recipe.steps; ++step) {
        batch = batchOf(specimen, recipe.samples, type, step);
        const StepResult result = session.step(batch, recipe.learningRate);
        outcome.trajectory.losses.push_back(result.loss());
        outcome.trajectory.gradNorms.push_back(result.gradNorm);
        // After one step, AdamW's first moment is a tenth of the gradient.
        if (step == 0) outcome.gradients = gatherState(session, "exp_avg");
    }
    outcome.foundRate = session.firstTrainer().optimizer().rule().foundRate();
    outcome.replayedRounds = session.firstTrainer().executor().tapes().replayedRounds();
    outcome.trajectory.weights = gatherState(session, kMasterWeights);
    outcome.nextLoss = session.evaluate(batch).loss();
    return outcome;
}

double relativeDistance(const Tensor& values, const Tensor& reference) {
    const double distance = normOf(values.to(at::kCPU, at::kFloat) - reference) / normOf(reference);
    return std::isfinite(distance) ? distance : kInfinite;
}

Json distancesBetween(const Outcome& outcome, const Outcome& reference) {
    Json distances{
        {"gradients", gradientDistance(outcome.gradients, reference.gradients)},
        {"trajectory", outcome.trajectory.distanceTo(reference.trajectory)},
        {"update", relativeDistance(at::scalar_tensor(outcome.nextLoss), at::scalar_tensor(reference.nextLoss))}};
    if (reference.preview.defined()) distances["preview"] = relativeDistance(outcome.preview, reference.preview);
    if (reference.foundRate != 1) distances["rate"] = std::abs(outcome.foundRate / reference.foundRate - 1);
    return distances;
}

double toleranceOfProducts(const Precision& precision) {
    if (precision.products == Products::Same) return 0;
    // A product is off by about 1% in int8 and 3% in fp8, and a gradient has come through a dozen or more of them.
    return precision.base == BaseFormat::Int8Rows ? 0.05 : 0.15;
}

Json verdictOn(const Json& distances, const Precision& precision, const Testbed& testbed) {
    // A GPU's fp32 convolutions may use TF32, which has fp16's three digits. bf16 has two.
    const double forFp32 = testbed.hasGpus() ? 1e-2 : 1e-3;
    const double tolerance =
        std::hypot(precision.compute == at::kFloat ? forFp32 : 5e-2, toleranceOfProducts(precision));
    double worst = 0;
    for (const Json& distance : distances.flatten()) worst = std::max(worst, distance.get<double>());
    return {{"passed", worst <= tolerance}, {"distance", worst}, {"tolerance", tolerance}, {"distances", distances}};
}

Json verdictOnReplay(const Specimen& specimen, const PoolOptions& pool, const Testbed& testbed) {
    // Even if two experts take turns, one of them then meets the first slot's kind of round a third time.
    constexpr int kSteps = 5;
    const Recipe adapted{.precision = {testbed.halfType()}, .loraRank = 4, .steps = kSteps};
    Recipe full{.strategy = {.stage = 3}, .steps = kSteps};
    full.strategy.checkpointAll(Checkpointing::Selective);
    Json distances;
    Json replayed;
    for (auto [name, recipe] : {std::pair("lora", adapted), std::pair("full", full)}) {
        const Outcome plain = tryRecipe(specimen, pool, recipe);
        recipe.strategy.tapeBytes = std::int64_t{4} << 30;
        const Outcome outcome = tryRecipe(specimen, pool, recipe);
        distances[name] = distancesBetween(outcome, plain);
        replayed[name] = outcome.replayedRounds;
    }
    Json verdict = verdictOn(distances, at::kFloat, testbed);
    if (replayed.at("lora") == 0 || replayed.at("full") == 0) verdict["passed"] = false;
    verdict["replayed_rounds"] = replayed;
    return verdict;
}

}  // namespace danlu::acceptance
