#pragma once

#include <optional>

#include "job/job_folder.h"
#include "remote/wire/descriptor.h"

namespace danlu::remote {

/// The last time that a window, the queue or a server started a job's engine.
struct LaunchRecord {
    /// The engine inherits a lock on this record, which the kernel drops when the process ends. So everybody can
    /// tell from the first moment whether it lives, and no process id is kept that could come to mean another program.
    bool alive = false;
    /// The sizes of events.jsonl and of the log before it began.
    std::int64_t eventBytes = 0;
    std::int64_t logBytes = 0;
    double time = 0;

    static std::optional<LaunchRecord> of(const JobFolder& folder);
    /// Writes a new record, and returns its lock for the engine to inherit. Throws InputError.
    static Descriptor begin(const JobFolder& folder);

    /// Whether that engine has written an event.
    [[nodiscard]] bool hasSpoken(const JobFolder& folder) const;
    /// Finds out from the engine's log why it ended without beginning a run.
    [[nodiscard]] Message failure(const JobFolder& folder) const;
};

}  // namespace danlu::remote
