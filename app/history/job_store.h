#pragma once

#include <QDateTime>
#include <QVariantList>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "app/jobs/job_status.h"
#include "base/files.h"

namespace danlu {

/// What the history shows of a job without reading its folder.
struct JobRecord {
    fs::path folder;
    fs::path model;
    QDateTime created;
    JobStatus status = JobStatus::NotStarted;
    int step = 0;
    int totalSteps = 0;
    /// The size of events.jsonl when the rest was noted. If it differs now, the record is out of date.
    std::int64_t eventBytes = 0;
    QString name;  ///< Empty until the user renames the job.
    QString notes;
    /// The queue is in the order of these; 0 is not in it.
    std::int64_t ticket = 0;
    /// The id of the machine where it trains, and that machine's last known name. Both are empty for this computer.
    QString machine;
    QString machineName;
    /// As JobMonitor::isSettled. It is not stored.
    bool isSettled = true;

    [[nodiscard]] QString title() const;
    /// Whether it runs, waits, or is still being fetched.
    [[nodiscard]] bool isUnderWay() const { return isActive(status) || ticket > 0 || !isSettled; }
    [[nodiscard]] JobStatus shownStatus() const { return ticket > 0 && !isActive(status) ? JobStatus::Queued : status; }
};

/// The SQLite index of job folders, which several windows may share. The folders are the truth, so no failure here
/// stops anything: a damaged file is set aside, one that cannot be used is left untouched, changes wait while it is
/// locked, and problem() says so.
class JobStore {
public:
    explicit JobStore(fs::path file);
    ~JobStore();
    JobStore(const JobStore&) = delete;
    JobStore& operator=(const JobStore&) = delete;

    /// Every record, newest first, if another program has changed them since the last call, or there was none. It first
    /// writes the changes that wait, and gives nothing unless that succeeds.
    std::optional<std::vector<JobRecord>> news();
    /// True if the open file has been deleted or replaced. The next change then goes to the one that has its name.
    bool leaveDeletedFile();
    /// Of a known job, these three each change only their own fields, so that two windows do not undo each other.
    void save(const JobRecord& record);
    void saveLabels(const JobRecord& record);
    void saveTicket(const JobRecord& record);
    void remove(const fs::path& folder);

    [[nodiscard]] const std::optional<Message>& problem() const { return m_problem; }
    /// Whether this store made the file.
    [[nodiscard]] bool isNew() const { return m_isNew; }

private:
    struct Change {
        QString statement;
        QVariantList values;
    };

    void open();
    void createSchema();
    void write(Change change);
    /// Opens the file if need be, and writes the changes that wait.
    bool flush();

    fs::path m_file;
    QString m_connection;
    bool m_isOpen = false;
    bool m_isNew = false;
    std::uint64_t m_inode = 0;
    std::optional<qint64> m_dataVersion;
    std::deque<Change> m_waiting;
    std::optional<Message> m_problem;
};

}  // namespace danlu
