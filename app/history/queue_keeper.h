#pragma once

#include "app/history/job_queue.h"

namespace danlu {

/// Tells the desktop of jobs that this queue could not start. No other process learns of them.
void announceLaunchFailures(const JobHistory& history, const JobQueue& queue);

/// `danlu --queue`: works through the queue and tells the desktop of each job's end, whether or not a window is open.
/// Returns when nothing runs or waits, or at once if another keeper is at work.
int keepQueue();

}  // namespace danlu
