#pragma once

#include <QDialog>

#include "app/workspace.h"

namespace danlu {

/// Asks where a listed job should go on, and begins its move. It deletes itself when it closes.
QDialog* moveDialog(QWidget* parent, Workspace& workspace, const fs::path& folder);

}  // namespace danlu
