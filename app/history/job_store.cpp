#include "app/history/job_store.h"

#include <sys/stat.h>

#include <QSqlDatabase>
#include <QSqlError>
#include <QSqlQuery>
#include <QUuid>
#include <QVariant>
#include <array>

#include "app/format.h"
#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

/// SQLite's user_version holds it. Release 0.1 wrote version 2, and no release wrote version 1.
constexpr int kSchemaVersion = 3;
constexpr int kFirstSchemaVersion = 2;
constexpr const char* kFirstSchema =
    "CREATE TABLE jobs (folder TEXT PRIMARY KEY, model TEXT NOT NULL, created INTEGER NOT NULL,"
    " status INTEGER NOT NULL, step INTEGER NOT NULL, total_steps INTEGER NOT NULL, event_bytes INTEGER NOT NULL,"
    " name TEXT, notes TEXT, ticket INTEGER NOT NULL DEFAULT 0)";
/// These make version 3 of version 2, whose jobs all trained on this computer.
constexpr std::array kMachineColumns{"ALTER TABLE jobs ADD COLUMN machine TEXT",
                                     "ALTER TABLE jobs ADD COLUMN machine_name TEXT"};

class Damaged : public Error {
public:
    using Error::Error;
};

[[noreturn]] void fail(const QSqlDatabase& database, const QSqlError& error) {
    const Json arguments{{"path", database.databaseName().toStdString()},
                         {"detail", error.databaseText().toStdString()}};
    constexpr int kCorrupt = 11;
    constexpr int kNotADatabase = 26;
    const int code = error.nativeErrorCode().toInt();
    if (code == kCorrupt || code == kNotADatabase) throw Damaged("history_unavailable", arguments);
    throw Error("history_unavailable", arguments);
}

QSqlQuery execute(const QString& connection, const QString& statement, const QVariantList& values = {}) {
    const QSqlDatabase database = QSqlDatabase::database(connection, false);
    QSqlQuery query(database);
    if (!query.prepare(statement)) fail(database, query.lastError());
    for (const QVariant& value : values) query.addBindValue(value);
    if (!query.exec()) fail(database, query.lastError());
    return query;
}

qint64 pragma(const QString& connection, const QString& name) {
    QSqlQuery query = execute(connection, "PRAGMA " + name);
    return query.next() ? query.value(0).toLongLong() : 0;
}

std::uint64_t inodeOf(const fs::path& file) {
    struct stat status{};
    return ::stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

JobRecord readRecord(const QSqlQuery& row) {
    return {toPath(row.value(0).toString()),
            toPath(row.value(1).toString()),
            QDateTime::fromMSecsSinceEpoch(row.value(2).toLongLong()),
            static_cast<JobStatus>(row.value(3).toInt()),
            row.value(4).toInt(),
            row.value(5).toInt(),
            row.value(6).toLongLong(),
            row.value(7).toString(),
            row.value(8).toString(),
            row.value(9).toLongLong(),
            row.value(10).toString(),
            row.value(11).toString()};
}

}  // namespace

QString JobRecord::title() const {
    return name.isEmpty() ? toQString(folder.filename()) : name;
}

JobStore::JobStore(fs::path file) : m_file(std::move(file)), m_connection(QUuid::createUuid().toString()) {
    QSqlDatabase database = QSqlDatabase::addDatabase("QSQLITE", m_connection);
    database.setDatabaseName(toQString(m_file));
    // The window must not freeze, and what cannot be written now is written later.
    database.setConnectOptions("QSQLITE_BUSY_TIMEOUT=20");
    flush();
}

JobStore::~JobStore() {
    if (m_isOpen && !m_waiting.empty()) {
        QSqlQuery("PRAGMA busy_timeout = 2000", QSqlDatabase::database(m_connection, false)).finish();
        flush();
    }
    QSqlDatabase::removeDatabase(m_connection);
}

void JobStore::open() {
    makePrivateFolder(m_file.parent_path());
    QSqlDatabase database = QSqlDatabase::database(m_connection, false);
    if (!database.open()) fail(database, database.lastError());
    execute(m_connection, "PRAGMA synchronous = NORMAL");
    if (pragma(m_connection, "user_version") != kSchemaVersion) createSchema();
    execute(m_connection, "SELECT count(*) FROM jobs NOT INDEXED");  // Reads every page, to find damage now.
    m_isOpen = true;
    m_inode = inodeOf(m_file);
}

