#include <QTest>

#include "dataset/edit/captions.h"
#include "dataset/marks.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// Saving captions and marks, and taking them back.
class DatasetEditTests : public QObject {
    Q_OBJECT

    static std::vector<FileChange> recaption(const std::vector<DatasetItem>& items, const std::string& caption,
                                             const std::string& encoding = {}) {
        std::vector<CaptionEdit> edits;
        for (const DatasetItem& item : items) edits.push_back({item.captionPlace, item.caption, caption});
        return changesFor(edits, encoding);
    }

    static DatasetItem itemOf(const Scratch& folder, int index) { return openDataset(folder.path()).items.at(index); }

private Q_SLOTS:
    void onlyTheCaptionsBytesChange_data() {
        for (const char* column : {"name", "before", "caption", "after"}) QTest::addColumn<QByteArray>(column);
        const auto add = [](const char* title, const QByteArray& name, const QByteArray& before,
                            const QByteArray& caption,
                            const QByteArray& after) { QTest::newRow(title) << name << before << caption << after; };
        const auto hex = &QByteArray::fromHex;
        add("sidecar", "b.txt", "\uFEFFold\r\n", "one\ntwo", "\uFEFFone\r\ntwo\r\n");
        add("empty sidecar", "b.txt", "\n", " new ", "new\n");
        // Bytes from Python's codecs.
        add("UTF-16", "b.txt", hex("fffe61000d000a00"), "猫", hex("fffe2b730d000a00"));
        add("UTF-16, big-endian", "b.txt", hex("feff0061"), "猫", hex("feff732b"));
        add("Windows-1252", "b.txt", hex("636166e9"), "thé", hex("7468e9"));
        add("Windows-1252 cannot hold it", "b.txt", hex("636166e9"), "猫", "猫");
        add("nor can such a table", "metadata.csv", "video,prompt\na.mp4,caf\xe9\nb.mp4,x", "猫",
            "\uFEFFvideo,prompt\na.mp4,café\nb.mp4,猫");
        add("Excel", "metadata.csv", "Title\r\nPrompt;Video;fps\r\n\"x\r\ny\";a.mp4;1\r\n;;\r\nold;b.mp4;2\r\n",
            "a; \"b\"", "Title\r\nPrompt;Video;fps\r\n\"x\r\ny\";a.mp4;1\r\n;;\r\n\"a; \"\"b\"\"\";b.mp4;2\r\n");
        add("quotes stay", "metadata.csv", "video,prompt\nb.mp4,\"old\"\n", "new", "video,prompt\nb.mp4,\"new\"\n");
        add("commas without quotes", "metadata.csv", "video,prompt\nb.mp4,x, y\n", "z", "video,prompt\nb.mp4,z\n");
        add("a short row", "metadata.csv", "video,fps,prompt\nb.mp4\n", "z", "video,fps,prompt\nb.mp4,,z\n");
        add("keyed by file", "captions.json", R"({"a.mp4": "x", "b.mp4": ["y", "w"]})", "z",
            R"({"a.mp4": "x", "b.mp4": ["z", "w"]})");
        add("kohya's metadata", "meta.json", R"({"b": {"caption": "y"}})", "z", R"({"b": {"caption": "z"}})");
        add("JSON", "metadata.json",
            "{\"data\": [ // all\n {\"z\": {\"prompt\": \"]\"}, \"prompt\":\"x\", \"video\": \"b.mp4\", \"n\": 1.50}]}",
            "\"猫\"",
            "{\"data\": [ // all\n {\"z\": {\"prompt\": \"]\"}, \"prompt\":\"\\\"猫\\\"\", \"video\": \"b.mp4\", "
            "\"n\": 1.50}]}");
        add("the first of several", "metadata.json", R"([{"path": "b.mp4", "cap": ["\u72d7", "y"]}])", "猫",
            R"([{"path": "b.mp4", "cap": ["\u732b", "y"]}])");
        add("a missing key", "metadata.jsonl", "{\"video\": \"a.mp4\", \"text\": \"x\"}\r\n{\"video\": \"b.mp4\"}\r\n",
            "z", "{\"video\": \"a.mp4\", \"text\": \"x\"}\r\n{\"video\": \"b.mp4\", \"text\": \"z\"}\r\n");
        add("a null", "metadata.json", R"([{"video":"a.mp4","text":"x"},{"video":"b.mp4","text":null}])", "z",
            R"([{"video":"a.mp4","text":"x"},{"video":"b.mp4","text":"z"}])");
    }

