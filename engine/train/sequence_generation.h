#pragma once

#include "models/api/sequence_model.h"
#include "parallel/executor.h"
#include "prepare/samples.h"

namespace danlu {

/// Called on one rank's thread for each prompt.
using GenerateSequence = std::function<void(int prompt, const RunNetwork& run)>;

/// Shares the prompts out among the ranks, under the executor's plan. A collective; changes no state.
///
/// Sharded weights need every rank in every pass, but a rank's number of passes depends on what it generates. So before
/// each pass the ranks tell each other whether they want one, and those that are done join in without inputs.
void generateSequences(int prompts, const GenerateSequence& generate, const Model& model, Executor& executor,
                       Rank& rank, const Progress& progress);

}  // namespace danlu
