#pragma once

#include <QDialog>

#include "app/jobs/cleanup/reclaim.h"

namespace danlu {

/// Lists what a job keeps on disk, and deletes what the user ticks. Nothing is ticked at first. With `cacheIsInUse`,
/// the cache that all jobs share is not offered. Nor is a result that one of `otherJobs` builds on.
QDialog* reclaimDialog(QWidget* parent, const JobFolder& folder, bool cacheIsInUse,
                       const std::vector<fs::path>& otherJobs);

}  // namespace danlu
