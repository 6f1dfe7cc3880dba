#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "protocol/results.h"
#include "runner/exporting.h"
#include "runner/training/train_job.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// Job folders that release 0.1 wrote, which have no ledger. Here they lie elsewhere than their job.toml says.
class ReleasedJobsTests : public QObject {
    Q_OBJECT

    static JobFolder unpack(const Scratch& scratch, const std::string& medium) {
        fs::copy(sourceFolder() / "tests/formats/jobs-1", scratch.path(), fs::copy_options::recursive);
        makeFolder(scratch / "models");
        const char* model = medium == "video" ? "wan/model" : medium == "voice" ? "cosyvoice/v2" : "text_model";
        fs::copy(goldenFile(model), scratch / "models" / medium, fs::copy_options::recursive);
        return JobFolder(scratch / medium);
    }

    static void resume(const JobFolder& folder, const std::vector<std::string>& assignments,
                       const EventLog::Listener& listener = {}) {
        JobFile job = JobFile::read(folder.jobFile());
        for (const std::string& assignment : assignments) job.assign(assignment);
        trainJob(job, listener, {}, false);
    }

private Q_SLOTS:
    static void theyResumeToTheReleasedLossesAndLoseNothing_data() {
        QTest::addColumn<QString>("medium");
        for (const char* medium : {"video", "voice", "text"}) QTest::newRow(medium) << medium;
    }

    static void theyResumeToTheReleasedLossesAndLoseNothing() {
        QFETCH(const QString, medium);
        Scratch scratch;
        const std::string name = medium.toStdString();
        const JobFolder folder = unpack(scratch, name);
        const fs::path released = sourceFolder() / "tests/formats/jobs-1" / name;
        const fs::path notes = scratch.write(folder.exported() / "README.md", "mine");

        std::vector<double> losses;
        std::vector<std::string> warnings;
        resume(folder, {"train.steps=4", "train.keep_checkpoints=1"}, [&](const Json& event) {
            if (event["event"] == "step") losses.push_back(event["loss"]);
            if (event["event"] == "warning") warnings.push_back(event["code"]);
        });
        const std::vector<double> expected = Json::parse(readFile(scratch / (name + "-losses.json")));
        QCOMPARE(losses.size(), expected.size());
        for (std::size_t step = 0; step < losses.size(); ++step)
            VERIFY_AT_MOST(std::abs(losses[step] / expected[step] - 1), kParityTolerance);
        QCOMPARE(std::ranges::count(warnings, "file_set_aside"), 0);

        QCOMPARE(readFile(notes), "mine");
        for (const fs::path& file : visibleFilesIn(released / "export"))
            QVERIFY2(haveSameContents(released / "export" / file, folder.results() / "step-2" / file), file.c_str());
        for (const fs::path& file : visibleFilesIn(released / "checkpoints")) {
            const bool isKept = haveSameContents(released / "checkpoints" / file, folder.checkpoints() / file);
            QCOMPARE(isKept, file.filename() != "state.safetensors");
        }
        QCOMPARE(Ledger(folder).filesIn(folder.previews()).size(), visibleFilesIn(folder.previews()).size());
        QVERIFY(!fs::exists(folder.root() / "job.original.toml"));
        QCOMPARE(exportJob({folder.root(), {}, 1, scratch / "first"}), std::vector{1});
    }

    static void whatTheirOwnJobFileLeftOutStaysOverSeveralRuns() {
        const Scratch scratch;
        const JobFolder folder = unpack(scratch, "video");
        JobFile own = JobFile::read(folder.jobFile());
        for (const char* key : {"train.batch", "train.learning_rate", "train.warmup_steps"}) own.erase(key);
        std::vector<double> losses;
        const auto note = [&](const Json& event) {
            if (event["event"] == "step") losses.push_back(event["loss"]);
        };
        for (const int steps : {3, 4}) {
            own.set("train.steps", steps);
            trainJob(own, note, {}, false);
        }
        const std::vector<double> expected = Json::parse(readFile(scratch / "video-losses.json"));
        VERIFY_AT_MOST(std::abs(losses.at(1) / expected.at(1) - 1), kParityTolerance);
        QCOMPARE(JobFile::read(folder.jobFile()).at("train.learning_rate"), 0.01);
    }

    static void theyAreNotTakenOverByOtherDataOrSettings() {
        Scratch scratch;
        const JobFolder folder = unpack(scratch, "text");
        const fs::path other = scratch.write("other/story.txt", "Once there was a green triangle.");
        QCOMPARE(refusal([&] { resume(folder, {"train.steps=4", "data.path=" + other.string()}); }).code,
                 "resume_other_dataset");
        QCOMPARE(refusal([&] { resume(folder, {"seed=7"}); }).code, "no_steps_left");
    }

    static void aJobThatWasBuiltOnTheirExportKeepsItsBase() {
        const Scratch scratch;
        const JobFolder first = unpack(scratch, "text");
        writeFileAtomically(first.events(), toLine({{"event", "started"}, {"time", 1}}) + "\n" +
                                                toLine({{"event", "finished"}, {"step", 2}, {"time", 2}}) + "\n");
        const JobFolder second = builtOn(first, scratch / "second");
        resume(first, {"train.steps=3"});
        JobFile job = JobFile::read(second.jobFile());
        pinBaseModel(job);
        QCOMPARE(job.at("model.path"), (first.results() / "step-2").string());
    }

private:
    /// As release 0.1 would have left a job that began on that one's export.
    static JobFolder builtOn(const JobFolder& base, const fs::path& root) {
        fs::copy(base.root(), root, fs::copy_options::recursive);
        JobFolder folder(root);
        JobFile job = JobFile::read(folder.jobFile());
        job.set("model.path", base.exported().string());
        writeFileAtomically(folder.jobFile(), job.toToml());
        writeFileAtomically(folder.events(), toLine({{"event", "started"}, {"from_step", 0}, {"time", 3}}) + "\n");
        return folder;
    }
};

const Suite<ReleasedJobsTests> kReleasedJobsSuite;

}  // namespace danlu::test

#include "released_jobs_test.moc"
