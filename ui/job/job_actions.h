#pragma once

#include <QWidget>

#include "app/jobs/remedy.h"
#include "app/workspace.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// What the job page's buttons do: they ask the user for what is missing, and hand the rest to the job.
class JobActions {
public:
    /// `outcome` is a banner on the page, and shows what goes wrong.
    JobActions(Workspace& workspace, Navigator& navigator, JobMonitor& job, Banner& outcome)
        : m_workspace(workspace), m_navigator(navigator), m_job(job), m_outcome(outcome) {}

    void resume();
    void request(const Command& command);
    void trainMore();
    void changePrompts();
    void apply(const Remedy& remedy);
    /// Opens the wizard on the job that is usually run on this one's result.
    void followUp();
    void openLog() const;
    void saveDiagnostics();
    void listWarnings(const QString& title) const;

private:
    /// The position of the job page's tab that compares checkpoints.
    static constexpr int kCheckpointsTab = 2;

    void freeSpace();
    [[nodiscard]] QWidget* window() const { return m_outcome.window(); }

    Workspace& m_workspace;
    Navigator& m_navigator;
    JobMonitor& m_job;
    Banner& m_outcome;
};

}  // namespace danlu
