#include "dataset/masks/mask_check.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "dataset/masks/mask_reader.h"
#include "dataset/media/picture_converter.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

constexpr int kSideLookedAt = 256;

/// Background removers give the subject itself on a transparent layer, whose dark parts are meant to train too. A
/// painted layer has few levels, where a photograph has many.
bool isCutOut(const fs::path& file, int width, int height) {
    constexpr int kPaintedLevels = 3;
    const Bucket size = shrunkTo(width, height, kSideLookedAt);
    MaskReader opacityReader({.file = file, .isOpacity = true}, size, 1, 0);
    MaskReader levelReader({.file = file}, size, 1, 0);
    const std::vector<std::uint8_t>& opacity = opacityReader.levelsAt(0);
    const std::vector<std::uint8_t>& levels = levelReader.levelsAt(0);
    if (std::ranges::min(opacity) > 0) return false;
    std::array<int, 256> counts{};
    for (std::size_t pixel = 0; pixel < levels.size(); ++pixel)
        counts.at(levels[pixel]) += opacity[pixel] == 255 ? 1 : 0;
    std::ranges::sort(counts, std::greater());
    return 2 * std::reduce(counts.begin(), counts.begin() + kPaintedLevels) < std::reduce(counts.begin(), counts.end());
}

/// A moving mask is looked at in a few places only.
bool isBlack(const MaskTrack& mask, int width, int height, double seconds) {
    constexpr int kPlaces = 16;
    Bucket size = shrunkTo(width, height, kSideLookedAt);
    size.frames = mask.moves ? kPlaces : 1;
    MaskReader reader(mask, size, mask.moves ? kPlaces / seconds : 1, 0);
    for (int index = 0; index < size.frames; ++index) {
        if (std::ranges::max(reader.levelsAt(index)) > 0) return false;
    }
    return true;
}

Json factsOfMask(MaskTrack mask) {
    const std::unique_ptr<PictureSource> source = PictureSource::open(mask.file);
    const ffmpeg::Picture first = firstPicture(*source, mask.file).picture;
    if (mask.isOpacity && !hasAlpha(*first)) return {{"opaque", true}};
    const Appearance look = source->appearance(*first);
    source->readRest();
    const auto [frames, seconds, contentHash] = source->extent();
    mask.moves = frames > 1;
    mask.isOpacity = mask.isOpacity || (hasAlpha(*first) && isCutOut(mask.file, look.width, look.height));
    return {{"width", look.width},
            {"height", look.height},
            {"frames", frames},
            {"seconds", seconds},
            {"hash", contentHash},
            {"opacity", mask.isOpacity},
            {"black", isBlack(mask, look.width, look.height, seconds)}};
}

/// Rounding each side of a scaled copy changes its shape by up to a pixel.
bool hasShapeOf(int width, int height, const PictureTrack& picture) {
    const double scale = static_cast<double>(std::max(width, height)) / std::max(picture.width, picture.height);
    return std::abs(picture.width * scale - width) <= 1 && std::abs(picture.height * scale - height) <= 1;
}

/// Nothing if it has neither the clip's frames nor its length. Tools that make masks often lose the clip's rate.
std::optional<double> timeScaleOf(int frames, double seconds, const PictureTrack& clip) {
    if (clip.isStill()) return std::nullopt;
    const double aFrame = std::min(seconds / frames, 1 / clip.fps());
    if (std::abs(seconds - clip.seconds) < 0.5 * aFrame) return 1;
    if (frames == clip.frames) return seconds / clip.seconds;
    // At another rate, the length can be right only to within one of its frames.
    const bool hasOtherRate = std::abs(frames / seconds / clip.fps() - 1) > 0.01;
    return hasOtherRate && std::abs(seconds - clip.seconds) < seconds / frames ? std::optional(1.0) : std::nullopt;
}

}  // namespace

void examineMask(const DatasetItem& item, FileMemo& memo, Examination& found) {
    MaskTrack mask = item.mask.value();
    const PictureTrack& picture = found.picture.value();
    Json about{{"path", item.path.string()}, {"mask", mask.file.string()}};
    Json facts;
    try {
        facts = memo.recall(mask.file, [&] { return factsOfMask(mask); }, mask.isOpacity ? "opacity" : "mask");
    } catch (const InputError& error) {
        about["reason"] = error.message();
        return found.problems.push_back(Message{"mask_unreadable", about});
    }
    if (facts.contains("opaque")) return found.remarks.push_back(Message{"mask_no_transparency", about});

    const int width = facts.at("width");
    const int height = facts.at("height");
    const int frames = facts.at("frames");
    about.update({{"width", picture.width}, {"height", picture.height}, {"frames", picture.frames}});
    about.update({{"mask_width", width}, {"mask_height", height}, {"mask_frames", frames}});
    if (!hasShapeOf(width, height, picture)) return found.problems.push_back(Message{"mask_wrong_size", about});
    const std::optional<double> timeScale = frames > 1 ? timeScaleOf(frames, facts.at("seconds"), picture) : 1;
    if (!timeScale) return found.problems.push_back(Message{"mask_wrong_length", about});

    if (width != picture.width || height != picture.height) found.remarks.push_back(Message{"mask_scaled", about});
    if (facts.at("black") == true) found.remarks.push_back(Message{"mask_black", about});
    mask.isOpacity = facts.value("opacity", mask.isOpacity);
    mask.moves = frames > 1;
    mask.scaleAcross = static_cast<double>(width) / picture.width;
    mask.scaleDown = static_cast<double>(height) / picture.height;
    mask.timeScale = *timeScale;
    mask.contentHash = facts.at("hash");
    found.mask = std::move(mask);
}

}  // namespace danlu
