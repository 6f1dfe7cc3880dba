#pragma once

#include "dataset/dataset.h"

namespace danlu {

/// The seconds of a clip that lie within the range.
double secondsWithin(const PictureTrack& picture, const ClipSelection& selection);

/// As many whole windows as fit without overlapping, spread evenly over the range; a single one starts at its head.
/// None if the range begins after the clip's end.
std::vector<Window> chooseWindows(const PictureTrack& picture, const DataSource& source, const Geometry& geometry,
                                  const ClipSelection& selection);

/// The windows that musubi-tuner cuts for an item's own settings. Where it would drop a clip that is shorter than all
/// of the lengths, this keeps it at its own.
std::vector<Window> manifestWindows(const PictureTrack& picture, const ManifestSettings& settings, DataSource source,
                                    const Geometry& geometry, const ClipSelection& selection);

}  // namespace danlu
