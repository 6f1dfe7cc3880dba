#pragma once

#include <QWidget>

#include "app/host/engine_host.h"

namespace danlu {

/// Each GPU's memory, load and temperature, and the RAM, read again every few seconds.
QWidget* hardwareCard(EngineHost& host);

}  // namespace danlu
