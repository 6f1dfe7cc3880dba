#pragma once

#include "dataset/dataset.h"

// A mask lies beside its item as NAME-masklabel.png, or NAME-masklabel.mp4 if it moves. Any other format serves too.

namespace danlu {

/// Whether its name says that it is a mask, and so no item.
bool isMaskFile(const fs::path& file);
/// Where Danlu writes the mask of this file.
fs::path maskFileFor(const fs::path& media, bool moves);

/// Gives each item the file of its mask, and takes masks out of the items. Throws InputError if the search names a
/// folder that cannot serve.
void pairMasks(Dataset& dataset, const MaskSearch& search);

}  // namespace danlu
