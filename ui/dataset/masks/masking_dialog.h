#pragma once

#include <QDialog>

#include "app/workspace.h"

namespace danlu {

/// Asks for a background-removal model, and has it mask the items that have no mask.
QDialog* maskingDialog(Workspace& workspace, DatasetModel& dataset, QWidget* parent);

}  // namespace danlu
