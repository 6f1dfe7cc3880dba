#pragma once

#include "runner/job_setup.h"

// What a job's result is called, and what it says of itself. A job's name is that of its folder.

namespace danlu {

/// The base model, trigger word, steps and main settings, under the keys of kohya's scripts and of ModelSpec, which
/// LoRA managers read. It holds no caption, no path and no time, so the same training gives the same file.
FileMetadata adapterMetadata(const JobSetup& setup, const std::vector<int>& steps);

/// Copies each LoRA file in the folder to the job's name, as "fox.safetensors" or "fox_high_noise.safetensors", and
/// returns those names. A result that has to keep its files' names, as PEFT's folder does, gets none.
std::vector<fs::path> addNamedCopies(const JobSetup& setup, const fs::path& folder);

/// What the user will take away, from the job's folder.
std::vector<std::string> expectedResults(const JobSetup& setup);

}  // namespace danlu