    void onlyTheCaptionsBytesChange() {
        QFETCH(const QByteArray, name);
        QFETCH(const QByteArray, before);
        QFETCH(const QByteArray, caption);
        QFETCH(const QByteArray, after);
        Scratch folder;
        folder.write("b.mp4", "");
        const fs::path file = folder.write(name.toStdString(), before.toStdString());
        const auto saved = [&] { return QByteArray::fromStdString(readFile(file)); };
        EditHistory history;
        const Reading reading{"windows-1252"};
        history.perform(
            recaption({openDataset(folder.path(), reading).items.back()}, caption.toStdString(), reading.encoding));
        QCOMPARE(saved(), after);
        QCOMPARE(openDataset(folder.path(), reading).items.back().caption, caption.trimmed().toStdString());
        history.undo();
        QCOMPARE(saved(), before);
        history.redo();
        QCOMPARE(saved(), after);
    }

    void aCaptionOfPairedListsStaysOnItsLine() {
        Scratch folder;
        folder.write("videos.txt", "a.mp4\nb.mp4\nc.mp4\n");
        const fs::path captions = folder.write("prompt.txt", "x\r\n\r\nz\r\n");
        EditHistory().perform(recaption({itemOf(folder, 1)}, "one\ntwo"));
        QCOMPARE(readFile(captions), "x\r\none two\r\nz\r\n");
        QCOMPARE(refusal([&] { recaption({itemOf(folder, 2)}, ""); }).code, "edit_empties_line");
    }

    void marksFollowARenamedClipButNotItsCopy() {
        Scratch folder;
        const fs::path clip = folder.write("b.mp4", "pictures");
        fs::last_write_time(folder.write("a.mp4", "pictures"), fs::last_write_time(clip) - std::chrono::hours(1));
        EditHistory().perform(changesFor(std::vector<MarkEdit>{{clip, {.excluded = true}}}));
        fs::rename(clip, folder / "c.mp4");
        QVERIFY(!itemOf(folder, 0).marks.excluded && itemOf(folder, 1).marks.excluded);
        EditHistory().perform(changesFor(std::vector<MarkEdit>{{folder / "c.mp4", {}}}));
        QVERIFY(!fs::exists(folder / kMarksFileName));
    }

    void aMissingCaptionGetsAFileThatUndoRemoves() {
        Scratch folder;
        folder.write("a.mp4", "");
        EditHistory history;
        history.perform(recaption({itemOf(folder, 0)}, "new"));
        QCOMPARE(readFile(folder / "a.txt"), "new");
        history.undo();
        QCOMPARE(std::distance(fs::directory_iterator(folder.path()), {}), 1);
        QVERIFY(!history.canUndo());
    }

