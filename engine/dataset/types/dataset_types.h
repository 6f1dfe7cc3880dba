#pragma once

#include "job/medium.h"

namespace danlu {

struct DatasetType;

const DatasetType& videoDatasets();
/// The same files as for video, of which only the stills train. A scan never gives it; applyTarget does.
const DatasetType& imageDatasets();
const DatasetType& speechDatasets();
const DatasetType& textDatasets();

/// The type of dataset that a model of this medium trains on, and the reverse.
const DatasetType& datasetTypeOf(Medium medium);
Medium mediumOf(const DatasetType& type);

}  // namespace danlu
