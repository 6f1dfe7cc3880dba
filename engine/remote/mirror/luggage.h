#pragma once

#include <stop_token>

#include "protocol/portable_job.h"
#include "remote/mirror/journal.h"
#include "remote/wire/look.h"

namespace danlu::remote {

/// Asks this computer's engine which files a job reads.
struct JobLister {
    fs::path engine;
    JobFolder folder;
    /// The user's choice for a release that is not on this computer, or empty. A job that has begun keeps its own.
    std::string edition;

    /// A job that `goesOnThere` from a checkpoint of that machine's needs none here. Throws Interrupted, or Error.
    PortableJob operator()(bool goesOnThere, const std::stop_token& stop) const;
};

/// What resuming elsewhere needs of the job's folder, and all of its LoRAs, since the best may be exported there.
std::vector<PortableFile> progressOf(const JobFolder& folder);

/// Whether training could go on from a later step here than there.
bool isAheadOf(const JobFolder& folder, const Look& look);

/// Notes the settings that are sent, and this computer's path for each of their paths.
void noteSentSettings(MirrorState& state, const JobFolder& folder, const PortableJob& job);

}  // namespace danlu::remote
