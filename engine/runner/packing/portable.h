#pragma once

#include "job/job_file.h"
#include "protocol/portable_job.h"

namespace danlu {

/// Lists a copy of the job that trains on in any folder of any machine. It changes nothing, and opens no clip. Unless
/// it `carriesModel`, a model that no hub has keeps the paths that it has here. Throws InputError.
PortableJob makePortable(JobFile job, bool carriesModel);

}  // namespace danlu
