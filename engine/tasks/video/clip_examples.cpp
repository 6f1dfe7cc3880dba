#include "tasks/video/clip_examples.h"

#include <algorithm>

#include "prepare/cache_entry.h"

namespace danlu {
namespace {

/// One further entry that some samples need.
struct Side {
    SideEntry SamplePicture::* entry;
    const MediaEncoding* encoding;
    /// The file that it is made of; empty for a sample that needs none.
    std::function<fs::path(const Sample& sample)> fileOf;
};

/// A sample whose entry cannot be made is left out, since it would otherwise train in a way that was not asked for.
std::vector<Message> encodeSide(std::vector<Sample>& samples, const Side& side, const EncodingContext& context) {
    std::vector<Sample*> owners;
    std::vector<Sample> standIns;
    for (Sample& sample : samples) {
        if (side.fileOf(sample).empty()) continue;
        owners.push_back(&sample);
        Sample& standIn = standIns.emplace_back(sample);
        standIn.path = side.fileOf(sample);
        standIn.content = (sample.picture.value().*side.entry).content;
        standIn.cached = (sample.picture.value().*side.entry).cached;
    }
    if (standIns.empty()) return {};
    std::vector<Message> failures =
        context.cache.tryToAddMedia(*context.pool, *side.encoding, standIns, context.mediaProgress);
    for (std::size_t index = 0; index < owners.size(); ++index) {
        owners[index]->picture.value().*side.entry = {standIns[index].content, standIns[index].cached};
        if (standIns[index].cached.empty()) owners[index]->cached.clear();
    }
    std::erase_if(samples, [](const Sample& sample) { return sample.cached.empty(); });
    std::ranges::for_each(failures, context.warn);
    return failures;
}

}  // namespace

void encodeClips(SampleSet& set, const VideoEncodings& encodings, const EncodingContext& context) {
    encodeMedia(set, encodings.clips, context);
    const Side masks{&SamplePicture::encodedMask, &encodings.masks,
                     [](const Sample& sample) { return sample.picture.value().mask.value_or(MaskTrack()).file; }};
    const Side mirrors{&SamplePicture::encodedMirror, &encodings.mirroredClips,
                       [](const Sample& sample) { return sample.picture.value().flip > 0 ? sample.path : fs::path(); }};
    encodeSide(set.validation, masks, context);
    for (const Side* side : {&masks, &mirrors})
        requireSamplesToTeach(set, encodeSide(set.training, *side, context), context);
}

Example loadClipExample(const Draw& draw, const VideoModel& model, const EncodingCache& cache,
                        const CaptionEncoding& captions) {
    const Sample& sample = *draw.sample;
    const SamplePicture& picture = sample.picture.value();
    const bool isBlank = draw.dropsCaption && !model.hasNullCaption();
    const std::string& caption = draw.caption != nullptr ? *draw.caption : sample.caption;
    Example example =
        exampleOf(draw, draw.isMirrored ? loadCacheEntry(picture.encodedMirror.cached) : EncodingCache::media(sample),
                  cache.caption(captions, isBlank ? "" : caption));
    example.heldFrames = draw.heldFrames;
    example.frameInterval = picture.frameInterval;
    example.dropsCaption = draw.dropsCaption && !isBlank;
    // Without the trigger word, all of the picture is to stay as the base model has it.
    if (!picture.mask || draw.term == LossTerm::PreservingCaptions) return example;
    const Tensor mask = loadCacheEntry(picture.encodedMask.cached).at("mask");
    example.mask = 1 - (1 - (draw.isMirrored ? mask.flip(2) : mask)) * (1 - picture.maskOutside);
    return example;
}

}  // namespace danlu
