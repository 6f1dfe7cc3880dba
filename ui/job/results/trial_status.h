#pragma once

#include <QProgressBar>

#include "app/workspace.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Says how far the engine is with the trials, or why it cannot make them.
class TrialStatus : public QWidget {
public:
    explicit TrialStatus(const Workspace& workspace);

    /// `wanted` are the jobs of which a trial is missing. Returns whether their devices are free for it.
    bool refresh(const std::vector<const JobMonitor*>& wanted);

private:
    const Workspace& m_workspace;
    Banner* m_notice = new Banner("trial-notice");
    QProgressBar* m_progress;
};

}  // namespace danlu
