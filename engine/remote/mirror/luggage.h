#pragma once

#include <stop_token>

#include "protocol/portable_job.h"
#include "remote/mirror/journal.h"

namespace danlu::remote {

/// Asks this computer's engine which files the job reads. A job that `goesOnThere` from a checkpoint of that machine's
/// needs none here. Throws Interrupted, or Error.
PortableJob listJob(const fs::path& engine, const JobFolder& folder, bool goesOnThere, const std::stop_token& stop);

/// What resuming elsewhere needs of the job's folder, and all of its LoRAs, since the best may be exported there.
std::vector<PortableFile> progressOf(const JobFolder& folder);

/// Notes the settings that are sent, and this computer's path for each of their paths.
void noteSentSettings(MirrorState& state, const JobFolder& folder, const PortableJob& job);

}  // namespace danlu::remote
