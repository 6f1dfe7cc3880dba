#include "job/job_folder.h"

#include <QTest>

#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class JobFolderTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void oneEngineAtATime() {
        const Scratch scratch;
        const JobFolder folder(scratch / "runs/first");
        QVERIFY(!folder.isRunning());
        {
            const JobLock lock(folder);
            QVERIFY(folder.isRunning());
            QCOMPARE(refusal([&] { JobLock{folder}; }).code, "job_running");
            QVERIFY2(folder.isRunning(), "Looking and being refused must not drop the lock.");
        }
        QVERIFY(!folder.isRunning());
        QCOMPARE(refusal([&] { JobLock{folder}; }).code, "no error");
    }

    void aFileInTheFoldersPlaceIsRefused() {
        Scratch scratch;
        const JobFolder folder(scratch.write("runs", "") / "first");
        QCOMPARE(refusal([&] { JobLock{folder}; }).code, "folder_unwritable");
    }

    void commandsArriveOnceAndInOrder() {
        const Scratch scratch;
        const JobFolder folder(scratch.path());
        QVERIFY(folder.takeCommands().empty());
        const std::vector<std::string> prompts{"一只猫", "a \"dog\""};
        folder.send({Command::Kind::Prompts, prompts});
        folder.send({Command::Kind::Preview});
        folder.send({Command::Kind::Save});
        folder.send({Command::Kind::Stop});

        const std::vector<Command> commands = folder.takeCommands();
        QCOMPARE(commands.size(), 4U);
        QCOMPARE(commands[0].kind, Command::Kind::Prompts);
        QVERIFY(commands[0].prompts == prompts);
        QCOMPARE(commands[1].kind, Command::Kind::Preview);
        QCOMPARE(commands[2].kind, Command::Kind::Save);
        QCOMPARE(commands[3].kind, Command::Kind::Stop);
        QVERIFY(folder.takeCommands().empty());
    }

    void strayFilesAreNotCommands() {
        Scratch scratch;
        scratch.write("commands/1.json", "{");
        scratch.write("commands/2.json", R"({"command": "dance"})");
        scratch.write("commands/3.json", R"({"command": "prompts", "prompts": 3})");
        const fs::path unfinished = scratch.write("commands/.4.partial", R"({"command": "stop"})");
        QVERIFY(JobFolder(scratch.path()).takeCommands().empty());
        QVERIFY(fs::exists(unfinished));
    }
};

const Suite<JobFolderTests> kJobFolderSuite;

}  // namespace danlu::test

#include "job_folder_test.moc"
