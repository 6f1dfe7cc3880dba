#pragma once

#include "dataset/usage.h"

namespace danlu {

/// The part of the item's picture that trains, if not all: its crop, cut to the picture, or else what lies between its
/// black bars. It is empty if the crop misses the picture.
std::optional<Crop> regionOf(const DatasetItem& item, bool cropsBars = true);

/// Fills in the item's usage with the windows that the job takes from its pictures. It flags what the cut loses or
/// spoils, and leaves out an item that gives no window.
void cutIntoWindows(DatasetItem& item, const PictureTrack& whole, const Target& target);

}  // namespace danlu
