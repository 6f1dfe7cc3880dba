#pragma once

#include <QDialog>

#include "app/jobs/job_amendment.h"
#include "app/workspace.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Changes the settings of a job that is at rest, in the wizard's form. It offers those with which the job can go on.
class SettingsDialog : public QDialog {
public:
    SettingsDialog(QWidget* parent, Workspace& workspace, std::shared_ptr<JobMonitor> job);
    /// Its children read the draft, so they go first.
    ~SettingsDialog() override;
    SettingsDialog(const SettingsDialog&) = delete;
    SettingsDialog& operator=(const SettingsDialog&) = delete;

private:
    void save();

    std::shared_ptr<JobMonitor> m_job;
    JobDraft m_draft;
    JobAmendment m_amendment;
    Banner* m_failure = new Banner("settings-failure");
};

}  // namespace danlu
