#pragma once

#include "app/jobs/job_monitor.h"

namespace danlu {

/// What a bug report needs: versions, hardware, settings and the latest events. Text passes only under keys that are
/// known to hold none of the user's, so it has no captions, prompts, paths or access tokens, and no machine's name,
/// address or user.
std::string diagnosticsOf(const JobMonitor& job, const Machine& machine);

}  // namespace danlu
