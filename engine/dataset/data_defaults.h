#pragma once

#include "dataset/dataset.h"

// What becomes of a video family's size, length and rate where the job leaves them out. Training, the command line and
// the browser all go through these. They take and return a family's defaults.

namespace danlu {

/// The shortest length that holds a spoken sentence, below which no default shortens a clip. 0 without sound.
int framesToHear(const Geometry& geometry);

/// With the size and length that the job's `goal` asks for, if it has one.
Json shapedForGoal(Json defaults, const JobFile& job, const Geometry& geometry);

/// With a size and a rate no higher than those of the job's median clip, since more would teach blur and judder, and
/// with a size of their own for stills. It examines a few dozen items of each dataset. `scanned`, if given, stands for
/// `data.path`.
Json cappedByDatasets(Json defaults, const JobFile& job, const Geometry& geometry, const Dataset* scanned = nullptr);

/// For an image family: a job that names a size trains at that alone, and one that names resolutions is previewed and
/// planned at the highest.
Json sizedForStills(Json defaults, const JobFile& job);

/// Whether frames taken at `fps` from this clip repeat often enough to be seen.
bool stuttersAt(const PictureTrack& picture, double fps);

}  // namespace danlu
