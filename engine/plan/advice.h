#pragma once

#include "hardware/devices.h"

namespace danlu {

/// The devices without the one that holds the others back; empty if they are all much alike.
std::vector<RankDevice> withoutWeakest(std::vector<RankDevice> devices);

/// As a value of `parallel.devices`.
std::string selectorOf(const std::vector<RankDevice>& devices);

}  // namespace danlu
