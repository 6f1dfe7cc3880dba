#pragma once

#include "app/host/engine_process.h"

namespace danlu {

enum class LoraTool : std::uint8_t { Merge, Combine, Resize, Extract };

/// What the user asks of `danlu-cli lora`.
struct LoraOrder {
    struct Input {
        fs::path path;
        double strength = 1;
    };

    LoraTool tool = LoraTool::Merge;
    std::vector<Input> inputs;
    /// The keys of [model] for the base, and `train.part`.
    Json model = Json::object();
    /// Either is 0 to leave it to the engine.
    int rank = 0;
    double largestError = 0;
    fs::path output;

    [[nodiscard]] bool takesSeveral() const { return tool == LoraTool::Merge || tool == LoraTool::Combine; }
    [[nodiscard]] bool needsModel() const { return tool == LoraTool::Merge || tool == LoraTool::Extract; }
    /// Whether it has all that the command requires.
    [[nodiscard]] bool isComplete() const;
    /// A free name in `folder`, after the first input's.
    [[nodiscard]] fs::path suggestedOutput(const fs::path& folder) const;
    [[nodiscard]] EngineCall call() const;
};

/// For an adapter that the job with these settings has saved.
LoraOrder loraOrderFor(const Json& settings, const fs::path& weights);

}  // namespace danlu
