#include "dataset/media/probe.h"

#include "base/error.h"
#include "dataset/dataset.h"
#include "dataset/media/black_bars.h"
#include "dataset/media/frame_reader.h"
#include "dataset/media/picture_converter.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

constexpr int kSmallSide = 128;

/// A clip may fade in from black, so bars count only if they last.
BarFinder lookForBars(const fs::path& file, const Bucket& size, double startSeconds, double seconds) {
    constexpr int kPictures = 4;
    const int count = seconds > 0 ? kPictures : 1;
    BarFinder bars;
    FrameReader reader(file, {count, size.height, size.width}, seconds > 0 ? count / seconds : 1, startSeconds);
    for (int index = 0; index == 0 || (index < count && bars.mayHaveBars()); ++index) {
        Frames picture{.count = 1, .height = size.height, .width = size.width};
        try {
            reader.append(index, picture.rgb_THWC);
        } catch (const InputError&) {
            // Damage further in costs only the samples that hold it, and is reported when they are encoded.
            if (index == 0) throw;
            break;
        }
        bars.add(picture);
    }
    return bars;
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
    const double searched = source->canSeek() ? seconds : std::min(seconds, kMostSecondsDecoded);
    return {look.width,
            look.height,
            frames,
            seconds,
            look.hdr,
            contentHash,
            look.interlaced && frames > 1,
            !look.profile.empty() && !ColourProfile::from(look.profile),
            bars.mayHaveBars() ? findBars(file, look.width, look.height, 0, searched) : std::nullopt};
}

std::optional<Crop> findBars(const fs::path& file, int width, int height, double startSeconds, double seconds) {
    constexpr int kFineSide = 1920;
    const std::optional<Crop> rough =
        lookForBars(file, shrunkTo(width, height, kSmallSide), startSeconds, seconds).within(width, height);
    if (!rough) return std::nullopt;
    // A line of the small copy that is partly bar counts as lit, and the bars may differ a little.
    const int most = 2 * std::max(width, height) / kSmallSide + std::max(rough->left, rough->top) / 4 + 1;
    return lookForBars(file, shrunkTo(width, height, kFineSide), startSeconds, seconds)
        .tightened(*rough, width, height, most);
}

std::string probeVersion() {
    constexpr int kBarsVersion = 2;
    return std::to_string(kDecodingVersion) + "-" + std::to_string(kBarsVersion) + "-" +
           std::to_string(avformat_version());
}

}  // namespace danlu
