#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "job/medium.h"

// How the window, which opens no model, tells what a job makes.

namespace danlu {

/// From "video", "voice" or "text"; empty for anything else.
std::optional<Medium> mediumNamed(const Json& name);
Medium mediumOfGoal(const std::string& goal);
/// The commonest goal of that medium.
std::string usualGoal(Medium medium);
/// From a job's values by dotted key. The engine fills in some keys that only its medium has.
Medium mediumOfJob(const Json& values);

}  // namespace danlu
