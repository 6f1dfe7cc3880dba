#pragma once

#include <QWidget>

#include "app/history/job_history.h"

namespace danlu {

/// Several jobs' curves in one chart, over the settings in which they differ.
class Comparison : public QWidget {
public:
    Comparison(JobHistory& history, const std::vector<fs::path>& folders);

private:
    [[nodiscard]] QWidget* buildCurves();
    [[nodiscard]] QWidget* buildDifferences() const;

    std::vector<std::shared_ptr<JobMonitor>> m_jobs;
    QStringList m_names;
};

}  // namespace danlu
