#pragma once

#include <QPushButton>

#include "app/workspace.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Lets the user pick a job file or another trainer's setup, and has the draft read it. False if none was picked.
bool askForSetup(QWidget* window, JobDraft& draft);

/// Opens a menu that saves and loads presets and job files. `notice` tells how that went.
QPushButton* draftMenu(Workspace& workspace, Navigator& navigator, WizardStep step, Banner* notice);

}  // namespace danlu
