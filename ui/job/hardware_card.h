#pragma once

#include <QWidget>

#include "app/jobs/job_monitor.h"

namespace danlu {

/// Each GPU's memory, load and temperature, and the RAM, of the job's machine, read again every few seconds. It never
/// makes a connection just for that.
QWidget* hardwareCard(const JobMonitor& job);

}  // namespace danlu
