#pragma once

#include "job/data_source.h"
#include "protocol/portable_job.h"

namespace danlu {

/// The files of one source of a job, in a copy that reads exactly as the source does.
struct CarriedDataset {
    std::vector<PortableFile> files;
    /// The source's two paths in the copy. The second is empty if it names no folder of masks.
    fs::path path;
    fs::path maskFolder;
    /// Files that stay behind because the user excluded them.
    int excludedFiles = 0;

    /// Its names begin with `place`. Only what the listing uses is carried: no other trainer's caches, and no private
    /// files that lie about. Throws InputError.
    static CarriedDataset of(const DataSource& source, const fs::path& place);
};

}  // namespace danlu
