#pragma once

#include <QDialog>

#include "app/host/runtime_installer.h"

namespace danlu {

/// The first launch of an installed Danlu. It is accepted once the runtime is there.
class RuntimeDialog : public QDialog {
public:
    explicit RuntimeDialog(RuntimeInstaller& installer);
};

}  // namespace danlu
