#pragma once

#include "app/history/job_queue.h"
#include "app/machines/shutdowns.h"

namespace danlu {

/// Tells the desktop of jobs that this process could not start, and of machines that it could not shut down.
void announceFailures(const JobHistory& history, const JobQueue& queue, const Shutdowns& shutdowns);

/// `danlu --queue`: works through the queue, fetches from other machines, shuts them down on request, and tells the
/// desktop of each job's end, whether or not a window is open. Returns when nothing of that is left to do, or at once
/// if another keeper is at work.
int keepQueue();

}  // namespace danlu
