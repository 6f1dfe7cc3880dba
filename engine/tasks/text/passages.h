#pragma once

#include "prepare/samples.h"

namespace danlu {

/// Tokenizes a text dataset's usable items into the set's training samples, and warns of what is cut off or left out.
/// A long document becomes several samples. Throws InputError.
void addPassages(SampleSet& set, const Dataset& dataset, const DataSource& source, const TextModel& model,
                 const Progress& progress);

/// Once samples are held out: stops the training samples from learning a held-out text, or a held-out reply to the same
/// question, and drops those that then teach nothing. Throws InputError.
void maskHeldOutPassages(SampleSet& set);

}  // namespace danlu
