#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>
#include <optional>
#include <set>

#include "app/host/launch.h"
#include "app/jobs/job_progress.h"
#include "app/jobs/job_status.h"
#include "app/media.h"
#include "protocol/event_log.h"

namespace danlu {

/// Follows one job folder, whoever started its engine, and steers that engine.
class JobMonitor : public QObject {
    Q_OBJECT

public:
    explicit JobMonitor(const fs::path& folder);

    [[nodiscard]] const JobFolder& folder() const { return m_folder; }
    [[nodiscard]] JobStatus status() const { return m_status; }
    [[nodiscard]] const JobProgress& progress() const { return m_progress; }
    /// job.toml by dotted key; empty if the file cannot be read.
    [[nodiscard]] const Json& settings() const { return m_settings; }
    [[nodiscard]] Json setting(const std::string& key) const { return m_settings.value(key, Json()); }
    [[nodiscard]] std::string devices() const { return m_settings.value("parallel.devices", "auto"); }
    [[nodiscard]] Medium medium() const { return mediumOfJob(m_settings); }

    /// Whether a request from this window still waits for the engine to pick it up.
    [[nodiscard]] bool awaits(Command::Kind command) const { return m_waiting.contains(command); }

    /// Whether all that it saved has been deleted. The engine would start again, and replace the result and the charts.
    [[nodiscard]] bool hasLostItsCheckpoints() const;
    /// Starts or resumes the job at once; JobQueue waits for its devices. Throws Error.
    void launch();
    /// Changes keys of job.toml for the next run. Throws Error.
    void amend(const Json& values);
    /// Throws Error.
    void send(const Command& command);
    /// Reads what is new, a long backlog in slices. A timer calls this; it polls because file watchers miss network
    /// drives and dropped locks.
    void poll();

Q_SIGNALS:
    void changed();

private:
    void readSettings();
    /// Returns whether there were any.
    bool readEvents();
    /// Finds out why an engine ended without beginning a run.
    void explain(const Launch& launch);
    [[nodiscard]] JobStatus statusAtRest() const;

    JobFolder m_folder;
    EventReader m_events;
    Json m_settings = Json::object();
    JobProgress m_progress;
    JobStatus m_status = JobStatus::NotStarted;
    /// The time of the launch whose failure has been read.
    double m_explained = 0;
    std::set<Command::Kind> m_waiting;
    bool m_stopRequested = false;
    QElapsedTimer m_sinceSignal;
    QTimer m_timer;
};

}  // namespace danlu
