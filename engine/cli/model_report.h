#pragma once

#include "cli/console.h"
#include "models/api/model_files.h"
#include "protocol/model_report.h"

namespace danlu::cli {

/// A network as `inspect` and `models` print it.
ComponentReport partReport(const Part& part);
void printPart(Console& console, const ComponentReport& report);

}  // namespace danlu::cli
