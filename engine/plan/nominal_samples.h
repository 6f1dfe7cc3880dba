#pragma once

#include "prepare/samples.h"

namespace danlu {

/// Stands for a dataset that is not chosen yet: long captions, and clips that fill the job's size, or each entry of
/// its bucket table.
SampleSet nominalSamples(const Job& job, const Model& model);

}  // namespace danlu
