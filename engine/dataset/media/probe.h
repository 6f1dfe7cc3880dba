#pragma once

#include <optional>

#include "base/files.h"
#include "dataset/buckets/bucket.h"

namespace danlu {

/// As a player shows the file.
struct MediaFacts {
    int width = 0;
    int height = 0;
    int frames = 0;
    double seconds = 0;
    bool hdr = false;
    std::size_t contentHash = 0;
    bool interlaced = false;
    /// It has a colour profile that cannot be applied.
    bool losesProfile = false;
    std::optional<Crop> withinBars;
};

void to_json(Json& json, const MediaFacts& facts);
void from_json(const Json& json, MediaFacts& facts);

/// Decodes the first picture, and a few more if that may have black bars, and counts the others. Throws InputError if
/// the file cannot train.
MediaFacts probeMedia(const fs::path& file);

/// What lies between the black bars that last through this stretch of a file, whose pictures have this size. `seconds`
/// is 0 for a still. Throws InputError.
std::optional<Crop> findBars(const fs::path& file, int width, int height, double startSeconds, double seconds);

/// Changes whenever probeMedia might answer otherwise for the same file.
std::string probeVersion();

}  // namespace danlu
