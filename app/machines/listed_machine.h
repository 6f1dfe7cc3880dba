#pragma once

#include <QObject>

#include "app/host/engine_query.h"
#include "app/machines/machine_folder.h"
#include "app/remote/remote_host.h"
#include "app/remote/setup/machine_setup.h"
#include "protocol/model_report.h"

namespace danlu {

/// A machine of the user's list: its host, its set-up, and what was last seen of it.
class ListedMachine : public QObject {
    Q_OBJECT

public:
    struct Hardware {
        Machine machine;
        std::int64_t diskFreeBytes = 0;
        /// Models may be kept on another disk than jobs.
        std::int64_t modelDiskFreeBytes = 0;
    };

    /// Only an attended one asks questions, and sets the machine up by itself.
    ListedMachine(MachineFolder folder, MachineEntry entry, bool isAttended);

    [[nodiscard]] const MachineEntry& entry() const { return m_entry; }
    [[nodiscard]] const QString& id() const { return m_entry.remote.id; }
    [[nodiscard]] const QString& name() const { return m_entry.remote.name; }
    [[nodiscard]] const MachineFolder& folder() const { return m_folder; }
    [[nodiscard]] RemoteHost& host() { return m_host; }
    [[nodiscard]] RemoteHost::State state() const { return m_host.state(); }
    /// Whether the last attempt to reach its engine has failed.
    [[nodiscard]] bool isOutOfReach() const { return state() != RemoteHost::State::Connected && m_host.problem(); }
    /// Why the set-up failed, or else the connection.
    [[nodiscard]] std::optional<Message> problem() const { return m_setupFailure ? m_setupFailure : m_host.problem(); }

    /// As last seen by any window, so that a machine which is switched off can be planned for.
    [[nodiscard]] const std::optional<Hardware>& hardware() const { return m_hardware; }
    /// That machine's own view of a release. Null until it has answered.
    [[nodiscard]] const ReleaseInfo* findRelease(const std::string& name) const;
    /// Connects, and has the hardware and the models looked at again.
    void look();

    /// Installs this release's engine there, and then looks.
    void setUp();
    void stopSetup();
    /// Nothing unless it is being set up.
    [[nodiscard]] const std::optional<SetupProgress>& setupProgress() const { return m_setupProgress; }

    [[nodiscard]] const ShutdownOrder& shutdown() const { return m_shutdown; }
    [[nodiscard]] bool willShutDown() const { return m_shutdown.state == ShutdownOrder::State::Waiting; }
    /// Throws Error.
    void setShutdown(const ShutdownOrder& order);

    /// Takes in what is stored, which another process may have changed.
    void reload(const MachineEntry& entry);

Q_SIGNALS:
    void changed();
    /// The device report has changed enough to change a plan. It comes before `changed`.
    void hardwareChanged();

private:
    void followState();
    void storeReport();
    void readReport();
    void adoptReport(const Json& report);

    MachineFolder m_folder;
    MachineEntry m_entry;
    /// It comes before all that uses it.
    RemoteHost m_host;
    std::optional<Hardware> m_hardware;
    /// Of the stored report.
    Json m_outline;
    fs::file_time_type m_reportTime;
    std::vector<ReleaseInfo> m_releases;
    EngineQuery m_listing;
    std::unique_ptr<MachineSetup> m_setup;
    std::optional<SetupProgress> m_setupProgress;
    std::optional<Message> m_setupFailure;
    /// A set-up that failed or was stopped does not begin again by itself.
    bool m_maySetUp = true;
    ShutdownOrder m_shutdown;
};

}  // namespace danlu
