#pragma once

#include <functional>

#include "dataset/parts/part.h"

namespace danlu {

/// It rises whenever detectScenes would answer otherwise for the same file.
inline constexpr int kSceneDetectionVersion = 1;

/// The shots of a video, in order and without the frames of fades and dissolves. None if it is all one shot. It decodes
/// the file once, and holds only a few megabytes of it. `progress` gets the seconds that are done, and may throw to
/// abandon the work. Throws InputError.
std::vector<FilePart> detectScenes(const fs::path& file, const std::function<void(double seconds)>& progress = {});

}  // namespace danlu
