#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "job/job_folder.h"
#include "protocol/events.h"

namespace danlu {

/// How a job stands on its host, and what has happened since the last news.
struct JobNews {
    /// An engine is Starting until it has written its first event.
    enum class Engine : std::uint8_t { Absent, Starting, Running };

    bool folderExists = true;
    Engine engine = Engine::Absent;
    /// Whether commands wait for the engine to pick them up.
    bool commandsWait = false;

    std::vector<TimedEvent> events;
    /// A long log comes in slices, and this says that more of it follows at once.
    bool isBehind = false;
    /// job.toml by dotted key, at first and whenever it may have changed. The object is empty if it cannot be read.
    std::optional<Json> settings;
    /// Why the last engine ended without beginning a run. It is told once.
    std::optional<Message> launchFailure;
};

/// The window's end of one job folder on a host.
///
/// What a call achieves arrives as news, which a host that is at hand delivers before the call returns. The calls
/// throw Error for a failure that is known at once.
class JobLink {
public:
    using Listener = std::function<void(const JobNews&)>;

    JobLink() = default;
    virtual ~JobLink() = default;
    JobLink(const JobLink&) = delete;
    JobLink& operator=(const JobLink&) = delete;

    /// Asks for news now. After the first call they also come by themselves.
    virtual void refresh() = 0;
    /// Starts or resumes training, so that it outlives the window.
    virtual void launch() = 0;
    virtual void send(const Command& command) = 0;
    /// Changes keys of job.toml for the next run.
    virtual void amend(const Json& values) = 0;
};

}  // namespace danlu
