#pragma once

#include <string>

#include "base/json.h"
#include "job/medium.h"

// How the window, which opens no model, tells what a job makes.

namespace danlu {

Medium mediumOfGoal(const std::string& goal);
/// The commonest goal of that medium.
std::string usualGoal(Medium medium);
/// The format, with its dot, in which the window asks the engine for a trial. It is one that the window can show.
const char* trialExtensionOf(Medium medium);
/// From a job's values by dotted key. The engine fills in some keys that only its medium has.
Medium mediumOfJob(const Json& values);

}  // namespace danlu
