#pragma once

#include "base/files.h"
#include "remote/wire/client.h"

namespace danlu::remote {

/// Brings the file or folder `name` of a job there to `target`, which has the same last part. Throws Interrupted, or
/// Error.
void fetchOutput(Client& client, const std::string& job, const fs::path& name, const fs::path& target,
                 const std::stop_token& stop);

}  // namespace danlu::remote
