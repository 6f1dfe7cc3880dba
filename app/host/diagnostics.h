#pragma once

#include "app/jobs/job_monitor.h"

namespace danlu {

/// What a bug report needs: versions, hardware, settings and the latest events. Text passes only under keys that are
/// known to hold none of the user's, so it has no captions, prompts, paths or access tokens.
Json diagnosticsOf(const JobMonitor& job);

}  // namespace danlu
