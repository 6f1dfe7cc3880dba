#include <QTest>
#include <random>

#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splitting.h"
#include "dataset/report.h"
#include "dataset/speech/breaks.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

class SplittingTests : public QObject {
    Q_OBJECT

    struct Reading {
        Speech speech{8000};
        std::string transcript;
        /// For each sentence, the middle of its sound.
        std::vector<std::pair<double, std::string>> sentences;
    };

    /// The pace of each sentence is off by up to a tenth, and the pauses at commas are nearly as long as the others.
    static Reading readAloud(int count, bool inChinese) {
        Reading reading;
        std::mt19937 random(count);
        const auto between = [&](double low, double high) { return low + (high - low) * (random() % 1000) / 1000; };
        for (int number = 0; number < count; ++number) {
            const double start = reading.speech.seconds();
            const double pace = between(0.2, 0.24);
            std::string sentence;
            for (int clauses = 1 + static_cast<int>(random() % 3); clauses > 0; --clauses) {
                const int words = 4 + static_cast<int>(random() % 12);
                for (int word = 0; word < words; ++word) sentence += inChinese ? "字" : " word";
                sentence += inChinese ? (clauses > 1 ? "，" : "。") : (clauses > 1 ? "," : ".");
                reading.speech.say(words * pace).pause(clauses > 1 ? between(0.1, 0.4) : between(0.3, 0.8));
            }
            reading.transcript += sentence;
            reading.sentences.emplace_back((start + reading.speech.seconds()) / 2, sentence);
        }
        return reading;
    }

    static void splitAll(EditHistory& history, const fs::path& path) {
        history.perform(findSplits(scanDataset(path).items).changes);
    }

    /// The parts' samples, one after the other, must be the file's.
    static bool losesNoSound(const std::vector<DatasetItem>& parts) {
        std::vector<float> joined;
        for (const DatasetItem& part : parts) {
            const Sound sound = decodeSound(part.path, rangeOf(part).startSeconds, rangeOf(part).seconds);
            if (sound.seconds() > kLongestRecordingSeconds) return false;
            joined.insert(joined.end(), sound.samples.begin(), sound.samples.end());
        }
        return joined == decodeSound(parts.front().path).samples;
    }

private Q_SLOTS:
    void textBreaks() {
        const auto marked = [](std::string text) {
            const std::vector<TextBreak> breaks = breaksIn(text);
            for (std::size_t index = breaks.size() - 2; index > 0; --index) {
                text.insert(breaks[index].offset, 1,
                            std::string_view("#+/").at(static_cast<std::size_t>(breaks[index].after)));
            }
            return text;
        };
        QCOMPARE(marked("It's 3.14, no? \"Yes.\" Well-known."), "It's /3.14, +no? #\"Yes.\" #Well-known.");
        QCOMPARE(marked("他说：“好。”我们用GPU。\n完"), "他/说：+“好。”#我/们/用/GPU。\n#完");
    }

    void eachSentenceGoesWithItsSound_data() {
        QTest::addColumn<int>("sentences");
        QTest::addColumn<bool>("inChinese");
        QTest::newRow("English") << 24 << false;
        QTest::newRow("Chinese") << 13 << true;
    }

    void eachSentenceGoesWithItsSound() {
        QFETCH(int, sentences);
        QFETCH(bool, inChinese);
        const Reading reading = readAloud(sentences, inChinese);
        Scratch folder;
        reading.speech.write(folder / "a.wav");
        folder.write("a.txt", reading.transcript);
        EditHistory history;
        splitAll(history, folder.path());
        const std::vector<DatasetItem> parts = scanDataset(folder.path()).items;
        QVERIFY(parts.size() > 2);
        QVERIFY(losesNoSound(parts));
        for (const DatasetItem& part : parts) {
            const TimeRange range = rangeOf(part);
            std::string heard;
            for (const auto& [middle, sentence] : reading.sentences) {
                if (middle > range.startSeconds && middle < range.startSeconds + range.seconds) heard += sentence;
            }
            QCOMPARE(part.caption, asSaved(heard));
            QVERIFY(part.usable && hasProblem(part, ProblemKind::Unchecked));
        }
    }

