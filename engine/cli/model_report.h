#pragma once

#include "cli/console.h"
#include "models/api/model_files.h"

namespace danlu::cli {

/// A network as `inspect` and `models` print it.
Json partReport(const Part& part);
void printPart(Console& console, const Json& report);

}  // namespace danlu::cli
