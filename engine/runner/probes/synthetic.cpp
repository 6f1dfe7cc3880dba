#include "runner/probes/synthetic.h"

#include <algorithm>

#include "models/families/wan/objective.h"
#include "train/optimizers/learning_rate.h"

namespace danlu {

Trainee syntheticTrainee(const Component& component, Unit loss, const Precision& precision, int loraRank,
                         AdapterKind kind) {
    Trainee trainee = pretrained(component, std::move(loss), precision, loraRank == 0);
    if (loraRank == 0) return trainee;
    const Random random(1);
    const AdapterSettings settings{.kind = kind, .rank = loraRank, .alpha = loraRank / 2.0, .factor = 8};
    const AdapterSet fresh = AdapterSet::fresh(settings, adaptableModules(component.network), random, trainee.source);
    TensorMap tensors;
    for (const auto& [name, shape] : fresh.shapes) {
        // A DoRA's magnitudes stay within a tenth of those of the base.
        tensors[name] = shape.size() == 1 ? fresh.values(name) * (1 + random.at(name).uniform(shape, 0.1))
                                          : randomWeight(shape, random.at(name));
    }
    attachAdapters(trainee, AdapterSet::of(fresh.adapter, std::move(tensors)), true);
    return trainee;
}

Batch syntheticWanBatch(const wan::DitConfig& config, std::vector<Bucket> buckets, std::int64_t textRows,
                        at::ScalarType type, const Random& random) {
    Batch batch{.buckets = buckets, .experts = std::vector<int>(buckets.size())};
    for (std::size_t slot = 0; slot < buckets.size(); ++slot) batch.names.push_back("sample " + std::to_string(slot));
    batch.load = [config, buckets = std::move(buckets), textRows, type, random](std::span<const int> slots,
                                                                                const Rank& rank) {
        std::vector<Tensor> latents;
        std::vector<Tensor> noise;
        std::vector<Tensor> texts;
        std::vector<float> sigmas;
        for (const int slot : slots) {
            const Random own = random.at(slot);
            const Shape shape{config.channels, buckets[slot].frames, buckets[slot].height, buckets[slot].width};
            latents.push_back(own.at("latents").normal(shape));
            noise.push_back(own.at("noise").normal(shape));
            texts.push_back(own.at("text").normal({textRows - slot % textRows, config.textWidth}));
            sigmas.push_back(static_cast<float>(own.at("sigma").uniform()));
        }
        return wan::flowInputs(config, at::stack(latents), at::stack(noise), at::tensor(sigmas), texts,
                               {rank.device, type});
    };
    return batch;
}

double Trajectory::distanceTo(const Trajectory& reference) const {
    std::vector<double> distances;
    for (std::size_t step = 0; step < reference.losses.size(); ++step) {
        distances.push_back(std::abs(losses.at(step) / reference.losses[step] - 1));
        distances.push_back(std::abs(gradNorms.at(step) / reference.gradNorms[step] - 1));
    }
    double squaredError = 0;
    double squaredNorm = 0;
    for (const auto& [name, expected] : reference.weights) {
        squaredError += (weights.at(name) - expected).square().sum().item<double>();
        squaredNorm += expected.square().sum().item<double>();
    }
    distances.push_back(std::sqrt(squaredError / squaredNorm));
    const bool allFinite = std::ranges::all_of(distances, [](double distance) { return std::isfinite(distance); });
    return allFinite ? std::ranges::max(distances) : std::numeric_limits<double>::infinity();
}

TensorMap gatherState(Session& session, const std::string& kind) {
    TensorMap state;
    session.run([&](Rank& rank, Trainer& trainer) {
        for (const StateShard& part : trainer.optimizer().state().shards()) {
            const Tensor whole = trainer.optimizer().state().gather(part, kind);
            if (rank.index() != 0) continue;
            rank.onHost([&] { part.segment->addViews(whole.to(at::kCPU).clone(), state); });
        }
    });
    return state;
}

Trajectory followBatches(Session& session, std::span<const Batch> batches, const RateSettings& rate) {
    Trajectory trajectory;
    const int steps = static_cast<int>(batches.size());
    for (int step = 1; step <= steps; ++step) {
        const StepResult result = session.step(batches[step - 1], learningRateAt(rate, step, steps));
        trajectory.losses.push_back(result.loss());
        trajectory.gradNorms.push_back(result.gradNorm);
    }
    trajectory.weights = gatherState(session, kMasterWeights);
    return trajectory;
}

}  // namespace danlu
