#pragma once

#include <QWidget>

#include "app/jobs/job_monitor.h"

// Cards that follow a job, which must outlive them.

namespace danlu {

QString formatMetric(double value);

/// Raw, smoothed and validation loss, with the best checkpoint marked.
QWidget* lossCard(const JobMonitor& job);
/// Whether the job trains a network that predicts tokens.
bool hasAccuracy(const JobMonitor& job);
QWidget* accuracyCard(const JobMonitor& job);
/// Each device's peak, against the prediction and what was free.
QWidget* memoryCard(const JobMonitor& job);
/// The latest peaks alone, which takes little room.
QWidget* memoryGauge(const JobMonitor& job);
/// Every chart, and the hardware as it is now.
QWidget* chartsTab(const JobMonitor& job);

/// Calls `refresh` now, and whenever the job changes while `owner` lives.
void followJob(const JobMonitor& job, QWidget* owner, const std::function<void()>& refresh);

}  // namespace danlu
