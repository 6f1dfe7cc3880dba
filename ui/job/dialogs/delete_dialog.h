#pragma once

#include <QDialog>

#include "app/workspace.h"

namespace danlu {

/// Asks, and then deletes the job with the files that Danlu wrote for it, here and on its machine. It is accepted once
/// the job is off the list, and deletes itself when it closes.
QDialog* deleteDialog(QWidget* parent, Workspace& workspace, const fs::path& folder);

}  // namespace danlu
