#pragma once

#include <chrono>

#include "base/error.h"
#include "job/job_folder.h"
#include "prepare/samples.h"
#include "protocol/event_log.h"
#include "tasks/side_file.h"

namespace danlu {

/// The running engine's end of a job folder: events go out, commands come in. Safe to use from any thread.
class JobChannel {
public:
    /// `stopSignal` is polled, like the commands folder. Of several processes, only the one that `leads` is connected.
    JobChannel(const fs::path& folder, EventLog::Listener listener, std::function<bool()> stopSignal,
               bool leads = true);

    [[nodiscard]] const JobFolder& folder() const { return m_folder; }

    /// A path in the job's folder, as events give it.
    [[nodiscard]] fs::path relative(const fs::path& path) const { return path.lexically_relative(m_folder.root()); }

    void send(JobEvent event) {
        if (m_log) m_log->write(std::move(event));
    }
    void warn(const Message& message) { send(Warned{message}); }
    /// Reports the error and ends the process, for when some thread can never return.
    [[noreturn]] void abortRun(const Message& error);

    /// Before a file is written in the job folder: sets aside what has its name, unless Danlu wrote that.
    void makeWayFor(const fs::path& file);
    /// After they were written: enters them in the ledger. Only the run's own thread may call these three.
    void record(const std::vector<fs::path>& files);
    /// Makes way for the file, writes it and records it. A process that does not lead writes nothing.
    void keep(const SideFile& file);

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
