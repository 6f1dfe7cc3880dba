#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/wire.h"

namespace danlu {

/// What `danlu-cli lora --json` prints. An error is the norm of what was lost, as a share of that of the change that
/// the result should make to the model's weights.
struct LoraReport {
    /// Files or a folder; two files for two experts.
    std::vector<fs::path> paths;
    int layers = 0;
    /// Absent for a merged model.
    std::optional<int> rank;
    double error = 0;
    std::string worstLayer;
    double worstError = 0;
    /// Of an extraction: the share of the finetune's change that lies outside the layers of a LoRA.
    std::optional<double> outside;
    std::vector<Message> warnings;

    /// All of it in sentences, without the warnings.
    [[nodiscard]] std::vector<Message> summary() const;
};

void mapFields(Wire& wire, LoraReport& report);

}  // namespace danlu
