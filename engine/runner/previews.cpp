#include "runner/previews.h"

#include <fmt/format.h>

#include "dataset/video_writer.h"

namespace danlu {

std::vector<std::string> previewTexts(const SamplingSettings& settings) {
    std::vector<std::string> texts = settings.prompts;
    texts.push_back(settings.negative);
    return texts;
}

void completePreviews(SamplingSettings& settings, const Model& model, const Sample& example) {
    if (settings.prompts.empty()) settings.prompts = {example.caption};
    if (!settings.image.empty()) {
        readStartImage(settings, model.as<VideoModel>());
    } else if (model.as<VideoModel>().startImage() == StartImage::Required) {
        settings.image = example.path;
    }
}

TensorMap previewStart(const SamplingSettings& settings, const Model& model, const EncodingCache& cache,
                       RankPool& pool) {
    const std::optional<Frames> picture = readStartImage(settings, model.as<VideoModel>());
    return picture ? cache.addStart(pool, *picture, legalSize(settings, model.geometry()).frames) : TensorMap();
}

Generation prepareGeneration(const SamplingSettings& settings, const Model& model, const EncodingCache& cache,
                             RankPool& pool, JobChannel& channel) {
    cache.addTexts(pool, previewTexts(settings), channel.progressOf("encode_text"));
    Generation generation{.settings = settings,
                          .computeType = cache.type(),
                          .noise = seededNoise(model.as<VideoModel>(), settings),
                          .negative = cache.text(settings.negative),
                          .progress = channel.progressOf("preview"),
                          .start = previewStart(settings, model, cache, pool)};
    for (const std::string& prompt : settings.prompts) generation.prompts.push_back(cache.text(prompt));
    return generation;
}

void makePreviews(int step, const SamplingSettings& settings, const Model& model, const EncodingCache& cache,
                  Session& session, JobChannel& channel) try {
    Generation generation = prepareGeneration(settings, model, cache, session.pool(), channel);
    const auto fileOf = [&](int index) {
        return channel.folder().previews() / fmt::format("step-{:06}-{}.mp4", step, index);
    };
    generation.deliver = [&](int index, const Tensor& video) {
        makeFolder(channel.folder().previews());
        writeVideo(fileOf(index), toFrames(video, settings.fps));
    };
    session.run(
        [&](Rank& rank, Trainer& trainer) { generate(generation, model.as<VideoModel>(), trainer.executor(), rank); });

    const Bucket size = legalSize(settings, model.geometry());
    for (int index = 0; index < std::ssize(settings.prompts); ++index) {
        channel.announce("preview", step, fileOf(index),
                         {{"prompt", settings.prompts[index]},
                          {"index", index},
                          {"width", size.width},
                          {"height", size.height},
                          {"frames", size.frames},
                          {"fps", settings.fps}});
    }
} catch (const Stopped&) {
    throw;
} catch (const std::exception& error) {
    channel.warn(Message{"preview_failed", {{"step", step}, {"cause", describe(error)}}});
}

}  // namespace danlu
