#pragma once

#include <QPushButton>
#include <QWidget>

#include "app/workspace.h"
#include "hardware/machine.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// The ways to begin, this computer's hardware, and the recent jobs.
class StartPage : public QWidget {
public:
    StartPage(Workspace& workspace, Navigator& navigator);

private:
    QWidget* buildHardwareCard();
    void offerCheck(QPushButton& check, Banner& offer, const Machine& machine);

    EngineHost& m_host;
};

}  // namespace danlu
