#include "prepare/batch.h"

namespace danlu {

Example exampleOf(const Draw& draw, TensorMap media, TensorMap text) {
    return {.media = std::move(media),
            .text = std::move(text),
            .sigma = draw.sigma,
            .random = draw.random,
            .training = draw.training,
            .weight = draw.weight,
            .maskPreservation = draw.maskPreservation,
            .guidance = draw.guidance,
            .soundWeight = draw.soundWeight};
}

Batch batchOf(std::vector<Draw> draws, const Model& model, LoadExample load, at::ScalarType computeType) {
    Batch batch;
    for (const Draw& draw : draws) {
        batch.buckets.push_back(draw.sample->bucket);
        batch.experts.push_back(model.expertFor(draw.sigma));
        batch.names.push_back(draw.sample->label);
        batch.packing.push_back(draw.packing);
        batch.terms.push_back(draw.term);
        batch.isGuided = batch.isGuided || draw.guidance > 1;
    }
    batch.load = [draws = std::move(draws), &model, load = std::move(load), computeType](std::span<const int> slots,
                                                                                         const Rank& rank) {
        std::vector<Example> examples;
        rank.onHost([&] {
            for (const int slot : slots) examples.push_back(load(draws[slot]));
        });
        return model.trainingInputs(examples, {rank.device, computeType});
    };
    return batch;
}

}  // namespace danlu
