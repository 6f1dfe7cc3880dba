#pragma once

#include <QWidget>

#include "app/history/job_history.h"

namespace danlu {

/// The job's name and notes, which are saved as they are typed, and all its settings.
QWidget* detailsTab(JobHistory& history, const JobMonitor& job);

}  // namespace danlu
