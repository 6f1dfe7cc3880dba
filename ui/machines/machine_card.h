#pragma once

#include <QCheckBox>

#include "app/workspace.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/memory_bars.h"

namespace danlu {

/// One machine: how it stands, what it has, and all that can be done with it.
class MachineCard : public QWidget {
public:
    MachineCard(Workspace& workspace, ListedMachine& machine);

private:
    QLayout* buildHeader();
    void refresh();
    void showState();
    void showHardware();
    void showShutdown();
    void check();
    void remove();
    /// Those that run, wait, or are still being fetched.
    [[nodiscard]] int unfinishedJobs() const;

    Workspace& m_workspace;
    ListedMachine& m_machine;
    QLabel* m_name = elidedLabel({}, TextRole::Heading);
    Badge* m_state = new Badge;
    QLabel* m_about = elidedLabel({}, TextRole::Muted);
    QPushButton* m_connect = nullptr;
    QPushButton* m_setUp = nullptr;
    QPushButton* m_stopSetup = nullptr;
    QPushButton* m_check = nullptr;
    QLabel* m_setupStage = elidedLabel({});
    QLabel* m_setupLine = elidedLabel({}, TextRole::Caption);
    QProgressBar* m_setupBar = progressBar();
    QWidget* m_setup = nullptr;
    MemoryBars* m_memory = new MemoryBars(3);
    QLabel* m_rest = elidedLabel({}, TextRole::Muted);
    QCheckBox* m_shutsDown = new QCheckBox;
    Banner* m_problem = new Banner("machine-problem");
    Banner* m_advice = new Banner("machine-advice");
    Banner* m_shutdown = new Banner("machine-shutdown");
    Banner* m_failure = new Banner("machine-failure");
};

/// A bar for each card and for the RAM, with what is free of it.
QList<MemoryBars::Bar> freeMemoryBars(const Machine& machine);

}  // namespace danlu
