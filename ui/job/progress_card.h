#pragma once

#include "app/history/timetable.h"
#include "app/workspace.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// What a job is doing or waiting for, how far it is, and when it will end.
class ProgressCard : public QWidget {
public:
    /// The job must outlive the card.
    ProgressCard(Workspace& workspace, const JobMonitor& job);

private:
    void refresh();

    Workspace& m_workspace;
    const JobMonitor& m_job;
    Submission m_submission = readSubmission(m_job.folder());
    QLabel* m_phase = elidedLabel({}, TextRole::Strong);
    QLabel* m_times = label({});
    QLabel* m_pace = elidedLabel({}, TextRole::Caption);
    QLabel* m_group = label({}, TextRole::Caption);
    QProgressBar* m_bar = progressBar();
    QPushButton* m_download;
    /// The models that the job waits for.
    std::vector<std::string> m_downloads;
};

}  // namespace danlu