    void soundWithoutPausesOrWordsIsSplitToo() {
        Scratch folder;
        Speech(11'025).say(41.003).pause(35).say(2).write(folder / "a.wav");
        EditHistory history;
        splitAll(history, folder.path());
        const std::vector<DatasetItem> parts = scanDataset(folder.path()).items;
        QVERIFY(losesNoSound(parts));
        QVERIFY(std::ranges::all_of(
            parts, [](const DatasetItem& part) { return hasProblem(part, ProblemKind::NoTranscript); }));
    }

    void aHeldOutRecordingsPartsAreHeldOutAndAnUntouchedSplitLeavesNoFile() {
        Scratch folder;
        folder.write("a.txt", "One two. One two.");
        const fs::path file = Speech().say(16).pause(1).say(16, 0.4).write(folder / "a.wav");
        EditHistory history;
        history.perform(changesFor(std::vector<MarkEdit>{{file, {.heldOut = true}}}));
        splitAll(history, folder.path());
        const Dataset dataset = scanDataset(folder.path());
        QCOMPARE(DatasetSummary::of(dataset).heldOut, 2);
        history.perform(changesToJoin(dataset.items));
        QVERIFY(!fs::exists(folder / kSplitsFileName));
    }

    void splitsAndMarksOfTheFirstReleaseOpenWhole() {
        Scratch folder;
        folder.write("a.txt", "One two. Three four.");
        Speech().say(16).pause(1).say(16, 0.4).write(folder / "a.wav");
        for (const std::string name : {"splits", "marks"})
            folder.write(".danlu-" + name + ".json", readFile(sourceFolder() / "tests/formats" / (name + "-1.json")));
        const std::vector<DatasetItem> parts = scanDataset(folder.path()).items;
        QCOMPARE(parts.size(), 2);
        QCOMPARE(parts[1].caption, "Three four.");
        QVERIFY(parts[0].marks.heldOut && !parts[1].marks.heldOut);
        folder.write("b.mp4", "");
        folder.write("b.txt", "x");
        QVERIFY(openDataset(folder.path()).items.at(0).marks == (Marks{true, false, 1, 2.5}));
    }

    void partsAreEditedMarkedAndJoinedWhileTheFilesStay() {
        Scratch folder;
        const std::string list = "a.wav|bo|en|One two. One two.\nb.wav|cy|en|Three four. Three four.\n";
        folder.write("v.list", list);
        Speech().say(16).pause(1).say(16, 0.4).write(folder / "a.wav");
        Speech(16'000, 200).say(17).pause(1).say(17, 0.4).write(folder / "b.wav");
        const auto state = [&] {
            const Dataset dataset = scanDataset(folder / "v.list");
            std::string text = codesOf(dataset.notes);
            for (const DatasetItem& item : dataset.items) {
                text +=
                    placeInFile(item) + " " + item.speaker + " " + item.caption + " " + codesOf(item.problems) + ";";
            }
            return text;
        };
        const std::string whole = state();
        EditHistory history;
        splitAll(history, folder / "v.list");
        const std::vector<DatasetItem> parts = scanDataset(folder / "v.list").items;
        QCOMPARE(parts.size(), 4);
        history.perform(changesFor(std::vector<CaptionEdit>{{parts[0].captionPlace, "One two.", "One two."},
                                                            {parts[3].captionPlace, "Three four.", "Five."}}));
        MarkEdit exclusion = MarkEdit::of(parts[1]);
        exclusion.marks.excluded = true;
        history.perform(changesFor(std::vector{exclusion}));
        QCOMPARE(state(),
                 " [0:00–0:17] bo One two. ; [0:17–0:33] bo One two. part_unchecked item_excluded; [0:00–0:18] cy "
                 "Three four. part_unchecked; [0:18–0:35] cy Five. ;");
        QCOMPARE(
            refusal([&] { changesFor(std::vector<CaptionEdit>{{parts[3].captionPlace, "Three four.", "Six."}}); }).code,
            "edit_overtaken");
        const std::string corrected = state();
        history.perform(changesToJoin(parts));
        QCOMPARE(state(), whole);
        splitAll(history, folder / "v.list");
        QCOMPARE(state(), corrected);

        folder.write("v.list", "a.wav|bo|en|One two. One two.\nb.wav|cy|en|Three for. Three four.\n");
        splitAll(history, folder / "v.list");
        QVERIFY(state().ends_with("cy Three for. part_unchecked; [0:18–0:35] cy Five. ;"));
        folder.write("v.list", list);
        history.undo();
        QCOMPARE(readFile(folder / "v.list"), list);

        Speech().say(2).write(folder / "a.wav");
        QVERIFY(state().starts_with("split_outdated bo One two. One two. ; [0:00–0:18] cy"));
        folder.write(kSplitsFileName, R"({"version": 1, "items": {"b.wav": 3}})");
        QVERIFY(state().starts_with("splits_damaged"));
        const Splitting refused = findSplits(scanDataset(folder / "v.list").items);
        QVERIFY(refused.changes.empty() && refused.failures.at(0).arguments["reason"]["code"] == "splits_damaged");
    }
};

const Suite<SplittingTests> kSplittingSuite;

}  // namespace danlu::test

#include "splitting_test.moc"
