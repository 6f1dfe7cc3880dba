#include <QTest>

#include "app/draft/saved/draft_store.h"
#include "app/draft/saved/presets.h"
#include "app/jobs/submission.h"
#include "base/download_folders.h"
#include "dataset/marks.h"
#include "dataset/parts/splits_file.h"
#include "job/course/automatic.h"
#include "job/course/stars.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// The small records of tests/formats, which must go on opening. `timed_jobs` follows the stored pace.
class StoredFormatsTests : public QObject {
    Q_OBJECT

    static std::string sample(const fs::path& name) { return readFile(sourceFolder() / "tests/formats" / name); }

    static Splits splitsIn(const char* name) { return Splits::parse(sample(name), name); }

    static Marks marksIn(const char* name) {
        Scratch scratch;
        scratch.write(kMarksFileName, sample(name));
        const Dataset dataset = openDataset(scratch.write("b.mp4", "x").parent_path(), {});
        return dataset.items.at(0).marks;
    }

    static Sweep threeRates() { return {{"train.learning_rate", {1e-4, 3e-4, 1e-3}}}; }

private Q_SLOTS:
    static void splits() {
        QCOMPARE(splitsIn("splits-1.json").current.at("a.wav").parts.at(1).fromSeconds, 16.51);
        const std::vector<FilePart> scenes = splitsIn("splits-2-scenes.json").current.at("raw.mp4").parts;
        QCOMPARE(scenes.at(1).fromSeconds, 3.0);
        const Split recording = splitsIn("splits-2-drafts.json").current.at("a.m4a");
        QVERIFY(recording.replaced && !recording.parts.at(0).text.empty());
        QCOMPARE(recording.parts.at(0).draft.value().model, "openai/whisper-tiny");
    }

    static void marks() {
        const Marks first = marksIn("marks-1.json");
        QVERIFY(first.excluded && first.fromSeconds == 1 && first.toSeconds == 2.5);
        const Marks second = marksIn("marks-2.json");
        QVERIFY(second.heldOut && second.fromSeconds == 1 && second.crop == (Crop{0, 60, 640, 360}));
    }

    static void theDraft() {
        Scratch scratch;
        JobForm form(scratch.path());
        const DraftStore store(form, scratch.write("draft.json", sample("records-1/draft.json")));
        QVERIFY(form.path("model.path") == "starter" && form.entered("train.steps") == "30");
        QVERIFY(form.sweep() == threeRates() && form.refusals().empty());
        QCOMPARE(form.jobsFolder(), "/tmp/formats/jobs");
    }

    static void aPreset() {
        const Scratch scratch;
        JobForm form(scratch.path());
        Presets(sourceFolder() / "tests/formats/records-1/presets").apply("night", form);
        QVERIFY(form.path("model.path") == "starter" && form.entered("train.steps") == "30");
        QVERIFY(form.sweep() == threeRates() && form.refusals().empty());
    }

    static void theFoldersForDownloads() {
        const ScopedVariable config("XDG_CONFIG_HOME", (sourceFolder() / "tests/formats/records-1/config").c_str());
        QVERIFY(downloadFolders() == (std::vector<fs::path>{"/tmp/formats/disk2", "/tmp/formats/disk1"}));
    }

    static void aJobsRecords() {
        const JobFolder job(sourceFolder() / "tests/formats/records-1");
        const Submission submission = readSubmission(job);
        QVERIFY(submission.groupTitle == "starter" && submission.group.size() == 32 && submission.seconds > 0);
        const Json asked = askedValues(job, {{"train.schedule", "cosine"}, {"train.steps", 30}, {"seed", 7}});
        QVERIFY2(asked == Json({{"train.steps", 30}, {"seed", 7}}), toLine(asked).c_str());
        QVERIFY(isStarred(job.checkpoint(30)) && !isStarred(job.checkpoint(31)));
    }
};

const Suite<StoredFormatsTests> kStoredFormatsSuite;

}  // namespace danlu::test

#include "stored_formats_test.moc"
