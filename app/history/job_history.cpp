#include "app/history/job_history.h"

#include <QLocale>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/machines/machines.h"
#include "app/preferences/language.h"
#include "base/error.h"

namespace danlu {
namespace {

QString cellText(const JobRecord& record, int column) {
    switch (column) {
        case JobHistory::Name:
            return record.title();
        case JobHistory::Status:
            return statusName(record.shownStatus());
        case JobHistory::Progress:
            return record.totalSteps > 0 ? QString("%1 / %2").arg(record.step).arg(record.totalSteps) : QString();
        default:
            return QLocale().toString(record.created, Tr::tr("d MMM yyyy, HH:mm"));
    }
}

QString digestText(const JobDigest& digest, int column) {
    if (column == JobHistory::Duration)
        return digest.elapsed > 0 ? formatDuration(std::ceil(digest.elapsed)) : QString();
    return digest.learningRate ? formatRate(*digest.learningRate) : QString();
}

}  // namespace

JobHistory::JobHistory(EngineHost& host, const fs::path& database, Machines* machines)
    : m_host(host), m_machines(machines), m_store(database) {
    if (machines != nullptr) connect(machines, &Machines::listChanged, this, &JobHistory::followMachines);
    connect(&m_timer, &QTimer::timeout, this, &JobHistory::sync);
    connect(&m_digests, &JobDigests::read, this, [this](const fs::path& folder) {
        if (const std::optional<int> row = rowOf(folder)) announce(*row);
    });
    m_timer.start(std::chrono::seconds(1));
    sync();
}

std::shared_ptr<JobMonitor> JobHistory::open(const fs::path& folder) {
    if (rowOf(folder)) return follow(folder);
    if (!holdsJob(folder)) throw InputError("not_a_job_folder", {{"path", folder.string()}});
    const fs::path root = fs::canonical(folder);
    std::shared_ptr<JobMonitor> monitor = follow(root);
    if (rowOf(root)) return monitor;

    // Until it runs again, a moved job's file names its old place.
    const fs::path former = monitor->setting("output").path();
    if (!holdsJob(former)) forget(former);
    const double firstTime = monitor->progress().firstTime;
    const JobLabels labels = readLabels(JobFolder(root));
    insert({.folder = root,
            .created = firstTime > 0 ? QDateTime::fromMSecsSinceEpoch(std::llround(firstTime * 1000))
                                     : QDateTime::currentDateTime(),
            .name = labels.name,
            .notes = labels.notes});
    update(*monitor);
    return monitor;
}

void JobHistory::insert(const JobRecord& record) {
    const auto place =
        std::ranges::find_if(m_records, [&](const JobRecord& other) { return other.created <= record.created; });
    const auto row = static_cast<int>(place - m_records.begin());
    beginInsertRows({}, row, row);
    m_store.save(*m_records.insert(place, record));
    endInsertRows();
}

void JobHistory::findJobsIn(const fs::path& folder) {
    m_search.start([this, folder](const Background::Task& task) {
        for (const fs::path& found : jobFoldersIn(folder)) {
            task.post([this, found] {
                if (holdsJob(found)) open(found);
            });
        }
    });
}

void JobHistory::forget(const fs::path& folder) {
    const std::optional<int> row = rowOf(folder);
    if (!row) return;
    m_store.remove(folder);
    m_monitors.erase(folder);
    m_digests.forget(folder);
    beginRemoveRows({}, *row, *row);
    m_records.erase(m_records.begin() + *row);
    endRemoveRows();
}

void JobHistory::setLabels(const fs::path& folder, const QString& name, const QString& notes) {
    if (const std::optional<int> row = rowOf(folder)) {
        JobRecord& record = m_records.at(*row);
        record.name = name.simplified();
        record.notes = notes;
        m_store.saveLabels(record);
        announce(*row);
    }
    writeLabels(JobFolder(folder), {name.simplified(), notes});
}

void JobHistory::setTicket(const fs::path& folder, std::int64_t ticket) {
    const std::optional<int> row = rowOf(folder);
    if (!row) return;
    m_records.at(*row).ticket = ticket;
    m_store.saveTicket(m_records.at(*row));
    announce(*row);
}

void JobHistory::refresh() {
    for (const auto& [folder, monitor] : std::map(m_monitors)) monitor->poll();
    std::vector<fs::path> changed;
    for (const JobRecord& record : m_records) {
        const bool folderChanged = holdsJob(record.folder) == (record.status == JobStatus::Missing);
        const bool isAwaited = machine(record.machine) != nullptr && !remote::isSettled(JobFolder(record.folder));
        if (isActive(record.status) || folderChanged || isAwaited ||
            sizeOfFile(JobFolder(record.folder).events()) != record.eventBytes) {
            changed.push_back(record.folder);
        }
    }
    for (const fs::path& folder : changed) follow(folder);
}

void JobHistory::followMachines() {
    for (const auto& [folder, monitor] : std::map(m_monitors)) monitor->followMachine();
}

void JobHistory::sync() {
    if (m_store.leaveDeletedFile()) {
        for (const JobRecord& record : m_records) {
            m_store.save(record);
            if (record.ticket > 0) m_store.saveTicket(record);
        }
    }
    if (std::optional<std::vector<JobRecord>> records = m_store.news()) adopt(std::move(*records));
    followMachines();
    std::erase_if(m_monitors, [this](const auto& entry) {
        const JobStatus status = entry.second->status();
        return entry.second.use_count() == 1 && !isActive(status) && status != JobStatus::Loading &&
               entry.second->isSettled() && recordOf(entry.first).ticket == 0;
    });
    if (std::exchange(m_knownProblem, problem()) != problem()) Q_EMIT problemChanged();
}

void JobHistory::adopt(std::vector<JobRecord> records) {
    // A job may be of a machine that another window added a moment ago.
    if (m_machines != nullptr) m_machines->sync();
    // What this window sees in the folders is newer than what another one wrote.
    for (JobRecord& record : records) {
        if (!m_monitors.contains(record.folder) || !rowOf(record.folder)) continue;
        JobRecord seen = recordOf(record.folder);
        std::tie(seen.name, seen.notes, seen.ticket) = std::tie(record.name, record.notes, record.ticket);
        record = seen;
    }
    if (std::ranges::equal(records, m_records, {}, &JobRecord::folder, &JobRecord::folder)) {
        m_records = std::move(records);
        if (rowCount() > 0) Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
    } else {
        beginResetModel();
        m_records = std::move(records);
        endResetModel();
    }
    refresh();
}

void JobHistory::measureDisk() {
    std::vector<fs::path> folders;
    folders.reserve(m_records.size());
    for (const JobRecord& record : m_records) folders.push_back(record.folder);
    m_measuring.cancel();
    m_measuring.start([this, folders](const Background::Task& task) {
        std::map<fs::path, std::int64_t> sizes;
        for (const fs::path& folder : folders) {
            if (!task.cancelled()) sizes[folder] = bytesIn(folder);
        }
        task.post([this, sizes] {
            m_diskBytes = sizes;
            if (rowCount() > 0) Q_EMIT dataChanged(index(0, Disk), index(rowCount() - 1, Disk));
        });
    });
}

std::shared_ptr<JobMonitor> JobHistory::follow(const fs::path& folder) {
    std::shared_ptr<JobMonitor> monitor = m_monitors[folder];
    // A folder that was deleted may be back with another job in it.
    if (!monitor || (monitor->status() == JobStatus::Missing && holdsJob(folder))) {
        monitor = m_monitors[folder] = std::make_shared<JobMonitor>(m_host, folder, m_machines);
        connect(monitor.get(), &JobMonitor::changed, this, [this, source = monitor.get()] { update(*source); });
        update(*monitor);
    }
    return monitor;
}

void JobHistory::update(const JobMonitor& monitor) {
    const std::optional<int> row = rowOf(monitor.folder().root());
    if (!row || monitor.status() == JobStatus::Loading) return;
    JobRecord& record = m_records.at(*row);
    const JobRecord before = record;
    record.status = monitor.status();
    record.eventBytes = sizeOfFile(monitor.folder().events());
    if (record.status != JobStatus::Missing) {
        record.model = monitor.setting("model.path").path();
        record.step = monitor.progress().step;
        record.totalSteps = monitor.progress().totalSteps;
        record.machine = monitor.machineId();
        record.machineName = monitor.machineName();
        record.isSettled = monitor.isSettled();
    }
    // A running job is read again from its folder anyway, so its steps need not reach the database.
    const bool isSame =
        before.status == record.status && before.eventBytes == record.eventBytes && before.model == record.model;
    const bool hasMoved = before.machine != record.machine || before.machineName != record.machineName;
    if (hasMoved || (!isSame && !(isActive(before.status) && isActive(record.status)))) m_store.save(record);
    announce(*row);
    if (isActive(before.status) && !isActive(monitor.status())) Q_EMIT ended(monitor);
}

void JobHistory::announce(int row) {
    Q_EMIT dataChanged(index(row, 0), index(row, ColumnCount - 1));
}

std::optional<int> JobHistory::rowOf(const fs::path& folder) const {
    const auto found = std::ranges::find_if(
        m_records, [&](const JobRecord& record) { return record.folder.native() == folder.native(); });
    if (found == m_records.end()) return std::nullopt;
    return static_cast<int>(found - m_records.begin());
}

ListedMachine* JobHistory::machine(const QString& id) const {
    return m_machines != nullptr ? m_machines->find(id) : nullptr;
}

QString JobHistory::machineNameOf(const JobRecord& record) const {
    const ListedMachine* listed = machine(record.machine);
    return listed != nullptr ? listed->name() : record.machineName;
}

JobRecord JobHistory::recordOf(const fs::path& folder) const {
    const std::optional<int> row = rowOf(folder);
    return row ? m_records.at(*row) : JobRecord{.folder = folder};
}

int JobHistory::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_records.size());
}

