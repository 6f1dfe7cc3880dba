#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <memory>
#include <set>

#include "app/host/engine_host.h"
#include "app/jobs/job_progress.h"
#include "app/jobs/job_status.h"
#include "app/jobs/placement.h"
#include "app/setting_value.h"

namespace danlu {

class ListedMachine;
class Machines;

/// Follows one job, whoever started its engine, and steers that engine.
class JobMonitor : public QObject {
    Q_OBJECT

public:
    /// `home` is this computer. A job of a machine that `machines` lacks is read from what has been fetched.
    JobMonitor(EngineHost& home, const fs::path& folder, const Machines* machines = nullptr);

    [[nodiscard]] EngineHost& host() const;
    [[nodiscard]] EngineHost& homeHost() const { return m_home; }
    /// Null for a job of this computer, and for one whose machine has been removed.
    [[nodiscard]] ListedMachine* machine() const { return m_machine; }
    /// These two are empty only for a job of this computer.
    [[nodiscard]] const QString& machineId() const { return m_machineId; }
    [[nodiscard]] QString machineName() const;
    [[nodiscard]] bool hasLostItsMachine() const { return m_machine == nullptr && !m_machineId.isEmpty(); }
    [[nodiscard]] const std::optional<RemoteNews>& remote() const { return m_remote; }
    /// False while its machine may have something that is not here.
    [[nodiscard]] bool isSettled() const { return !m_remote || m_remote->isSettled; }
    [[nodiscard]] Placement placement() const { return {devices(), m_machineId}; }
    /// Where a trial or an export runs: with the job, or else here if its machine is gone or out of reach.
    [[nodiscard]] Placement sidePlacement() const;
    [[nodiscard]] EngineHost& sideHost() const { return sidePlacement().machine.isEmpty() ? m_home : host(); }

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
    void poll();
    /// Takes a new link if the job has moved, or its machine has come or gone. Returns whether it has.
    bool followMachine();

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

    EngineHost& m_home;
    const Machines* m_machines;
    JobFolder m_folder;
    ListedMachine* m_machine = nullptr;
    QString m_machineId;
    /// As the job's record has them.
    QString m_recordedName;
    std::string m_folderThere;
    std::optional<RemoteNews> m_remote;
    /// A new link tells all events again, and those that have been applied are passed over.
    std::int64_t m_eventsApplied = 0;
    std::int64_t m_eventsTold = 0;
    /// Counts the links, so that one which is on its way out is no longer heard.
    int m_linkNumber = 0;
    Json m_settings = Json::object();
    JobProgress m_progress;
    JobStatus m_status = JobStatus::NotStarted;
    std::set<Command::Kind> m_waiting;
    bool m_stopRequested = false;
    QElapsedTimer m_sinceSignal;
    std::unique_ptr<JobLink> m_link;
    /// It may be the caller of the function that replaced it, so it goes a moment later.
    std::unique_ptr<JobLink> m_formerLink;
};

}  // namespace danlu
