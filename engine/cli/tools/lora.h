#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"

namespace danlu::cli {

struct LoraArguments {
    /// "merge", "combine", "resize" or "extract".
    std::string tool;
    std::vector<std::string> inputs;
    std::vector<double> strengths;
    std::string model;
    std::string output;
    std::optional<int> rank;
    std::optional<double> largestError;
    std::string precision;
    /// Whether progress is printed as events.
    bool events = false;
    /// As for --set.
    std::vector<std::string> assignments;
};

int loraTool(Console& console, const LoraArguments& arguments);

}  // namespace danlu::cli
