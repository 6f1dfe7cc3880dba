#pragma once

#include <functional>
#include <stop_token>

#include "protocol/portable_job.h"
#include "remote/job_record.h"
#include "remote/mirror/hub_access.h"

namespace danlu::remote {

struct MirrorOrder {
    JobFolder folder;
    JobRecord record;
    HubAccess hub;
    /// Says which files the job reads, as a JobLister does.
    std::function<PortableJob(bool goesOnThere, const std::stop_token&)> list;
};

}  // namespace danlu::remote
