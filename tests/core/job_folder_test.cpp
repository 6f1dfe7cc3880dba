#include "job/job_folder.h"

#include <QTest>

#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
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

    void theLayoutIsThatOfTheReleasedFolders() {
        const JobFolder voice(sourceFolder() / "tests/formats/jobs-1/voice");
        const CheckpointFolder second = voice.checkpoint(2);
        const CheckpointFolder peft = JobFolder(sourceFolder() / "tests/formats/jobs-1/text").checkpoint(1);
        for (const fs::path& file :
             {voice.voices(), voice.preview(2, 0, ".wav"), voice.previewReference(), second.record(), second.state(),
              second.adapter(), peft.peftAdapter(), peft.peftConfig()}) {
            QVERIFY2(fs::is_regular_file(file), file.c_str());
        }
        QCOMPARE(peft.adapters(), std::vector{peft.peftAdapter()});
        QCOMPARE(JobFolder::stepOfCheckpoint(second.root()), 2);
        for (const char* other : {"step-02", "step-2-copy", "step-", "step--1", "damaged-step-2", "step-99999999999"})
            QVERIFY2(!JobFolder::stepOfCheckpoint(other), other);
    }

    void adaptersAreKnownByTheRecordWhateverTheirExpertsAreCalled() {
        Scratch scratch;
        const std::vector own{scratch.write("adapter_audio.safetensors", "x"),
                              scratch.write("adapter_video.safetensors", "x")};
        scratch.write("adapters.safetensors", "x");
        const CheckpointFolder folder(scratch.path());
        QCOMPARE(folder.adapters(), own);
        scratch.write("adapter_resized.safetensors", "the user's");
        scratch.write("checkpoint.json",
                      R"({"files": {"adapter_audio.safetensors": "", "adapter_video.safetensors": ""}})");
        QCOMPARE(folder.adapters(), own);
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
