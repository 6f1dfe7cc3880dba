#include "prepare/batch.h"

#include "models/api/voice_model.h"

namespace danlu {
namespace {

Example exampleOf(const Draw& draw, const Model& model, const EncodingCache& cache) {
    const Sample& sample = *draw.sample;
    const bool blank = draw.dropsCaption && !model.hasNullCaption();
    Example example{
        {},           {}, draw.sigma, draw.random, draw.heldFrames, sample.frameInterval, draw.dropsCaption && !blank,
        draw.training};
    if (model.medium() == Medium::Text) {
        example.media = model.as<TextModel>().encodePassage(sample.passage);
    } else if (model.medium() == Medium::Voice) {
        example.media = EncodingCache::media(sample);
        if (sample.speakerVector.defined()) example.media[kSpeakerVector] = sample.speakerVector;
        example.text = model.as<VoiceModel>().encodeTranscript(sample.caption);
    } else {
        example.media = EncodingCache::media(sample);
        example.text = cache.text(blank ? "" : sample.caption);
    }
    return example;
}

}  // namespace

Batch batchOf(std::vector<Draw> draws, const Model& model, const EncodingCache& cache) {
    Batch batch;
    for (const Draw& draw : draws) {
        batch.buckets.push_back(draw.sample->bucket);
        batch.experts.push_back(model.expertFor(draw.sigma));
        const std::string row = draw.sample->passage.ids.empty() ? "" : c10::str(" #", draw.sample->row + 1);
        batch.names.push_back(draw.sample->path.filename().string() + row);
        batch.packing.push_back(draw.packing);
    }
    batch.load = [draws = std::move(draws), &model, &cache](std::span<const int> slots, const Rank& rank) {
        std::vector<Example> examples;
        rank.onHost([&] {
            for (const int slot : slots) examples.push_back(exampleOf(draws[slot], model, cache));
        });
        return model.trainingInputs(examples, {rank.device, cache.type()});
    };
    return batch;
}

}  // namespace danlu
