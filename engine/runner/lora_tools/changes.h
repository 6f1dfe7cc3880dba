#pragma once

#include "adapters/spectrum.h"
#include "runner/lora_tools/lora_tools.h"
#include "train/export/adapter_file.h"

namespace danlu::lora_tools {

/// What is added to one layer's matrix: the sum of all of these.
struct LayerChange {
    std::vector<Factors> lowRank;
    /// Each makes a whole matrix in fp32, and is called once.
    std::vector<std::function<Tensor()>> dense;
};

/// What one file of the result should do, under the names that it will have there.
struct NetworkChange {
    /// By module.
    std::map<std::string, LayerChange> layers;
    TensorMap differences;
};

struct Changes {
    /// By the name of the expert.
    std::map<std::string, NetworkChange> networks;
    at::ScalarType type = at::kFloat;
    FileMetadata metadata;
    /// What PEFT's adapter_config.json says of the base model.
    Json peftConfig = Json::object();
    /// The squared norm of what no LoRA can hold. Only an extraction has one.
    std::optional<double> outside;
    std::vector<Message> warnings;
};

/// The sum of the request's adapters. The model may be null, and must outlive the result.
Changes changesOfAdapters(const LoraToolRequest& request, const Model* model);

/// Both models must outlive the result.
Changes changesBetween(const Model& base, const Model& finetune);

/// Throws InputError unless the request's numbers make sense.
void requireSound(const LoraToolRequest& request);
/// Whether the name ends as a file of weights does, in any format, and so was not meant for a folder.
bool namesWeightsFile(const fs::path& output);
/// Throws InputError unless the name is free, or an empty folder's.
void requireFreeFolder(const fs::path& folder);

/// Adds up the errors of layers.
class ErrorTally {
public:
    /// Takes the squared norms of what was lost and of the whole change. Throws InputError if they are not finite.
    void add(const std::string& layer, double lost, double whole);
    [[nodiscard]] double whole() const { return m_whole; }
    [[nodiscard]] LoraReport report() const;

private:
    LoraReport m_report;
    double m_lost = 0;
    double m_whole = 0;
};

}  // namespace danlu::lora_tools