bool JobStore::leaveDeletedFile() {
    if (!m_isOpen || inodeOf(m_file) == m_inode) return false;
    QSqlDatabase::database(m_connection, false).close();
    m_isOpen = false;
    m_dataVersion.reset();
    return true;
}

void JobStore::createSchema() {
    // The transaction is immediate, so that two windows cannot both create or migrate it.
    execute(m_connection, "BEGIN IMMEDIATE");
    const qint64 version = pragma(m_connection, "user_version");
    if (version == 0) {
        execute(m_connection, kFirstSchema);
    } else if (version > kSchemaVersion) {
        throw Error("format_too_new", {{"path", m_file.string()}, {"version", version}});
    } else if (version < kFirstSchemaVersion) {
        // No update would ever read it, and the job folders hold what is needed to list the jobs again.
        throw Damaged("history_unavailable",
                      {{"path", m_file.string()}, {"detail", "user_version = " + std::to_string(version)}});
    }
    if (version < kSchemaVersion) {
        for (const char* statement : kMachineColumns) execute(m_connection, statement);
        execute(m_connection, "PRAGMA user_version = " + QString::number(kSchemaVersion));
    }
    execute(m_connection, "COMMIT");
    m_isNew = version == 0;
}

bool JobStore::flush() {
    QSqlDatabase database = QSqlDatabase::database(m_connection, false);
    try {
        try {
            if (!m_isOpen) open();
        } catch (const Damaged&) {
            database.close();
            const fs::path aside = unusedName(m_file.string() + ".damaged");
            renameDurably(m_file, aside);
            m_problem = Message{"history_damaged", {{"path", aside.string()}}};
            open();
        }
        for (; !m_waiting.empty(); m_waiting.pop_front())
            execute(m_connection, m_waiting.front().statement, m_waiting.front().values);
    } catch (const Error& error) {
        if (!m_isOpen) database.close();
        m_problem = error.message();
        return false;
    }
    if (m_problem && m_problem->code != "history_damaged") m_problem.reset();
    return true;
}

std::optional<std::vector<JobRecord>> JobStore::news() {
    if (!flush()) return std::nullopt;
    try {
        const qint64 version = pragma(m_connection, "data_version");
        if (version == m_dataVersion) return std::nullopt;
        QSqlQuery query =
            execute(m_connection,
                    "SELECT folder, model, created, status, step, total_steps, event_bytes, name, notes, ticket,"
                    " machine, machine_name FROM jobs ORDER BY created DESC");
        std::vector<JobRecord> records;
        while (query.next()) records.push_back(readRecord(query));
        m_dataVersion = version;
        return records;
    } catch (const Error& error) {
        m_problem = error.message();
        return std::nullopt;
    }
}

void JobStore::save(const JobRecord& record) {
    write(
        {"INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (folder) DO UPDATE SET"
         " model = excluded.model, status = excluded.status, step = excluded.step,"
         " total_steps = excluded.total_steps, event_bytes = excluded.event_bytes,"
         " machine = excluded.machine, machine_name = excluded.machine_name",
         {toQString(record.folder), toQString(record.model), record.created.toMSecsSinceEpoch(),
          static_cast<int>(record.status), record.step, record.totalSteps, qint64{record.eventBytes}, record.name,
          record.notes, qint64{record.ticket}, record.machine, record.machineName}});
}

void JobStore::saveLabels(const JobRecord& record) {
    write({"UPDATE jobs SET name = ?, notes = ? WHERE folder = ?",
           {record.name, record.notes, toQString(record.folder)}});
}

void JobStore::saveTicket(const JobRecord& record) {
    write({"UPDATE jobs SET ticket = ? WHERE folder = ?", {qint64{record.ticket}, toQString(record.folder)}});
}

void JobStore::remove(const fs::path& folder) {
    write({"DELETE FROM jobs WHERE folder = ?", {toQString(folder)}});
}

void JobStore::write(Change change) {
    m_waiting.push_back(std::move(change));
    flush();
}

}  // namespace danlu
