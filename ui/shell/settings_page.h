#pragma once

#include <QWidget>
#include <functional>

#include "app/preferences/preferences.h"

namespace danlu {

/// The preferences, and which Danlu this is. `appearanceChanged` builds the window anew.
QWidget* settingsPage(Preferences& preferences, const std::function<void()>& appearanceChanged);

}  // namespace danlu
