#pragma once

#include <QObject>

namespace danlu {

/// While `owner` lives, Qt's own file dialog gives sizes, types and dates in the window's language. By itself it takes
/// the system's locale for them, and has no Chinese for the types.
void translateFileDialogs(QObject* owner);

}  // namespace danlu
