#pragma once

#include <QWidget>
#include <functional>

namespace danlu {

/// Runs `work` on another thread, and throws what it throws. If it takes long, the window goes on drawing
/// behind a dialog that says `words`.
void runWithDialog(QWidget* window, const QString& words, const std::function<void()>& work);
/// The same for copying a checkpoint's files.
void copyWithDialog(QWidget* window, const std::function<void()>& copy);

}  // namespace danlu
