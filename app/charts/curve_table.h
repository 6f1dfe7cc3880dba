#pragma once

#include <QList>
#include <QString>

#include "app/charts/curve.h"

namespace danlu {

/// CSV with a row for each step that any of the curves has. A name never becomes a spreadsheet's formula.
std::string curvesAsCsv(const QList<std::pair<QString, const Curve*>>& curves);

}  // namespace danlu
