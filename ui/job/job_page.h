#pragma once

#include <QWidget>
#include <memory>

#include "app/jobs/remedy.h"
#include "app/workspace.h"
#include "ui/job/job_actions.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// One job, live or past: where it stands, the buttons that steer it, and tabs for all that it has made.
class JobPage : public QWidget {
public:
    JobPage(Workspace& workspace, Navigator& navigator, std::shared_ptr<JobMonitor> job);
    /// Its children read the job, so they go first.
    ~JobPage() override;
    JobPage(const JobPage&) = delete;
    JobPage& operator=(const JobPage&) = delete;

private:
    QLayout* buildHeader();
    QWidget* buildTabs();
    QWidget* buildOverview();
    QWidget* buildPreviews();
    [[nodiscard]] const fs::path& root() const { return m_job->folder().root(); }
    [[nodiscard]] JobStatus status() const;

    void refresh();
    void showButtons(bool lostCheckpoints);
    void showOutcome(bool lostCheckpoints);
    void showWarnings();

    Workspace& m_workspace;
    Navigator& m_navigator;
    std::shared_ptr<JobMonitor> m_job;
    /// What the tabs were built for.
    Medium m_medium = m_job->medium();
    bool m_mayPredictTokens = m_job->mayPredictTokens();
    const ListedMachine* m_machine = m_job->machine();
    JobStatus m_shownStatus = m_job->status();
    QLabel* m_title = elidedLabel({}, TextRole::Title);
    Badge* m_status = new Badge;
    QLabel* m_description = elidedLabel({}, TextRole::Muted);
    QPushButton* m_preview = nullptr;
    QPushButton* m_save = nullptr;
    QPushButton* m_stop = nullptr;
    QPushButton* m_resume = nullptr;
    QPushButton* m_withdraw = nullptr;
    QPushButton* m_more = nullptr;
    QPushButton* m_change = nullptr;
    QPushButton* m_sendResult = nullptr;
    QPushButton* m_showExport = nullptr;
    QPushButton* m_followUp = nullptr;
    QPushButton* m_showLog = nullptr;
    QPushButton* m_allWarnings = nullptr;
    QPushButton* m_mendFailure = nullptr;
    QPushButton* m_mendWarning = nullptr;
    std::optional<Message> m_launchFailure;
    std::optional<Remedy> m_failureRemedy;
    std::optional<Remedy> m_warningRemedy;
    Banner* m_outcome = new Banner("job-outcome");
    Banner* m_warning = new Banner("job-warning");
    Banner* m_failure = new Banner("job-failure");
    JobActions m_actions{m_workspace, m_navigator, *m_job, *m_failure};
    QWidget* m_progressCard = nullptr;
};

}  // namespace danlu
