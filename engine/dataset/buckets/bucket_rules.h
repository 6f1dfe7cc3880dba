#pragma once

#include "dataset/dataset.h"

// `data.bucket_config`, with the meaning that Open-Sora gives it.

namespace danlu {

struct RuledBucket {
    Bucket bucket;
    BucketChance chance;
};

/// The rate at which frames are taken from an item: the source's, unless it has a frame interval.
double samplingRate(const PictureTrack& picture, const DataSource& source);

/// The buckets into which a usable item may fall, from the highest resolution down.
std::vector<RuledBucket> applyBucketRules(const PictureTrack& picture, const DataSource& source,
                                          const Geometry& geometry, std::uint64_t itemNumber);

/// For an item that has none: what it lacks.
Message explainNoBucket(const PictureTrack& picture, const DataSource& source);

}  // namespace danlu
