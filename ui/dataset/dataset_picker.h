#pragma once

#include <QWidget>
#include <functional>

#include "app/preferences/preferences.h"

class QMenu;

namespace danlu {

/// The ways to name a dataset. Its dialogs open where the last dataset lies.
struct DatasetPicker {
    void pickFolder(QWidget* window) const;
    void pickFile(QWidget* window) const;
    /// Adds an entry for each recent dataset that is still there.
    void listRecent(QMenu& menu) const;
    [[nodiscard]] QStringList recent() const;

    Preferences* preferences;
    std::function<void(const fs::path&)> choose;
};

}  // namespace danlu
