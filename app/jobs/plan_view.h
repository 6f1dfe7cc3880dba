#pragma once

#include <string>
#include <vector>

#include "app/setting_value.h"
#include "protocol/plan_report.h"

namespace danlu {

/// The plan as the window shows it: devices that have the same name get numbers.
PlanReport withDistinctDeviceNames(PlanReport plan);

/// The keys that the planner chooses unless the job sets them.
const std::vector<std::string>& plannedKeys();
/// What the option chooses for one of those.
SettingValue choiceOf(const PlanOption& option, const std::string& key);

}  // namespace danlu
