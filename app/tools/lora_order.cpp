#include "app/tools/lora_order.h"

#include <array>

#include "app/format.h"
#include "job/job_folder.h"
#include "job/safekeeping.h"

namespace danlu {

bool LoraOrder::isComplete() const {
    const bool hasSize = tool != LoraTool::Resize || rank > 0 || largestError > 0;
    return !inputs.empty() && !output.empty() && hasSize && (!needsModel() || model.contains("model.path"));
}

fs::path LoraOrder::suggestedOutput(const fs::path& folder) const {
    if (inputs.empty()) return {};
    constexpr std::array kEndings{"-merged", "-combined", "-resized", "-lora"};
    const fs::path& first = inputs.front().path;
    const std::string name = (first.extension() == ".safetensors" ? first.stem() : first.filename()).string();
    // PEFT's adapters are folders, with a config beside the tensors.
    const bool isPefts =
        first.filename() == CheckpointFolder("").peftAdapter() || nameIsTaken(CheckpointFolder(first).peftConfig());
    const bool isFolder = tool == LoraTool::Merge || isPefts;
    return unusedName(folder / (name + kEndings.at(static_cast<std::size_t>(tool))), isFolder ? "" : ".safetensors");
}

EngineCall LoraOrder::call() const {
    constexpr std::array kNames{"merge", "combine", "resize", "extract"};
    QStringList arguments{kNames.at(static_cast<std::size_t>(tool)), "--events", "--output=" + toQString(output)};
    for (const Input& input : inputs) {
        arguments << toQString(fs::absolute(input.path));
        if (tool != LoraTool::Extract) arguments << "--strength=" + QString::number(input.strength);
    }
    for (const auto& [key, value] : model.items()) {
        arguments << QString::fromStdString(key == "model.path" ? "--model=" + value.get<std::string>()
                                                                : "--set=" + key + "=" + toLine(value));
    }
    if (tool != LoraTool::Merge && rank > 0) arguments << "--rank=" + QString::number(rank);
    if (tool != LoraTool::Merge && largestError > 0) arguments << "--max-error=" + QString::number(largestError);
    return {.command = "lora", .arguments = arguments, .needsTimeToStop = true};
}

LoraOrder loraOrderFor(const Json& settings, const fs::path& weights) {
    const std::vector<fs::path> adapters = CheckpointFolder(weights).adapters();
    LoraOrder order{.inputs = {{adapters.size() == 1 ? adapters.front() : weights}}};
    for (const auto& [key, value] : settings.items()) {
        if (key.starts_with("model.") || key == "train.part") order.model[key] = value;
    }
    return order;
}

}  // namespace danlu
