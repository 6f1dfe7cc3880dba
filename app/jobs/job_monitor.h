#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <memory>
#include <set>

#include "app/host/engine_host.h"
#include "app/jobs/job_progress.h"
#include "app/jobs/job_status.h"
#include "app/setting_value.h"

namespace danlu {

/// Follows one job, whoever started its engine, and steers that engine.
class JobMonitor : public QObject {
    Q_OBJECT

public:
    JobMonitor(EngineHost& host, const fs::path& folder);

    [[nodiscard]] EngineHost& host() const { return m_host; }
    [[nodiscard]] const JobFolder& folder() const { return m_folder; }
    [[nodiscard]] JobStatus status() const { return m_status; }
    [[nodiscard]] const JobProgress& progress() const { return m_progress; }
    /// job.toml by dotted key; empty if the file cannot be read.
    [[nodiscard]] const Json& settings() const { return m_settings; }
    [[nodiscard]] SettingValue setting(const std::string& key) const { return SettingValue::among(m_settings, key); }
    [[nodiscard]] std::string devices() const { return m_settings.value("parallel.devices", "auto"); }
    /// As the engine gave it. Until the job has run, it is told from the settings.
    [[nodiscard]] Medium medium() const;
    /// As the engine gave it. Empty until the job has run, and for a model with only one network to train.
    [[nodiscard]] std::optional<TrainablePart> trainedPart() const;
    /// False for a network that is trained on something other than tokens, though its medium's models have tokens.
    [[nodiscard]] bool mayPredictTokens() const;

    /// Whether a request from this window still waits for the engine to pick it up.
    [[nodiscard]] bool awaits(Command::Kind command) const { return m_waiting.contains(command); }
    /// Whether all that it saved has been deleted. The engine would start again, and replace the result and the charts.
    [[nodiscard]] bool hasLostItsCheckpoints() const;

    /// Asks the host for news now, instead of waiting for them.
    void poll() { m_link->refresh(); }

    // These throw Error.
    /// Starts or resumes the job at once; JobQueue waits for its devices.
    void launch();
    void send(const Command& command);
    /// Changes keys of job.toml for the next run.
    void amend(const Json& values);
    void extendTo(int steps) {
        amend({{"train.steps", steps}, {"train.hours", nullptr}, {"train.finish_by", nullptr}});
    }
    /// Takes one prompt on each line. A running job makes their previews at once.
    void changePrompts(const QString& lines);

Q_SIGNALS:
    void changed();

private:
    void receive(const JobNews& news);
    [[nodiscard]] JobStatus statusAfter(const JobNews& news) const;

    EngineHost& m_host;
    JobFolder m_folder;
    Json m_settings = Json::object();
    JobProgress m_progress;
    JobStatus m_status = JobStatus::NotStarted;
    std::set<Command::Kind> m_waiting;
    bool m_stopRequested = false;
    QElapsedTimer m_sinceSignal;
    std::unique_ptr<JobLink> m_link;
};

}  // namespace danlu
