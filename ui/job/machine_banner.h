#pragma once

#include <QPushButton>

#include "app/workspace.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// What there is to say about a job's machine: a move, a silence, files on their way here, or a shutdown.
class MachineBanner : public Banner {
public:
    /// The job must outlive it.
    MachineBanner(Workspace& workspace, Navigator& navigator, const JobMonitor& job);

private:
    struct Notice {
        Tone tone = Tone::Info;
        QString text;
        std::vector<QPushButton*> buttons;
    };

    [[nodiscard]] Notice aboutMove() const;
    [[nodiscard]] Notice aboutLink() const;
    [[nodiscard]] Notice aboutShutdown() const;
    void refresh();

    Workspace& m_workspace;
    const JobMonitor& m_job;
    QPushButton* m_retry;
    QPushButton* m_showMachine;
    QPushButton* m_move;
    QPushButton* m_cancelMove;
    QPushButton* m_keepOn;
};

}  // namespace danlu
