#include "app/jobs/plan_view.h"

#include <map>

namespace danlu {

PlanReport withDistinctDeviceNames(PlanReport plan) {
    std::map<std::string, int> counts;
    for (const RankMemory& rank : plan.ranks) ++counts[rank.name];
    for (int index = 0; RankMemory& rank : plan.ranks) {
        if (counts[rank.name] > 1) rank.name += " #" + std::to_string(rank.number.value_or(index));
        ++index;
    }
    return plan;
}

const std::vector<std::string>& plannedKeys() {
    // They are taken from the settings, to have them in the job file's order.
    static const std::vector<std::string> keys = [] {
        const Json chosen = PlanOption().settings();
        std::vector<std::string> found;
        for (const Setting& setting : allSettings()) {
            if (chosen.contains(setting.key)) found.push_back(setting.key);
        }
        return found;
    }();
    return keys;
}

SettingValue choiceOf(const PlanOption& option, const std::string& key) {
    return SettingValue::among(option.settings(), key);
}

}  // namespace danlu
