#pragma once

namespace danlu::cli {

/// From now on, SIGINT and SIGTERM ask the command to stop. Another, more than a second later, ends the process.
void handleStopSignals();
bool wasStopSignalled();

}  // namespace danlu::cli
