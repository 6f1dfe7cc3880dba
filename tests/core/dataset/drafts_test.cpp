#include <QTest>

#include "dataset/edit/draft_record.h"
#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "dataset/parts/splits.h"
#include "dataset/report.h"
#include "helpers/clips.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

class DraftsTests : public QObject {
    Q_OBJECT

    static void addClips(Scratch& folder, std::initializer_list<std::string> names) {
        const std::string clip = readFile(sourceFolder() / "resources/starter/dataset/red_circle_down.mp4");
        for (const std::string& name : names) folder.write(name, clip);
    }

    /// Each text, with a star if it is a draft.
    static std::string textsOf(const fs::path& path) {
        std::string texts;
        for (const DatasetItem& item : scanDataset(path).items)
            texts += placeInFile(item) + item.caption + (item.draft ? "*;" : ";");
        return texts;
    }

    static DraftWriter::Outcome draftAll(const fs::path& path, const std::string& text, bool replaces = false) {
        DraftWriter writer({}, replaces);
        for (const DatasetItem& item : scanDataset(path).items) {
            if (wantsDraft(item, replaces, text))
                writer.add(item, text + item.path.stem().string(), {.model = "m", .recipe = text, .confidence = 0.5});
        }
        return writer.finish();
    }

    static FilePart heard(double from, double to, const std::string& text) {
        return {.fromSeconds = from, .toSeconds = to, .text = text, .draft = Draft{.model = "m"}};
    }

private Q_SLOTS:
    void draftsFillWhatIsMissingAndCanBeTakenBack_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("text");
        QTest::newRow("sidecars") << "a.txt" << "mine";
        QTest::newRow("list") << "metadata.csv" << "video,prompt\r\na.mp4,mine\r\nb.mp4,\r\n";
    }

    void draftsFillWhatIsMissingAndCanBeTakenBack() {
        QFETCH(QString, file);
        QFETCH(QString, text);
        Scratch folder;
        addClips(folder, {"a.mp4", "b.mp4"});
        const fs::path own = folder.write(file.toStdString(), text.toStdString());
        QCOMPARE(draftAll(folder.path(), "1").written, 1);
        QCOMPARE(textsOf(folder.path()), "mine;1b*;");
        const Json report = datasetReport(scanDataset(folder.path()));
        QVERIFY(report["drafts"] == 1 && report["usable"] == 2 && report["items"][1]["draft"]["confidence"] == 0.5);
        QCOMPARE(draftAll(folder.path(), "2").written, 0);
        QCOMPARE(draftAll(folder.path(), "2", true).written, 2);
        QCOMPARE(draftAll(folder.path(), "2", true).written, 0);
        QCOMPARE(draftAll(folder.path(), "3", true).written, 2);

        EditHistory history;
        history.perform(changesToConfirm(scanDataset(folder.path()).items));
        QCOMPARE(textsOf(folder.path()), "3a;3b;");
        history.undo();
        history.perform(changesToRestore(scanDataset(folder.path()).items));
        QCOMPARE(textsOf(folder.path()), "mine;;");
        QCOMPARE(readFile(own), text.toStdString());
        QVERIFY(!fs::exists(folder / "b.txt") && !fs::exists(folder / kDraftsFileName));
    }

    void anotherProgramsEditEndsADraftAndIsNeverOverwritten() {
        Scratch folder;
        addClips(folder, {"a.mp4", "b.mp4", "c.mp4"});
        folder.write("metadata.csv", "video,prompt\na.mp4,\nb.mp4,\nc.mp4,\n");
        const Dataset before = scanDataset(folder.path());
        folder.write("metadata.csv", "video,prompt\na.mp4,\nb.mp4,typed\nc.mp4,\n");
        DraftWriter writer;
        for (const DatasetItem& item : before.items) writer.add(item, "two\nlines", {.model = "m"});
        QCOMPARE(codesOf(writer.finish().failures), "draft_unwritten");
        QCOMPARE(textsOf(folder.path()), "two lines*;typed;two lines*;");
        folder.write("metadata.csv", "video,prompt\nc.mp4,two lines\na.mp4,one line\n");
        QCOMPARE(textsOf(folder.path()), "two lines*;one line;");
    }

    void aKillBetweenTheRecordAndTheTextLosesNothing() {
        Scratch folder;
        addClips(folder, {"a.mp4"});
        folder.write("a.txt", "mine");
        draftAll(folder.path(), "1", true);
        draftAll(folder.path(), "2", true);
        folder.write("a.txt", "1a");
        const DatasetItem item = scanDataset(folder.path()).items.at(0);
        QCOMPARE(item.draft.value().replaced, "mine");
        QVERIFY(wantsDraft(item, true, "2"));
    }

    void aTextThatCannotBeReadOrDamagedRecordsStopDrafting() {
        Scratch folder;
        addClips(folder, {"a.mp4", "b.mp4"});
        folder.write("a.txt", "caf\xE9");
        folder.write(kDraftsFileName, "{");
        const DraftWriter::Outcome outcome = draftAll(folder.path(), "1", true);
        QVERIFY(outcome.written == 0 && outcome.failures.size() == 1 && !fs::exists(folder / "b.txt"));
        QCOMPARE(codesOf(scanDataset(folder.path()).notes), "drafts_damaged");
    }

    void silenceIsRecordedAndErasesNobodysText() {
        Scratch folder;
        Speech().say(1).write(folder / "a.wav");
        Speech().say(2).write(folder / "b.wav");
        folder.write("a.txt", "mine");
        DraftWriter writer({}, true);
        for (const DatasetItem& item : scanDataset(folder.path()).items)
            writer.add(item, "", {.model = "m", .foundNoSpeech = true});
        writer.finish();
        QCOMPARE(textsOf(folder.path()), "mine;*;");
        const DatasetItem silent = scanDataset(folder.path()).items.at(1);
        QCOMPARE(codesOf(silent.problems), "draft_no_speech");
        QVERIFY(!wantsDraft(silent) && !fs::exists(folder / "b.txt"));
    }

    void aModelsSentencesNeverDropCorrectedOnes() {
        Scratch folder;
        const fs::path file = Speech().say(16).pause(1).say(16, 0.4).write(folder / "me.wav");
        const auto items = [&] { return scanDataset(file).items; };
        EditHistory history;
        history.perform(changesToSetParts(items().at(0), {heard(17, 33, "b"), heard(0, 16, "a")}));
        QCOMPARE(textsOf(file), " [0:00–0:16]a*; [0:17–0:33]b*;");
        QVERIFY(items().at(0).usable && items().at(0).problems.empty());
        history.perform(changesToRestore(items()));
        QVERIFY(!fs::exists(folder / kSplitsFileName));
        history.undo();

        history.perform(changesFor(std::vector<CaptionEdit>{{items().at(0).captionPlace, "a", "mine"}}));
        history.perform(changesFor(std::vector<MarkEdit>{{file, {.excluded = true}, partOf(items().at(1))}}));
        const std::vector again{heard(0, 8, "c"), heard(8, 15, "d"), heard(15, 32, "e")};
        history.perform(changesToSetParts(items().at(1), again));
        QCOMPARE(textsOf(file), " [0:00–0:16]mine; [0:16–0:32]e*;");
        QVERIFY(items().at(1).marks.excluded);
        history.perform(changesToSetParts(items().at(1), again, true));
        QCOMPARE(textsOf(file), " [0:00–0:08]c*; [0:08–0:15]d*; [0:15–0:32]e*;");
        history.perform(changesToRestore(items()));
        QCOMPARE(textsOf(file), " [0:00–0:16]mine;");
    }
};

const Suite<DraftsTests> kDraftsSuite;

}  // namespace danlu::test

#include "drafts_test.moc"
