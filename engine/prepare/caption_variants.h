#pragma once

#include "prepare/samples.h"

namespace danlu {

/// The texts that a caption trains as: each of its lines if they are alternatives, in each of the ways in which its
/// tags are shuffled and dropped. Text encoders run before training, so these are drawn beforehand, from `random` and
/// the line alone.
std::vector<std::string> variantsOf(const std::string& caption, const CaptionSettings& settings, const Random& random);

/// Gives the samples of pictures and clips their trigger word and their variants. `caption` becomes the first line as
/// it was written, which validation uses.
void settleCaptions(SampleSet& set, const Job& job);

/// The job's preview prompts, with one that lacks the trigger word if `choice`, its `preview.without_trigger`, asks for
/// that.
std::vector<std::string> withPromptWithoutTrigger(const Job& job, const SampleSet& set, const std::string& choice);

}  // namespace danlu
