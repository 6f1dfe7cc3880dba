#pragma once

#include "job/job_file.h"
#include "protocol/portable_job.h"

namespace danlu {

struct PackingOptions {
    /// Otherwise a model that no hub has keeps the paths that it has here.
    bool carriesModel = true;
    /// What to download of a release that is not on this machine; empty for the makers' files.
    std::string edition;
};

/// Lists a copy of the job that trains on in any folder of any machine. It changes nothing, and opens no clip. Throws
/// InputError.
PortableJob makePortable(JobFile job, const PackingOptions& options = {});

}  // namespace danlu
