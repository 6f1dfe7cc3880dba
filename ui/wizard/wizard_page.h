#pragma once

#include <QWidget>

#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

/// One step of the wizard, between the list of steps and the buttons that move through them.
class WizardPage : public QWidget {
public:
    WizardPage(Workspace& workspace, Navigator& navigator, WizardStep step);

private:
    QLayout* buildStepList();
    [[nodiscard]] QWidget* buildStep() const;
    [[nodiscard]] bool isReachable(int index) const;
    /// What keeps a job that fits from starting, or when it will start.
    [[nodiscard]] QString remark() const;
    [[nodiscard]] QString startTitle() const;
    /// Tells the draft how long the queue would keep it.
    void noteWait();
    void startJob();

    Workspace& m_workspace;
    Navigator& m_navigator;
    WizardStep m_step;
};

}  // namespace danlu
