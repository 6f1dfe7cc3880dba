#pragma once

#include <QImage>

#include "dataset/edit/file_change.h"
#include "dataset/item.h"

namespace danlu {

/// A whole picture to paint on, and its mask in grey at the same size.
struct MaskSheet {
    QImage picture;
    QImage levels;
};

/// The file of the item's mask, even of one that does not fit it. Empty if there is none.
fs::path maskFileOf(const DatasetItem& item);
/// Whether that file is a clip, which painting cannot change.
bool hasMovingMask(const DatasetItem& item);
/// At that time in the item's file. Without a mask, the levels are black. Throws InputError.
MaskSheet readMaskSheet(const DatasetItem& item, double seconds);
/// Writes the levels beside the item, at its size. A null image deletes the item's mask.
FileChange changeOfMask(const DatasetItem& item, const QImage& levels);

}  // namespace danlu
