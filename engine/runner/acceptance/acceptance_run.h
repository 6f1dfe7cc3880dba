#pragma once

#include "base/files.h"

// `selftest --full`. A fault in CUDA spoils its whole process and a hang in NCCL cannot be interrupted, so the checks
// run in a worker process, which is replaced whenever one of them throws, crashes or hangs.

namespace danlu::acceptance {

struct Request {
    /// As `parallel.devices`.
    std::string devices;
    bool isShort = false;
};

using ResultListener = std::function<void(const Json& result)>;

/// Runs every check, keeps the report in `file` up to date, and returns it. Ends early once `isStopped` says so after
/// a signal. Throws InputError for devices that cannot be used.
Json superviseChecks(const Request& request, const fs::path& file, const ResultListener& listen,
                     const std::function<bool()>& isStopped);

/// The worker: runs the checks from that one on, until one throws.
void runChecksFrom(std::size_t first, const Request& request, const ResultListener& print);

}  // namespace danlu::acceptance
