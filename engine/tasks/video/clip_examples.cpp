#include "tasks/video/clip_examples.h"

#include <algorithm>

#include "dataset/media/range_decoder.h"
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

/// Stands for a caption in the cache of VideoEncodings::startCaptions.
std::string startCaptionKey(const Sample& sample, bool isMirrored, const std::string& caption) {
    return sample.content + (isMirrored ? " mirrored\n" : "\n") + caption;
}

/// All that the schedule may draw for the sample.
std::vector<std::string> captionsThatMayTrain(const Sample& sample, bool mayBeBlank) {
    std::vector<std::string> captions;
    if (mayBeBlank) captions.emplace_back();
    if (!sample.variants) {
        captions.push_back(sample.caption);
        return captions;
    }
    for (const CaptionVariant& variant : *sample.variants) {
        captions.push_back(variant.text);
        if (variant.preserved) captions.push_back(*variant.preserved);
    }
    return captions;
}

TensorMap loadStartCaption(const Draw& draw, const std::string& caption, const EncodingCache& cache,
                           const VideoEncodings& encodings) {
    const auto load = [&](const std::string& text) {
        return cache.caption(encodings.startCaptions, startCaptionKey(*draw.sample, draw.isMirrored, text));
    };
    if (!draw.isRehearsed) return load(caption);
    // Another sample's caption was never encoded with this picture, but it is as long without it.
    TensorMap text = cache.caption(encodings.captions, caption);
    text.merge(load(captionsThatMayTrain(*draw.sample, /*mayBeBlank=*/false).front()));
    return text;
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

void encodeStartCaptions(const SampleSet& set, const VideoModel& model, const VideoEncodings& encodings,
                         const EncodingContext& context) {
    const auto holdsFrames = [](const auto& mode) { return mode.first != "mask_no" && mode.second > 0; };
    if (std::ranges::none_of(context.job->draws.maskRatios, holdsFrames)) return;
    struct Pairing {
        const Sample* sample;
        bool isMirrored;
        std::string caption;
    };
    std::map<std::string, Pairing> pairings;
    std::vector<std::string> keys;
    for (const Sample& sample : set.training) {
        if (sample.bucket.frames == 1) continue;
        for (const std::string& caption : captionsThatMayTrain(sample, context.job->draws.captionDropout > 0)) {
            for (const bool isMirrored : {false, true}) {
                if (isMirrored && sample.picture.value().flip <= 0) continue;
                keys.push_back(startCaptionKey(sample, isMirrored, caption));
                pairings.try_emplace(keys.back(), Pairing{&sample, isMirrored, caption});
            }
        }
    }
    RangeDecoder decoder;
    CaptionEncoding encoding = encodings.startCaptions;
    encoding.encode = [&](std::span<const std::string> wanted, const Placement& placement) {
        std::vector<std::string> texts;
        std::vector<Frames> pictures;
        for (const std::string& key : wanted) {
            const Pairing& pairing = pairings.at(key);
            texts.push_back(pairing.caption);
            pictures.push_back(decodeSampleFrames(*pairing.sample, 1, pairing.isMirrored, decoder));
        }
        return model.encodeTextsWithStart(texts, pictures, placement);
    };
    context.cache.addCaptions(*context.pool, encoding, std::move(keys), context.captionProgress);
}

Example loadClipExample(const Draw& draw, const VideoModel& model, const EncodingCache& cache,
                        const VideoEncodings& encodings) {
    const Sample& sample = *draw.sample;
    const SamplePicture& picture = sample.picture.value();
    const bool isBlank = draw.dropsCaption && !model.hasNullCaption();
    const std::string caption = isBlank ? "" : draw.caption != nullptr ? *draw.caption : sample.caption;
    Example example =
        exampleOf(draw, draw.isMirrored ? loadCacheEntry(picture.encodedMirror.cached) : EncodingCache::media(sample),
                  model.textsReadStart() && std::ranges::count(draw.heldFrames, 0) > 0
                      ? loadStartCaption(draw, caption, cache, encodings)
                      : cache.caption(encodings.captions, caption));
    if (draw.guidance > 1) example.blankText = cache.caption(encodings.captions, "");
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
