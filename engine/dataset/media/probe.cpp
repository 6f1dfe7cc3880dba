#include "dataset/media/probe.h"

#include "base/error.h"
#include "dataset/dataset.h"
#include "dataset/media/black_bars.h"
#include "dataset/media/frame_reader.h"
#include "dataset/media/picture_converter.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

/// A clip may fade in from black, so bars count only if they last.
void lookFurther(BarFinder& bars, const fs::path& file, Frames small, double seconds) try {
    constexpr int kPictures = 4;
    FrameReader reader(file, {kPictures, small.height, small.width}, kPictures / seconds, 0);
    for (int index = 1; index < kPictures && bars.mayHaveBars(); ++index) {
        small.rgb_THWC.clear();
        reader.append(index, small.rgb_THWC);
        bars.add(small);
    }
} catch (const InputError&) {
    // Damage further in costs only the samples that hold it, and is reported when they are encoded.
    return;
}

}  // namespace

void to_json(Json& json, const MediaFacts& facts) {
    json = {facts.width, facts.height,      facts.frames,     facts.seconds,
            facts.hdr,   facts.contentHash, facts.interlaced, facts.losesProfile};
    if (const auto& crop = facts.withinBars) json.push_back({crop->left, crop->top, crop->width, crop->height});
}

void from_json(const Json& json, MediaFacts& facts) {
    facts = {json.at(0), json.at(1), json.at(2), json.at(3), json.at(4), json.at(5), json.at(6), json.at(7)};
    if (const Json& crop = json.back(); crop.is_array())
        facts.withinBars = Crop{crop.at(0), crop.at(1), crop.at(2), crop.at(3)};
}

MediaFacts probeMedia(const fs::path& file) {
    constexpr int kSmallSide = 128;
    // A file that cannot seek is decoded from its start.
    constexpr double kMostSecondsDecoded = 8;
    const std::unique_ptr<PictureSource> source = PictureSource::open(file);
    const ffmpeg::Picture first = firstPicture(*source, file).picture;
    const Appearance look = source->appearance(*first);
    source->readRest();
    const auto [frames, seconds, contentHash] = source->extent();

    const Bucket size = shrunkTo(look.width, look.height, kSmallSide);
    Frames small{.count = 1, .height = size.height, .width = size.width};
    PictureConverter(look, size).append(*first, small.rgb_THWC);
    BarFinder bars;
    bars.add(small);
    if (seconds > 0)
        lookFurther(bars, file, small, source->canSeek() ? seconds : std::min(seconds, kMostSecondsDecoded));
    return {look.width,
            look.height,
            frames,
            seconds,
            look.hdr,
            contentHash,
            look.interlaced && frames > 1,
            !look.profile.empty() && !ColourProfile::from(look.profile),
            bars.within(look.width, look.height)};
}

std::string probeVersion() {
    return std::to_string(kDecodingVersion) + "-" + std::to_string(avformat_version());
}

}  // namespace danlu
