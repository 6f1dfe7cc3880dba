#pragma once

#include <functional>
#include <map>
#include <vector>

#include "job/job_folder.h"
#include "protocol/events.h"

namespace danlu::remote {

/// The most of the events, and of the log, that one look brings. No event may be longer.
inline constexpr std::int64_t kLookBytes = 512 << 10;

struct SavedCheckpoint {
    int step = 0;
    /// It changes if that step is saved anew.
    std::int64_t stamp = 0;
    bool hasState = false;
};

/// How a job stands there.
struct Look {
    enum class Engine : std::uint8_t { Absent, Starting, Running };

    bool exists = false;
    /// Its folder there.
    std::string root;
    Engine engine = Engine::Absent;
    /// The id of the last launch.
    std::string launch;
    /// Why that launch ended without an event.
    std::optional<Message> failure;
    std::optional<PhaseProgress> download;
    /// Whether the commands that came with the request need not be sent again.
    bool tookCommands = false;
    bool commandsWait = false;
    std::vector<SavedCheckpoint> checkpoints;
    /// A stamp for each of `sideFileNames` that is there.
    std::map<std::string, std::int64_t> sideFiles;
    /// The frame's payload is this many bytes of events.jsonl, and then bytes of the log.
    std::int64_t eventBytes = 0;
    /// The whole sizes of those two. A power cut, or a disk that was put back from a copy, makes them shorter.
    std::int64_t eventFileBytes = 0;
    std::int64_t logFileBytes = 0;
};

/// What a job's folder holds, beside its checkpoints, for a later run to go on from.
const std::vector<std::string>& sideFileNames();

/// Those that have a record, by step, with the newest first.
std::map<int, CheckpointFolder, std::greater<>> checkpointsIn(const JobFolder& folder);

void mapFields(Wire& wire, SavedCheckpoint& checkpoint);
void mapFields(Wire& wire, Look& look);

// JSON looks for these in a type's own namespace.
using danlu::from_json;
using danlu::to_json;

}  // namespace danlu::remote
