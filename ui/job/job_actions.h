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
    /// The positions of the job page's tabs.
    enum Tab : std::uint8_t { OverviewTab, SpeakTab, PreviewsTab, CheckpointsTab };

    /// `outcome` is a banner on the page, and shows what goes wrong.
    JobActions(Workspace& workspace, Navigator& navigator, JobMonitor& job, Banner& outcome)
        : m_workspace(workspace), m_navigator(navigator), m_job(job), m_outcome(outcome) {}

    void resume();
    void request(const Command& command);
    /// A LoRA also gets its previews, since there is no judging it without them.
    void saveNow();
    /// For a paused job, it generates one of the checkpoint that the pause saved.
    void previewNow();
    void trainMore();
    void changeSettings();
    void sendResult();
    void deleteJob();
    void changePrompts();
    void apply(const Remedy& remedy);
    /// Opens the wizard on the job that is usually run on this one's result.
    void followUp();
    void openLog() const;
    void saveDiagnostics();
    void listWarnings(const QString& title) const;

private:
    void freeSpace();
    [[nodiscard]] QWidget* window() const { return m_outcome.window(); }

    Workspace& m_workspace;
    Navigator& m_navigator;
    JobMonitor& m_job;
    Banner& m_outcome;
};

}  // namespace danlu
