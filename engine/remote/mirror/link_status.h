#pragma once

#include <optional>

#include "job/job_folder.h"

// Of all the windows that show a job, one mirrors it. They meet in these two files and in the job's commands/.

namespace danlu::remote {

enum class Transfer : std::uint8_t {
    None,
    /// The job's files are listed, and those that have changed are read for their checksums.
    Checking,
    Sending,
    /// The other machine downloads a model from its hub.
    Downloading,
    Fetching,
};

struct TransferProgress {
    Transfer transfer = Transfer::None;
    std::int64_t doneBytes = 0;
    std::int64_t totalBytes = 0;
};

struct LinkStatus {
    /// The engine runs there, or has left something that must be here before its end may be told.
    bool isAlive = false;
    /// As LaunchRequest::eventBytes, of the last launch.
    std::int64_t startBytes = -1;
    bool commandsWait = false;
    /// By this computer's clock, in seconds since 1970.
    double heardAt = 0;
    TransferProgress progress;
    /// What went wrong on this computer.
    std::optional<Message> problem;

    static LinkStatus of(const JobFolder& folder);
    /// Throws Error.
    void save(const JobFolder& folder) const;
};

struct LaunchRequest {
    std::string id;
    /// The size of events.jsonl here when the launch was asked for.
    std::int64_t eventBytes = 0;
    double time = 0;

    static std::optional<LaunchRequest> of(const JobFolder& folder);
    /// Throws Error.
    static void make(const JobFolder& folder);
    static void withdraw(const JobFolder& folder);
    [[nodiscard]] bool stands(const JobFolder& folder) const;
};

}  // namespace danlu::remote
