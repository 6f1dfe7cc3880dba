#pragma once

#include "job/job_file.h"
#include "prepare/samples.h"
#include "protocol/lora_report.h"

// The tools work on the CPU, one layer at a time. They throw InputError for bad input, and write only under a name
// that is free. Whatever `progress` throws ends them, and leaves nothing behind.

namespace danlu {

struct LoraToolRequest {
    /// Adapter files or folders. For an extraction, the finetuned model.
    std::vector<fs::path> inputs;
    /// None, or one for each input.
    std::vector<double> strengths;
    /// The keys of [model] for the base, and `train.part`. Without `model.path`, layers go by their names in the files.
    JobFile settings = JobFile();
    fs::path output;
    /// The result's or, with `largestError`, the most that it may have.
    std::optional<int> rank;
    /// Asks for the lowest rank whose error is no larger than this share.
    std::optional<double> largestError;
    /// "fp32", "bf16" or "fp16". Empty for that of the first input.
    std::string precision;
    Progress progress = [](std::int64_t /*done*/, std::int64_t /*total*/) {};

    [[nodiscard]] double strengthOf(std::size_t input) const { return strengths.empty() ? 1 : strengths.at(input); }
};

/// Writes the base model with the adapters added in, one after the other, into a new or empty folder.
LoraReport mergeLoras(const LoraToolRequest& request);

/// Writes one plain LoRA with the summed effect of the inputs. Of a single input, that changes its rank.
LoraReport combineLoras(const LoraToolRequest& request);

/// Writes the LoRA that comes nearest to the difference between a finetuned model and its base.
LoraReport extractLora(const LoraToolRequest& request);

}  // namespace danlu
