#include "app/dataset/mask_editing.h"

#include <QBuffer>

#include "base/text_files.h"
#include "dataset/manifest/folder.h"
#include "dataset/masks/mask_files.h"
#include "dataset/masks/mask_reader.h"
#include "dataset/problems.h"

namespace danlu {

fs::path maskFileOf(const DatasetItem& item) {
    fs::path file = item.mask ? item.mask->file : fs::path();
    for (const Message& problem : item.problems) {
        if (kindOf(problem) == ProblemKind::Mask) file = problem.arguments.value("mask", "");
    }
    // Transparency is in the item's own file.
    return file == item.path ? fs::path() : file;
}

bool hasMovingMask(const DatasetItem& item) {
    if (item.mask) return item.mask->moves && item.mask->file != item.path;
    // One that does not fit would still come before a painted one.
    return mediaKind(item.path) == MediaKind::Clip && mediaKind(maskFileOf(item)) == MediaKind::Clip;
}

MaskSheet readMaskSheet(const DatasetItem& item, double seconds) {
    // Latents have an eighth of a picture's side or less, so finer strokes would change nothing.
    constexpr int kLongestSide = 1600;
    const Frames frames = decodeThumbnail(item.path, kLongestSide, seconds);
    const int width = frames.width;
    const int height = frames.height;
    std::vector<std::uint8_t> levels(static_cast<std::size_t>(width) * height);
    if (item.mask) levels = MaskReader(*item.mask, {1, height, width}, 1, seconds).levelsAt(0);
    return {QImage(frames.rgb_THWC.data(), width, height, qsizetype{3} * width, QImage::Format_RGB888)
                .convertToFormat(QImage::Format_RGB32),
            QImage(levels.data(), width, height, width, QImage::Format_Grayscale8).copy()};
}

FileChange changeOfMask(const DatasetItem& item, const QImage& levels) {
    const fs::path old = maskFileOf(item);
    if (levels.isNull()) return {old, readIfThere(old), std::nullopt};
    // A second file whose name differs only in case would leave it to chance which of them counts.
    const bool isBeside = old.parent_path() == item.path.parent_path() && extensionOf(old) == ".png";
    const fs::path file = isBeside ? old : maskFileFor(item.path, false);
    QBuffer png;
    levels
        .scaled(item.picture.value().width, item.picture.value().height, Qt::IgnoreAspectRatio,
                Qt::SmoothTransformation)
        .convertToFormat(QImage::Format_Grayscale8)
        .save(&png, "PNG");
    return {file, readIfThere(file), png.data().toStdString()};
}

}  // namespace danlu
