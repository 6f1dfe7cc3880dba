#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "job/job_folder.h"
#include "protocol/events.h"
#include "remote/mirror/link_status.h"

namespace danlu {

/// How the link to a job on another machine stands.
struct RemoteNews {
    using Transfer = remote::Transfer;

    Transfer transfer = Transfer::None;
    std::int64_t doneBytes = 0;
    std::int64_t totalBytes = 0;
    /// While there is something to hear and nobody is connected: when that machine last answered, or else when the job
    /// was launched, in seconds since 1970.
    std::optional<double> silentSince;
    /// What keeps the link from going on: a login, the network, or this computer's disk. It tries again by itself.
    std::optional<Message> problem;
    /// As remote::isSettled. The newest checkpoint may still be on its way after the engine is Absent.
    bool isSettled = true;
    /// Whether any window has asked this run to pause. The request waits for a connection.
    bool isPausing = false;

    bool operator==(const RemoteNews&) const = default;
};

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
    /// Only a job on another machine has it. Its engine is Starting while the job is sent, and stays as it was last
    /// seen while nothing is heard. It is Absent only once the run's events, previews, LoRAs and result are here.
    std::optional<RemoteNews> remote;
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
