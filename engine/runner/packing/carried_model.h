#pragma once

#include "job/job_file.h"
#include "protocol/portable_job.h"

namespace danlu {

/// What a job's copy needs in order to open the same model.
struct CarriedModel {
    std::vector<PortableFile> files;
    std::vector<NeededDownload> downloads;
    /// The keys that get another value in the copy.
    Json values = Json::object();

    /// A released model goes by its name, and of any other the files that the job opens are carried, below `place`.
    /// The same holds for the Turbo twin and the helper LoRA. `edition` is for a release that is not here. Throws
    /// InputError.
    static CarriedModel of(const JobFile& job, const fs::path& place, const std::string& edition);
};

}  // namespace danlu
