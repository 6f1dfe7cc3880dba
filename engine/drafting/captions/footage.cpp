#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/buckets/cutting.h"
#include "dataset/item_name.h"
#include "dataset/media/frame_reader.h"
#include "drafting/captions/captioner.h"

namespace danlu::drafting::captions {

Footage readFootage(const DatasetItem& item, const FootageLimits& limits) {
    // Fewer would show little of a short clip's motion.
    constexpr int kFewestFrames = 4;
    const PictureTrack& picture = item.picture.value();
    const Crop region = regionOf(item).value_or(Crop{.width = picture.width, .height = picture.height});
    if (region.width < 1 || region.height < 1) throw InputError("captions.crop_empty", {{"path", labelOf(item)}});
    if (picture.isStill()) {
        const Bucket size = shrunkTo(region.width, region.height, limits.stillSide);
        return {decodeFrames(item.path, size, 1, rangeOf(item).startSeconds, region)};
    }

    const Marks& marks = item.marks;
    const double end = marks.toSeconds > 0 ? std::min(marks.toSeconds, picture.seconds) : picture.seconds;
    const double seconds = end - marks.fromSeconds;
    if (seconds <= 0) throw InputError("trim_leaves_nothing", {{"path", labelOf(item)}, {"start", marks.fromSeconds}});
    // An even number, since Qwen3-VL takes frames in pairs.
    const auto wanted = static_cast<int>(2 * std::lround(seconds * limits.fps / 2));
    const int count =
        std::min(std::clamp(wanted, kFewestFrames, limits.mostFrames), framesWithin(seconds, picture.fps()));
    const Bucket size = shrunkTo(region.width, region.height, limits.frameSide);
    Frames frames{.count = count, .height = size.height, .width = size.width, .fps = count / seconds};
    // Each is from the middle of its share of the time, so none comes from beyond a cut.
    const double first = rangeOf(item).startSeconds + marks.fromSeconds + 0.5 / frames.fps - 0.5 / picture.fps();
    FrameReader reader(item.path, {count, size.height, size.width}, frames.fps, std::max(first, 0.0), region);
    for (int index = 0; index < count; ++index) reader.append(index, frames.rgb_THWC);
    return {std::move(frames)};
}

}  // namespace danlu::drafting::captions
