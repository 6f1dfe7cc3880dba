#include <QTest>

#include "base/encoding.h"
#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/parts/cuts.h"
#include "dataset/parts/item_export.h"
#include "dataset/parts/splits.h"
#include "dataset/sound/sound.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

class SubtitlesTests : public QObject {
    Q_OBJECT

    static constexpr const char* kCues =
        "1\n00:00:00,500 --> 00:00:02,000\nOne & two. Three four.\n\n2\n00:00:02,250 --> "
        "00:00:04,000\n你好，世界。\n\n";

    static std::string stateOf(const fs::path& path) {
        std::string state;
        for (const DatasetItem& item : scanDataset(path).items)
            state += partOf(item) + " " + item.caption + codesOf(item.problems) + ";";
        return state;
    }

private Q_SLOTS:
    void everyWayOfSavingReadsAlike_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("encoding");
        QTest::newRow("Windows") << "\xEF\xBB\xBF" + QByteArray(kCues).replace("\n", "\r\n") << "";
        QTest::newRow("UTF-16") << QByteArray::fromStdString(*convertText(kCues, "UTF-8", "UTF-16")) << "";
        QTest::newRow("GBK") << QByteArray::fromStdString(*convertText(kCues, "UTF-8", "GB18030")) << "GB18030";
        QTest::newRow("careless")
            << QByteArray(
                   "2\n0:00:02.25-->0:00:04\n你好，\n世界。\n1\n00:00:00,5 --> 00:00:02,000 X1:4\n"
                   "{\\an8}<i>One & two.</i>\n<font color=\"red\">Three four.</font>")
            << "";
        QTest::newRow("VTT")
            << QByteArray(
                   "WEBVTT\n\nNOTE made --> here\n\nfirst\n00:00.500 --> 00:02.000 align:start\n \n"
                   "<v Ann>One &amp; <00:01.000><c>two.</c> Three four.\n\n00:02.000 --> 00:02.010\nx\n\n"
                   "00:02.250 --> 00:04.000\nOne &amp; two. Three four.\n你好，世界。\n")
            << "";
    }

    void everyWayOfSavingReadsAlike() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, encoding);
        Scratch folder;
        const auto parts = readSubtitles(folder.write("a.srt", bytes.toStdString()), encoding.toStdString());
        QCOMPARE(subtitlesOf(parts, SubtitleFormat::Srt), kCues);
    }

    void ffmpegReadsWhatIsWritten() {
        Scratch folder;
        folder.write("b.vtt", subtitlesOf(readSubtitles(folder.write("a.srt", kCues)), SubtitleFormat::Vtt));
        QCOMPARE(runFfmpeg("-i {} -f srt -", folder / "b.vtt"), kCues);
    }

    void aDamagedFileNamesItsLine() {
        Scratch folder;
        Speech().say(1).write(folder / "me.wav");
        folder.write("me.srt", "1\n00:00:02,000 --> 00:0\nOne.");
        const Message problem = scanDataset(folder.path()).items.at(0).problems.front();
        QVERIFY(problem.code == "subtitles_damaged" && problem.arguments["line"] == 2);
        QCOMPARE(refusal([&] { readSubtitles(folder.write("me.srt", "Only words.")); }).code, "subtitles_empty");
    }

    void cuesAreThePartsOfARecordingAndCanBeCutAgain() {
        Scratch folder;
        const Scratch output;
        const fs::path file = Speech().say(4.5).write(folder / "me.wav");
        folder.write("me.zh-Hans.srt", kCues);
        QCOMPARE(codesOf(scanDataset(folder.path()).notes), "subtitles_followed");
        QCOMPARE(stateOf(file), "@500+1500 One & two. Three four.;@2250+1750 你好，世界。;");
        const auto item = [&](int index) { return scanDataset(file).items.at(index); };
        QVERIFY(!wantsDraft(item(0)));
        QCOMPARE(exportSubtitles(scanDataset(file), output.path(), SubtitleFormat::Srt).written, 1);
        QCOMPARE(readFile(output / "me.srt"), kCues);
        QCOMPARE(exportItems(scanDataset(file), output.path()).written, 2);
        QCOMPARE(decodeSound(output / "me-002.wav").seconds(), 1.75);

        EditHistory history;
        history.perform(changesToAddCut(item(0), 1.2));
        QCOMPARE(stateOf(file),
                 "@500+700 One & two.part_unchecked;@1200+800 Three four.part_unchecked;@2250+1750 你好，世界。;");
        history.perform(changesToRemoveCut(item(1)));
        history.perform(changesToConfirm(scanDataset(file).items));
        QCOMPARE(stateOf(file), "@500+700 One & two.;@1200+2800 Three four. 你好，世界。;");
        QCOMPARE(readFile(folder / "me.zh-Hans.srt"), kCues);
    }

    void aVideosDialogueIsNoCaption() {
        Scratch folder;
        makeNumberedClip(folder / "a.mp4", 40, 10);
        folder.write("a.srt", kCues);
        const Dataset found = scanDataset(folder.path());
        QCOMPARE(found.items.size(), 1);
        QCOMPARE(codesOf(found.items.front().problems), "caption_file_missing");
        folder.write("a.txt", "mine");
        QCOMPARE(stateOf(folder / "a.mp4"), " mine;");
    }

    void aPersonsTranscriptThatAModelAlignedStaysTheirs() {
        Scratch folder;
        const fs::path file = Speech().say(4).write(folder / "me.wav");
        folder.write("me.txt", "One. Two.");
        const Draft aligned{.model = "m"};
        EditHistory().perform(
            changesToSetParts(scanDataset(file).items.at(0),
                              {{0, 2, "One.", false, false, aligned}, {2, 4, "Two.", false, false, aligned}}));
        EditHistory().perform(changesToRestore(std::vector{scanDataset(file).items.at(0)}));
        QCOMPARE(stateOf(file), "@0+2000 One.part_unchecked;@2000+2000 Two.;");
        folder.write("me.txt", "One. Three.");
        QCOMPARE(codesOf(scanDataset(file).notes), "split_outdated");
    }
};

const Suite<SubtitlesTests> kSubtitlesSuite;

}  // namespace danlu::test

#include "subtitles_test.moc"
