#pragma once

#include "models/api/sequence_model.h"
#include "tasks/generator.h"

// What the generators of speech and text share: both run the network until it says that it is done.

namespace danlu {

/// A brief request generates this many tokens.
inline constexpr int kBriefTokens = 4;

/// Generates one prompt's result on a rank's thread, and writes it unless `file` is empty.
using GenerateSequence = std::function<void(const std::string& prompt, const RunNetwork& run,
                                            const Placement& placement, const fs::path& file)>;
/// The model's previewLoad, with its settings bound.
using LoadOfPreview = std::function<PreviewLoad(const Placement& placement)>;

/// A generation that shares the request's prompts out among the ranks. The caller adds how to describe the results.
///
/// Sharded weights need every rank in every pass, but a rank's number of passes depends on what it generates. So before
/// each pass the ranks tell each other whether they want one, and those that are done join in without inputs.
///
/// A job's previews count their progress in prompts, which is what its events promise. `sample` has only one prompt, so
/// it counts passes.
Generation generateSequences(const SequenceModel& model, const GenerationRequest& request, const LoadOfPreview& load,
                             GenerateSequence generate);

GenerationOutline outlineSequences(const SequenceModel& model, std::size_t prompts, LoadOfPreview load);

/// The sample to take a prompt from. One that is held out goes first, since the model may know the others by heart.
const Sample& unseenSample(const SampleSet& samples);

}  // namespace danlu
