#pragma once

#include "protocol/portable_job.h"
#include "remote/job_record.h"
#include "remote/mirror/hub_access.h"
#include "remote/wire/client.h"

namespace danlu::remote {

struct MirrorOrder {
    JobFolder folder;
    JobRecord record;
    HubAccess hub;
    /// Says which files the job reads, as a JobLister does.
    std::function<PortableJob(bool goesOnThere, const std::stop_token&)> list;
};

/// Sends the job when a launch has been asked for, passes on its commands, and brings here all that it saves. It holds
/// the folder's lock, and returns once the job is settled, the connection is lost or `stop` is requested, or at once if
/// another has the lock. A failure of this computer's is left in the LinkStatus. Calling it again goes on from there.
void mirrorJob(Client& client, const MirrorOrder& order, const std::stop_token& stop);

/// Brings the file or folder `name` of a job there to `target`, which has the same last part. Throws Interrupted, or
/// Error.
void fetchOutput(Client& client, const std::string& job, const fs::path& name, const fs::path& target,
                 const std::stop_token& stop);

}  // namespace danlu::remote
