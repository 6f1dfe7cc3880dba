#pragma once

#include <array>

#include "tasks/task.h"

// How long a job trains when it does not say, and how often it then saves and previews.

namespace danlu {

/// The steps of a job that nothing but its hours ends.
inline constexpr int kEndlessSteps = 100'000'000;
/// A plan without a dataset is made for one of this many items.
inline constexpr int kUsualItems = 30;
inline constexpr std::array kQualities{"quick", "balanced", "best"};

/// The defaults with their `train.steps` or `train.epochs` scaled to a value of `train.quality`.
Json withQuality(Json defaults, const std::string& quality);

/// The steps that show a dataset of so many items about `passes` times.
int stepsForItems(int passes, int items, const Job& job, const SampleSet& samples, const std::string& quality);

/// How many of so many items are held out for validation in a job that does not say.
int itemsToSpare(int items);

/// A job that resumes keeps what was chosen for it when it began, on other hardware and under another release too.
void inheritChoices(JobFile& file);

}  // namespace danlu
