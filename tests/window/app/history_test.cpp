#include <QAbstractItemModelTester>
#include <QSqlQuery>
#include <QTest>

#include "app/format.h"
#include "helpers/fixtures.h"
#include "support/errors.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class HistoryTests : public QObject {
    Q_OBJECT

    LocalHost m_host;

    static QVariant query(const fs::path& file, const QString& statement) {
        QVariant first;
        {
            QSqlDatabase database = QSqlDatabase::addDatabase("QSQLITE", "test");
            database.setDatabaseName(toQString(file));
            database.open();
            if (QSqlQuery rows(statement, database); rows.next()) first = rows.value(0);
        }
        QSqlDatabase::removeDatabase("test");
        return first;
    }

private Q_SLOTS:
    void jobsComeBackNewestFirstWithTheirNamesIntact() {
        const Scratch scratch;
        const fs::path file = scratch / "new/history.sqlite";
        const fs::path awkward = "/jobs/Rob's \"猫\"; 100%";
        JobStore(file).save({"/jobs/old", "starter", QDateTime::fromSecsSinceEpoch(100)});
        JobStore(file).save({awkward, "/wan", QDateTime::fromSecsSinceEpoch(200), JobStatus::Stopped, 7, 9, 512});

        const std::vector<JobRecord> jobs = JobStore(file).news().value();
        QCOMPARE(jobs.size(), 2);
        QCOMPARE(jobs[0].folder, awkward);
        QCOMPARE(jobs[0].status, JobStatus::Stopped);
        QCOMPARE(jobs[0].step, 7);
        QCOMPARE(query(file, "PRAGMA user_version").toInt(), 3);
    }

    void theReleasedHistoryOpensWhole() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        fs::copy(sourceFolder() / "tests/formats/history-2.sqlite", file);
        fs::copy(sourceFolder() / "tests/formats/jobs-1", scratch.path(), fs::copy_options::recursive);
        query(file, "UPDATE jobs SET folder = replace(folder, '/tmp/formats', '" + toQString(scratch.path()) + "')");

        JobHistory history(m_host, file);
        QVERIFY(!history.problem() && !history.isNew());
        const std::vector<JobRecord> jobs = history.records();
        QCOMPARE(jobs.size(), 3);
        QCOMPARE(jobs[0].folder, scratch / "text");
        QCOMPARE(jobs[0].shownStatus(), JobStatus::Queued);
        QCOMPARE(jobs[1].title(), "小明的声音");
        QCOMPARE(jobs[1].notes, "Rob's \"first\" try\nsecond line");
        QCOMPARE(jobs[2].title(), "video");
        QCOMPARE(jobs[2].model, "/tmp/formats/models/video");
        QCOMPARE(jobs[2].created.toMSecsSinceEpoch(), 1798560045004);
        QCOMPARE(jobs[2].shownStatus(), JobStatus::Finished);
        const std::vector<JobRecord> line = JobQueue(history, scratch / "queue.lock").waiting();
        QVERIFY(line.size() == 1 && line[0].folder == scratch / "text");

        for (const JobRecord& record : jobs) {
            QVERIFY(record.status == JobStatus::Finished && record.step == 2 && record.totalSteps == 2);
            const std::shared_ptr<JobMonitor> job = history.open(record.folder);
            QCOMPARE(job->status(), JobStatus::Finished);
            QCOMPARE(record.folder.filename(), nameOf(job->medium()));
            QCOMPARE(job->progress().loss.points().size(), 2);
            QVERIFY(job->progress().plan.value().chosen.fits);
            QVERIFY(fs::exists(job->progress().previews.at(0).at(2).file.path));
            QCOMPARE(checkpointsOf(job->folder()).size(), 2);
        }
        QCOMPARE(query(file, "PRAGMA user_version").toInt(), 3);
    }

    void theReleasedRowsMigrateAsJobsOfThisComputer() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        fs::copy(sourceFolder() / "tests/formats/history-2.sqlite", file);
        const QString oldColumns =
            "SELECT group_concat(json_array(folder, model, created, status, step, total_steps, event_bytes, name, "
            "notes,"
            " ticket)) FROM jobs";
        const QString before = query(file, oldColumns).toString();
        QVERIFY(before.contains("小明的声音"));

        std::vector<JobRecord> jobs = JobStore(file).news().value();
        QCOMPARE(query(file, oldColumns).toString(), before);
        QVERIFY(jobs.size() == 3 && std::ranges::count(jobs, QString(), &JobRecord::machine) == 3);
        jobs[1].machine = "0a1b";
        jobs[1].machineName = "Rob's 机器";
        JobStore(file).save(jobs[1]);
        QCOMPARE(JobStore(file).news().value().at(1).machineName, "Rob's 机器");
        QCOMPARE(query(file, oldColumns).toString(), before);
    }

    void changesWaitWhileTheDatabaseIsLocked() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        JobHistory(m_host, file).open(WrittenJob(scratch / "old", 10).folder().root());
        {
            QSqlDatabase holder = QSqlDatabase::addDatabase("QSQLITE", "holder");
            holder.setDatabaseName(toQString(file));
            QVERIFY(holder.open() && QSqlQuery(holder).exec("BEGIN EXCLUSIVE"));
            JobHistory history(m_host, file);
            history.open(WrittenJob(scratch / "new", 10).folder().root());
            QCOMPARE(history.problem().value().code, "history_unavailable");
            QCOMPARE(history.rowCount(), 1);
            holder.close();
            history.sync();
            QVERIFY(!history.problem());
            QCOMPARE(history.rowCount(), 2);
        }
        QSqlDatabase::removeDatabase("holder");
        QCOMPARE(query(file, "SELECT count(*) FROM jobs").toInt(), 2);
    }

    void aLostHistoryIsRebuiltFromTheJobFolders() {
        Session session;
        const fs::path folder = session.workspace().preferences.jobsFolder() / "cat";
        WrittenJob(folder, 10).start(0);
        session.drop(folder);
        session.workspace().history.setLabels(folder, "猫", "Rob's notes");
        session.close();
        writeFileAtomically(historyFile(), std::string(5000, 'x'));
        session.reopen();
        QTRY_COMPARE_WITH_TIMEOUT(session.workspace().history.recordOf(folder).notes, "Rob's notes", kPatience);
        QCOMPARE(session.workspace().history.recordOf(folder).status, JobStatus::Interrupted);
    }

    void aHistoryThatIsDeletedWhileInUseIsWrittenAgainWithItsQueue() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        JobHistory keeper(m_host, file);
        keeper.open(WrittenJob(scratch / "old", 10).folder().root());
        keeper.setTicket(scratch / "old", 3);
        fs::remove(file);
        JobHistory window(m_host, file);
        window.open(WrittenJob(scratch / "new", 10).folder().root());
        keeper.sync();
        window.sync();
        QVERIFY(keeper.lists(scratch / "new") && !keeper.problem());
        QCOMPARE(window.recordOf(scratch / "old").ticket, 3);
    }

    void aMovedJobTakesItsOldEntrysPlace() {
        Scratch scratch;
        JobHistory history(m_host, scratch / "history.sqlite");
        history.open(scratch.write("job/job.toml", "output = '" + (scratch / "job").string() + "'").parent_path());
        history.setLabels(scratch / "job", "Cat", "");
        fs::copy(scratch / "job", scratch / "copy");
        history.open(scratch / "copy");
        fs::rename(scratch / "job", scratch / "moved");
        history.open(scratch / "moved");
        QCOMPARE(history.rowCount(), 2);
        QCOMPARE(history.recordOf(scratch / "moved").name, "Cat");
    }

    void aDamagedDatabaseIsSetAside() {
        Scratch scratch;
        const std::string rubbish(5000, 'x');
        JobStore store(scratch.write("history.sqlite", rubbish));
        QCOMPARE(store.problem().value().code, "history_damaged");
        QCOMPARE(readFile(scratch / "history.sqlite.damaged"), rubbish);
        store.save({"/jobs/a", "starter", QDateTime::currentDateTime()});
        QCOMPARE(store.news().value().size(), 1);
    }

    void anOlderDatabaseIsKeptAndTheListIsRebuilt() {
        Session session;
        const fs::path folder = session.workspace().preferences.jobsFolder() / "cat";
        WrittenJob(folder, 10).start(0);
        session.close();
        const fs::path file = historyFile();
        query(file, "PRAGMA user_version = 1");
        const std::string before = readFile(file);
        writeFileAtomically(file.string() + ".damaged", "earlier");

        session.reopen();
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().history.lists(folder), kPatience);
        QCOMPARE(session.workspace().history.problem().value().code, "history_damaged");
        QCOMPARE(readFile(file.string() + ".damaged"), "earlier");
        QVERIFY(readFile(file.string() + ".damaged-2") == before);
        QCOMPARE(query(file, "PRAGMA user_version").toInt(), 3);
    }

    void aNewerDatabaseIsLeftUntouched() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        query(file, "PRAGMA user_version = 99");
        const std::string before = readFile(file);
        const WrittenJob job(scratch / "job", 10);

        JobHistory history(m_host, file);
        history.open(job.folder().root());
        QCOMPARE(history.rowCount(), 1);
        QCOMPARE(history.problem().value().code, "format_too_new");
        QCOMPARE(readFile(file), before);
    }

    void catchesUpWithWhatHappenedWhileTheWindowWasClosed() {
        const Scratch scratch;
        const fs::path file = scratch / "history.sqlite";
        WrittenJob job(scratch / "job", 10);
        JobHistory(m_host, file).open(job.folder().root());
        QCOMPARE(JobHistory(m_host, file).records().at(0).status, JobStatus::NotStarted);

        job.start(0);
        job.step(1, 0.5);
        QCOMPARE(JobHistory(m_host, file).records().at(0).status, JobStatus::Running);
        job.die();
        QCOMPARE(JobHistory(m_host, file).records().at(0).status, JobStatus::Interrupted);
        fs::rename(scratch / "job", scratch / "moved");
        QCOMPARE(JobHistory(m_host, file).records().at(0).status, JobStatus::Missing);
        QCOMPARE(JobHistory(m_host, file).records().at(0).step, 1);
    }

    void listsAJobOnceAndForgetsItWithoutTouchingItsFiles() {
        const Scratch scratch;
        const WrittenJob job(scratch / "job", 10);
        JobHistory history(m_host, scratch / "history.sqlite");
        const QAbstractItemModelTester tester(&history);
        fs::create_directory_symlink(scratch / "job", scratch / "link");
        history.open(scratch / "link");
        history.open(scratch / "job/");
        QCOMPARE(history.rowCount(), 1);
        QCOMPARE(refusal([&] { history.open(scratch.path()); }).code, "not_a_job_folder");

        history.forget(history.records().at(0).folder);
        QCOMPARE(JobHistory(m_host, scratch / "history.sqlite").rowCount(), 0);
        QVERIFY(fs::exists(job.folder().jobFile()));
    }
};

const Suite<HistoryTests> kHistorySuite;

}  // namespace danlu::test

#include "history_test.moc"
