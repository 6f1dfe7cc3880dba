#include "job/safekeeping.h"

#include <QTest>

#include "base/terminal_text.h"
#include "protocol/ledger.h"
#include "protocol/stored_job.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class SafekeepingTests : public QObject {
    Q_OBJECT

    static JobFolder storedJob(const Scratch& scratch) {
        makeFolder(scratch / "project/model");
        JobFile job(scratch.path());
        job.fill({{"output", "project/run"},
                  {"model.path", "project/model"},
                  {"data.path", "project/run/clips"},
                  {"data.sources", {{{"path", "project/run/more"}}}}});
        makeFolder(scratch / "project/run");
        JobFolder folder(scratch / "project/run");
        storeJob(folder, job);
        return folder;
    }

private Q_SLOTS:
    static void aCopiedOrMovedJobIsWhereItLies() {
        const Scratch scratch;
        fs::copy(storedJob(scratch).root(), scratch / "copy", fs::copy_options::recursive);
        const JobFile copy = JobFile::read(scratch / "copy/./job.toml");
        QCOMPARE(copy.at("output").get<std::string>(), (scratch / "copy").string());
        QCOMPARE(copy.at("data.path").get<std::string>(), (scratch / "copy/clips").string());
        QCOMPARE(copy.at("data.sources")[0]["path"].get<std::string>(), (scratch / "copy/more").string());
        QCOMPARE(copy.at("model.path").get<std::string>(), (scratch / "project/model").string());

        fs::rename(scratch / "project", scratch / "moved");
        QCOMPARE(JobFile::read(scratch / "moved/run/job.toml").at("model.path").get<std::string>(),
                 (scratch / "moved/model").string());
    }

    static void anOutputThatTheUserTypedIsHonoured() {
        const Scratch scratch;
        const JobFolder folder = storedJob(scratch);
        JobFile job = JobFile::read(folder.jobFile());
        job.set("output", (scratch / "second").string());
        writeFileAtomically(folder.jobFile(), job.toToml());
        QCOMPARE(JobFile::read(folder.jobFile()).at("output").get<std::string>(), (scratch / "second").string());
    }

    static void everyEditOfTheJobFileIsKept() {
        const Scratch scratch;
        const JobFolder folder = storedJob(scratch);
        JobFile job = JobFile::read(folder.jobFile());
        job.set("seed", 1);
        storeJob(folder, job);
        const std::vector<std::string> edits{"# try 3e-4\n" + job.toToml(), job.toToml() + "\n[train]\nsteps = 9\n"};
        for (const std::string& edit : edits) {
            writeFileAtomically(folder.jobFile(), edit);
            storeJob(folder, job);
        }
        QCOMPARE(readFile(folder.root() / "job.original.toml"), edits[0]);
        QCOMPARE(readFile(folder.root() / "job.original-2.toml"), edits[1]);
    }

    static void aPathThatTomlCannotHoldIsRefused() {
        JobFile job("/\xca\xfd\xbe\xdd");
        job.set("output", "out");
        QCOMPARE(refusal([&] { std::ignore = job.toToml(); }).code, "setting_not_utf8");
    }

    static void theLedgerKnowsFilesByTheirContentsAndStaysInItsFolder() {
        Scratch scratch;
        const JobFolder folder = storedJob(scratch);
        const fs::path file = scratch.write(folder.previews() / "a.txt", "ours");
        Ledger ledger(folder);
        ledger.add(file);
        ledger.addResult({scratch / "elsewhere", {1}});
        ledger.save();
        QVERIFY(Ledger(folder).holds(file));
        QVERIFY(Ledger::resultsOf(folder).empty());
        scratch.write(file, "mine");
        QVERIFY(!Ledger(folder).holds(file));
        scratch.write(folder.ledger(), R"({"version": 2})");
        QCOMPARE(refusal([&] { std::ignore = Ledger(folder); }).code, "format_too_new");
    }

    static void aPartialFolderReplacesNothingAndClearsOnlyAbandonedOnes() {
        Scratch scratch;
        scratch.write("target/a", "mine");
        scratch.write("target/.partial-mine/b", "mine too");
        const PartialFolder alive(scratch / "target");
        fs::copy(alive.path().parent_path(), scratch / "target/.partial-killed", fs::copy_options::recursive);
        PartialFolder partial(scratch / "target");
        scratch.write(partial.path() / "a", "ours");
        partial.commit();
        QCOMPARE(readFile(scratch / "target/a"), "ours");
        QCOMPARE(readFile(scratch / "target/a.kept"), "mine");
        QVERIFY(fs::exists(alive.path()) && fs::exists(scratch / "target/.partial-mine/b"));
        QVERIFY(!fs::exists(scratch / "target/.partial-killed"));
    }

    static void aPrivateFolderIsClosedEvenIfItWasThere() {
        const Scratch scratch;
        makeFolder(scratch / "cache");
        fs::permissions(scratch / "cache", fs::perms::all);
        makePrivateFolder(scratch / "cache");
        QCOMPARE(fs::status(scratch / "cache").permissions(), fs::perms::owner_all);
    }

    static void controlCharactersNeverReachTheTerminal() {
        QCOMPARE(forTerminal("a\x1b[2J\x7f\u009b2J\n"), "a [2J  2J ");
        QVERIFY(forTerminal("\x9b").find('\x9b') == std::string::npos);
        QCOMPARE(toPrintableLine("红"), R"("红")");
        QCOMPARE(toPrintableLine("\u009b\x1b"), R"("\u009b\u001b")");
    }
};

const Suite<SafekeepingTests> kSafekeepingSuite;

}  // namespace danlu::test

#include "safekeeping_test.moc"