int JobHistory::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant JobHistory::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const JobRecord& record = m_records.at(index.row());
    switch (role) {
        case Qt::DisplayRole:
            if (index.column() == Rate || index.column() == Duration)
                return digestText(m_digests.of(record), index.column());
            if (index.column() != Disk) return cellText(record, index.column());
            return m_diskBytes.contains(record.folder) ? formatSize(m_diskBytes.at(record.folder)) : QString();
        case StatusRole:
            return static_cast<int>(record.shownStatus());
        case FractionRole:
            return static_cast<double>(record.step) / std::max(record.totalSteps, 1);
        case FolderRole:
            return toQString(record.folder);
        case SourcesRole: {
            QStringList sources{formatSource(record.model), formatSource(m_digests.of(record).dataset)};
            sources.removeAll(QString());
            sources.removeDuplicates();
            if (!record.machine.isEmpty()) sources << Tr::tr("on %1").arg(machineNameOf(record));
            return sources.join(" · ");
        }
        case ThumbnailRole:
            return m_digests.of(record).thumbnail;
        case MediumRole:
            return static_cast<int>(m_digests.of(record).medium);
        case SearchRole:
            return QStringList{record.title(), record.notes, cellText(record, Status), formatSource(record.model),
                               machineNameOf(record)}
                .join('\n');
        default:
            return {};
    }
}

QVariant JobHistory::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return QStringList{Tr::tr("Name"), Tr::tr("Status"), Tr::tr("Steps"),  Tr::tr("Learning rate"),
                       Tr::tr("Time"), Tr::tr("Disk"),   Tr::tr("Created")}
        .value(section);
}

}  // namespace danlu
