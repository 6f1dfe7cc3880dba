#pragma once

#include <QWidget>

#include "base/message.h"

namespace danlu {

/// The manual that ships with Danlu, which needs no network.
QWidget* helpPage(Language language);

}  // namespace danlu
