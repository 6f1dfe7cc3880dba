#pragma once

#include "job/job_file.h"
#include "protocol/event_log.h"

namespace danlu {

/// Runs a job in its folder, on the devices that it names, together with any processes that a launcher has started.
/// With `traces`, it also writes a trace of its first steps.
/// A failure is thrown, and also written as an `error` event if the folder could be opened.
void trainJob(JobFile file, EventLog::Listener listener, std::function<bool()> stopSignal, bool traces);

}  // namespace danlu
