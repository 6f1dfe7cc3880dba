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
/// Infers it from a job's values by dotted key, some of which only one medium has. This is for a job that has not
/// started yet, or whose `started` event is from the first release, which did not name the medium.
Medium mediumOfJob(const Json& values);

}  // namespace danlu
