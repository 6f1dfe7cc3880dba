#include "app/jobs/plan_summary.h"

#include <QHash>
#include <QStringList>
#include <algorithm>

namespace danlu {
namespace {

std::int64_t highest(const Json& bytes) {
    const std::vector<std::int64_t> peaks = readPeaks(bytes);
    return peaks.empty() ? 0 : std::ranges::max(peaks);
}

PlanSummary::Rank readRank(const Json& rank) {
    const auto budget = rank.value("budget_bytes", std::int64_t{0});
    return {.name = QString::fromStdString(rank.value("name", "")),
            .neededBytes = rank.value("needed_bytes", std::int64_t{0}),
            .budgetBytes = budget,
            .capacityBytes = std::max(budget, rank.value("capacity_bytes", budget)),
            .parts = rank.value("parts", std::map<std::string, std::int64_t>())};
}

PlanSummary::Option readOption(const Json& option) {
    Json settings = Json::object();
    for (const std::string& key : plannedKeys()) {
        if (const std::string name = key.substr(key.find('.') + 1); option.contains(name))
            settings[key] = option.at(name);
    }
    return {.stage = option.value("stage", 0),
            .settings = settings,
            .peakBytes = highest(option.value("peak_bytes", Json())),
            .stepSeconds = option.value("step_seconds", 0.0),
            .fits = option.value("fits", false)};
}

void numberTwins(std::vector<PlanSummary::Rank>& ranks) {
    QStringList names;
    for (const PlanSummary::Rank& rank : ranks) names << rank.name;
    QHash<QString, int> seen;
    for (PlanSummary::Rank& rank : ranks) {
        if (names.count(rank.name) > 1) rank.name += QString(" #%1").arg(++seen[rank.name]);
    }
}

}  // namespace

const std::vector<std::string>& plannedKeys() {
    static const std::vector<std::string> keys{"parallel.stage", "parallel.checkpointing", "parallel.offload",
                                               "parallel.sequence", "parallel.micro_batch"};
    return keys;
}

PlanSummary readPlan(const Json& plan) {
    PlanSummary summary{.chosen = readOption(plan),
                        .precision = QString::fromStdString(plan.value("precision", "")),
                        .hostBytes = plan.value("host_bytes", std::int64_t{0}),
                        .hostBudgetBytes = plan.value("host_budget_bytes", std::int64_t{0}),
                        .diskBytes = plan.value("disk_bytes", std::int64_t{0}),
                        .previewSeconds = plan.value("preview_seconds", 0.0),
                        .steps = plan.value("steps", std::int64_t{0}),
                        .reasons = plan.value("reasons", std::vector<Message>()),
                        .settings = plan.value("job", Json::object())};
    const std::vector<std::int64_t> peaks = readPeaks(plan.value("peak_bytes", Json()));
    for (const Json& rank : plan.value("ranks", Json::array())) {
        const std::size_t index = summary.ranks.size();
        summary.ranks.emplace_back(readRank(rank)).peakBytes = index < peaks.size() ? peaks[index] : 0;
    }
    numberTwins(summary.ranks);
    for (const Json& option : plan.value("alternatives", Json::array())) {
        summary.alternatives.push_back(readOption(option));
    }
    for (const Json& advice : plan.value("advice", Json::array())) {
        summary.advice.push_back({advice.at("settings"), advice.at("reason").get<Message>()});
    }
    const Json phases = plan.value("phases", Json::object());
    for (const auto& [phase, bytes] : phases.items()) summary.phases[phase] = highest(bytes);
    summary.settings.update(summary.chosen.settings);
    return summary;
}

std::vector<std::int64_t> readPeaks(const Json& peaks) {
    std::vector<std::int64_t> bytes;
    for (const Json& peak : peaks) bytes.push_back(peak.get<std::int64_t>());
    return bytes;
}

}  // namespace danlu
