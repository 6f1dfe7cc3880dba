#include "runner/goal.h"

#include <cmath>

namespace danlu {

Json presetFor(const JobFile& file, Json defaults, const Task& task, int devices) {
    if (file.has("goal")) {
        const int batch = defaults.at("train.batch");
        defaults["train.batch"] = (batch + devices - 1) / devices * devices;
    }
    return task.source->fitDefaults(std::move(defaults), file);
}

int previewInterval(int wanted, std::int64_t steps, double stepSeconds, double previewSeconds) {
    // Below a tenth, to leave room for the estimates' error.
    constexpr double kShareOfRun = 0.08;
    const double affordable =
        static_cast<double>(steps) * stepSeconds * kShareOfRun / (1 - kShareOfRun) / previewSeconds;
    // One preview comes before the first step.
    const double intervals = std::max(1.0, std::floor(affordable) - 1);
    const auto least = static_cast<std::int64_t>(std::ceil(static_cast<double>(steps) / intervals));
    constexpr std::int64_t kRound = 10;
    return static_cast<int>(std::max<std::int64_t>(wanted, std::min(steps, (least + kRound - 1) / kRound * kRound)));
}

}  // namespace danlu
