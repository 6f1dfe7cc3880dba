#pragma once

#include <chrono>

#include "base/error.h"
#include "job/job_folder.h"
#include "prepare/encoding_cache.h"
#include "protocol/event_log.h"

namespace danlu {

/// The running engine's end of a job folder: events go out, commands come in. Safe to use from any thread.
class JobChannel {
public:
    /// `stopSignal` is polled, like the commands folder. Of several processes, only the one that `leads` is connected.
    JobChannel(const fs::path& folder, EventLog::Listener listener, std::function<bool()> stopSignal,
               bool leads = true);

    [[nodiscard]] const JobFolder& folder() const { return m_folder; }

    void send(const std::string& event, Json fields) {
        if (m_log) m_log->write(event, std::move(fields));
    }
    void warn(const Message& message) { send("warning", message); }
    /// Reports the error and ends the process, for when some thread can never return.
    [[noreturn]] void abortRun(const Message& error);
    /// Sends an event that points to a file in the job folder.
    void announce(const std::string& event, int step, const fs::path& path, Json fields = Json::object());

    /// Before a file is written in the job folder: sets aside what has its name, unless Danlu wrote that.
    void makeWayFor(const fs::path& file);
    /// After they were written: enters them in the ledger. Only the run's own thread may call these two.
    void record(const std::vector<fs::path>& files);

    /// Sends `progress`, though not more often than anyone could read.
    void report(const std::string& phase, std::int64_t done, std::int64_t total);
    /// For work that can be abandoned: reports, and throws Stopped when the user asks.
    Progress progressOf(const std::string& phase);

    bool stopRequested();
    /// Commands other than stop.
    std::vector<Command> takeCommands();

private:
    void poll();

    JobFolder m_folder;
    std::optional<JobLock> m_lock;
    std::optional<EventLog> m_log;
    std::function<bool()> m_stopSignal;

    std::mutex m_mutex;
    bool m_stop = false;
    std::vector<Command> m_commands;
    std::string m_phase;
    std::chrono::steady_clock::time_point m_lastReport;
};

}  // namespace danlu
