#pragma once

#include <QAbstractTableModel>
#include <QTimer>
#include <map>
#include <memory>

#include "app/background.h"
#include "app/history/job_digests.h"
#include "app/history/job_store.h"
#include "app/jobs/job_monitor.h"

namespace danlu {

/// Every job that the window knows, newest first. Those that may have changed are followed live.
class JobHistory : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : std::uint8_t { Name, Status, Progress, Rate, Duration, Disk, Created, ColumnCount };
    enum Role : std::uint16_t {
        StatusRole = Qt::UserRole,
        FractionRole,
        FolderRole,
        SearchRole,
        SourcesRole,
        ThumbnailRole,
        MediumRole
    };

    /// `host` is this computer.
    JobHistory(EngineHost& host, const fs::path& database, Machines* machines = nullptr);

    /// Lists the job if it is new here; one that was moved takes its old entry's place. Throws InputError if it is new
    /// and the folder holds no job.
    std::shared_ptr<JobMonitor> open(const fs::path& folder);
    /// Lists the jobs in a folder and those below it, in the background.
    void findJobsIn(const fs::path& folder);
    /// Takes the job off the list and leaves its files alone.
    void forget(const fs::path& folder);
    /// Also kept in the job's folder. Throws Error.
    void setLabels(const fs::path& folder, const QString& name, const QString& notes);
    void setTicket(const fs::path& folder, std::int64_t ticket);

    /// Catches up with jobs that ran, or vanished, while nobody followed them.
    void refresh();
    /// Takes in what other windows have changed. A timer calls this.
    void sync();
    /// Fills the Disk column, in the background.
    void measureDisk();

    [[nodiscard]] EngineHost& host() const { return m_host; }
    /// Null for this computer, and for a machine that has been removed.
    [[nodiscard]] ListedMachine* machine(const QString& id) const;
    /// Empty for a job of this computer.
    [[nodiscard]] QString machineNameOf(const JobRecord& record) const;
    [[nodiscard]] const std::vector<JobRecord>& records() const { return m_records; }
    [[nodiscard]] bool lists(const fs::path& folder) const { return rowOf(folder).has_value(); }
    /// Of a job that is not listed, only the folder.
    [[nodiscard]] JobRecord recordOf(const fs::path& folder) const;
    [[nodiscard]] const std::optional<Message>& problem() const { return m_store.problem(); }
    [[nodiscard]] bool isNew() const { return m_store.isNew(); }

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

Q_SIGNALS:
    /// A job that was seen running has come to rest.
    void ended(const danlu::JobMonitor& job);
    void problemChanged();

private:
    void insert(const JobRecord& record);
    void adopt(std::vector<JobRecord> records);
    std::shared_ptr<JobMonitor> follow(const fs::path& folder);
    void update(const JobMonitor& monitor);
    void followMachines();
    void announce(int row);
    [[nodiscard]] std::optional<int> rowOf(const fs::path& folder) const;

    EngineHost& m_host;
    Machines* m_machines;
    JobStore m_store;
    std::vector<JobRecord> m_records;
    std::map<fs::path, std::shared_ptr<JobMonitor>> m_monitors;
    std::map<fs::path, std::int64_t> m_diskBytes;
    mutable JobDigests m_digests;
    std::optional<Message> m_knownProblem;
    QTimer m_timer;
    Background m_search;
    Background m_measuring;
};

}  // namespace danlu