    void linksAndPermissionsSurvive() {
        Scratch folder;
        folder.write("a.mp4", "");
        folder.write("b.mp4", "");
        const fs::path real = folder.write(".store/caption", "old");
        fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
        for (const char* link : {"a.txt", "b.txt"}) fs::create_symlink(real, folder / link);
        EditHistory().perform(recaption(openDataset(folder.path()).items, "new"));
        QVERIFY(fs::is_symlink(folder / "a.txt"));
        QCOMPARE(readFile(real), "new");
        QCOMPARE(fs::status(real).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    }

    void anotherProgramsChangeIsNeverOverwritten() {
        Scratch folder;
        const fs::path list = folder.write("metadata.csv", "video,prompt\na.mp4,\nb.mp4,\n");
        const DatasetItem seen = itemOf(folder, 0);
        for (const char* theirs :
             {"video,prompt\na.mp4,theirs\n", "video,prompt\nb.mp4,\na.mp4,\n", "video,prompt\n"}) {
            folder.write("metadata.csv", theirs);
            QCOMPARE(refusal([&] { recaption({seen}, "mine"); }).code, "edit_overtaken");
        }

        folder.write("metadata.csv", "video,prompt\na.mp4,\nc.mp4,added\n");
        EditHistory history;
        history.perform(recaption({seen}, "mine"));
        QCOMPARE(readFile(list), "video,prompt\na.mp4,mine\nc.mp4,added\n");
        folder.write("metadata.csv", "video,prompt\na.mp4,mine\n");
        QCOMPARE(refusal([&] { history.undo(); }).code, "edit_overtaken");
        QCOMPARE(readFile(list), "video,prompt\na.mp4,mine\n");
    }

    void anEditReachesAllOfItsFilesOrNone() {
        Scratch folder;
        for (const char* name : {"a.mp4", "a.txt", "b.mp4", "c.mp4", "c.txt"}) folder.write(name, "old");
        fs::permissions(folder / "c.txt", fs::perms::owner_read);
        EditHistory history;
        QCOMPARE(refusal([&] { history.perform(recaption(openDataset(folder.path()).items, "new")); }).code,
                 "edit_read_only");
        QCOMPARE(readFile(folder / "a.txt"), "old");
        QVERIFY(!fs::exists(folder / "b.txt"));
        QVERIFY(!history.canUndo());
    }

    void anEditThatWouldChangeOtherRowsIsRefused() {
        Scratch folder;
        folder.write("metadata.csv", "video,prompt\na.mp4,\"open\nb.mp4,x\n");
        QCOMPARE(refusal([&] { recaption({itemOf(folder, 0)}, "z"); }).code, "row_quote_open");
        QCOMPARE(refusal([&] { recaption({itemOf(folder, 1)}, ",\nz"); }).code, "edit_would_spread");
        QCOMPARE(refusal([&] { recaption({itemOf(folder, 1)}, std::string(70'000, 'z')); }).code, "edit_too_long");
    }

    void marksFollowAClipHoweverItIsListed() {
        Scratch folder;
        const fs::path clip = folder.write("clips/a.mp4", "");
        const fs::path cat = folder.write("clips/\xc3\xa8\xff.mp4", "");
        folder.write("clips/\xc3\xa8\xfe.mp4", "");
        folder.write("metadata.csv", "video,prompt\nclips/a.mp4,x\n");
        const Marks marks{.heldOut = true, .fromSeconds = 1.5, .toSeconds = 3};
        EditHistory history;
        history.perform(changesFor(std::vector<MarkEdit>{{clip, marks}}));
        history.perform(changesFor(std::vector<MarkEdit>{{cat, {.excluded = true}}}));
        QVERIFY(itemOf(folder, 0).marks == marks);
        for (const DatasetItem& item : openDataset(folder / "clips").items) {
            QCOMPARE(item.marks == marks, item.path == clip);
            QCOMPARE(item.marks.excluded, item.path == cat);
        }
        history.undo();
        history.undo();
        QVERIFY(!fs::exists(folder / "clips" / kMarksFileName));
        fs::remove_all(folder / "clips");  // Qt cannot spell these names.
    }

    void marksOfFormatOneOpenAndOthersAreKept() {
        Scratch folder;
        const std::vector<MarkEdit> edits{{folder.write("a.mp4", ""), {}}};
        folder.write(kMarksFileName, R"({"version": 1, "items": {"a.mp4":
            {"exclude": true, "hold_out": true, "trim_start": 1, "trim_end": 2.5}}})");
        QVERIFY(itemOf(folder, 0).marks == (Marks{true, true, 1, 2.5}));
        for (const auto& [text, code] :
             {std::pair("{", "marks_damaged"),
              std::pair(R"({"version": 1, "items": {"a.mp4": {"excluded": true}}})", "marks_damaged"),
              std::pair(R"({"version": 1, "items": ["a.mp4"]})", "marks_damaged"),
              std::pair(R"({"version": 3})", "marks_newer")}) {
            folder.write(kMarksFileName, text);
            QCOMPARE(codesOf(openDataset(folder.path()).notes), code);
            folder.write("a.txt", "x");
            QCOMPARE(codesOf(itemOf(folder, 0).problems), code);
            QCOMPARE(refusal([&] { changesFor(edits); }).code, code);
        }
        folder.write(kMarksFileName, R"({"version": 1, "items": {"renamed.mp4": {"exclude": true}}})");
        QCOMPARE(codesOf(openDataset(folder.path()).notes), "marks_orphaned");
    }
};

const Suite<DatasetEditTests> kDatasetEditSuite;

}  // namespace danlu::test

#include "dataset_edit_test.moc"
