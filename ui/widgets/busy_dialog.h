#pragma once

#include <QWidget>
#include <functional>

namespace danlu {

/// Runs a copy of files on another thread, and throws what it throws. If it takes long, the window goes on drawing
/// behind a dialog.
void copyWithDialog(QWidget* window, const std::function<void()>& copy);

}  // namespace danlu
