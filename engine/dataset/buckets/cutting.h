#pragma once

#include "dataset/usage.h"

namespace danlu {

/// Fills in the item's usage with the windows that the job takes from its pictures. It flags what the cut loses or
/// spoils, and leaves out an item that gives no window.
void cutIntoWindows(DatasetItem& item, const PictureTrack& picture, const Target& target);

}  // namespace danlu
