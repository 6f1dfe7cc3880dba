#pragma once

#include "base/files.h"

namespace danlu::remote {

/// Answers one window until it goes away. `engine` is the danlu-cli that runs its commands and its jobs.
void serve(int input, int output, const fs::path& engine);

}  // namespace danlu::remote
