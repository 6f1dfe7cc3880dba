#include <QTest>

#include "dataset/data_defaults.h"
#include "dataset/marks.h"
#include "dataset/media/range_decoder.h"
#include "dataset/report.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

/// What the defaults make of a dataset, and what is flagged as not meant.
class DatasetFitTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static JobFile jobWith(const Settings& settings) {
        JobFile job;
        for (const std::string& setting : settings) job.assign(setting);
        return job;
    }

    static Dataset fitted(const Scratch& folder, const Settings& settings = {}) {
        Dataset dataset = scanDataset(folder.path(), {}, {.caption = "x"});
        applyTarget(dataset, Target::from(jobWith(settings), {}, {dataset.medium()}, &dataset));
        return dataset;
    }

    static QString flagsOf(const QString& source, const char* name, const Settings& settings = {}) {
        const Scratch folder;
        runFfmpeg("-f lavfi -i " + source + " {}", folder / name);
        const DatasetItem item = fitted(folder, settings).items.at(0);
        return item.usable ? QString::fromStdString(codesOf(item.problems)) : "left out";
    }

    static std::string starterClip() {
        return readFile(sourceFolder() / "resources/starter/dataset/red_circle_down.mp4");
    }

private Q_SLOTS:
    void smallStillsDoNotShrinkTheClips() {
        const Scratch folder;
        runFfmpeg("-f lavfi -i testsrc2=s=320x240:r=16:d=1 {}", folder / "a.mp4");
        for (const char* name : {"b.png", "c.png"})
            runFfmpeg("-f lavfi -i testsrc2=s=64x64 -frames:v 1 {}", folder / name);
        const Bucket bucket = fitted(folder).items.at(0).usage.windows.at(0).bucket;
        QCOMPARE(std::pair(bucket.width, bucket.height), std::pair(320, 240));
    }

    void foldersThatOnlyCountGiveNoRepeats() {
        Scratch folder;
        for (const char* name : {"1_intro/a.mp4", "2_walk/b.mp4"}) folder.write(name, starterClip());
        QCOMPARE(fitted(folder).items.at(1).usage.repeats, 1);
    }

    void marksFollowFilesThatAreRenumbered() {
        Scratch folder;
        for (const std::string name : {"1.mp4", "2.mp4"}) folder.write(name, starterClip() + name);
        const MarkEdit edit{folder / "1.mp4", {.excluded = true}};
        for (const FileChange& change : changesFor({&edit, 1})) change.apply();
        fs::rename(folder / "2.mp4", folder / "3.mp4");
        fs::rename(folder / "1.mp4", folder / "2.mp4");
        folder.write("1.mp4", starterClip());
        const Dataset dataset = scanDataset(folder.path());
        for (const DatasetItem& item : dataset.items) QCOMPARE(item.marks.excluded, item.path.filename() == "2.mp4");
    }

    void aWordThatIsAlsoValidUtf8FollowsTheChosenEncoding() {
        Scratch folder;
        for (const std::string name : {"a", "b"}) folder.write(name + ".mp4", starterClip() + name);
        // As Python's gbk codec writes the two words.
        folder.write("a.txt", "\xC3\xA8");
        folder.write("b.txt", "\xB9\xB7");
        QCOMPARE(codesOf(scanDataset(folder.path()).items.at(0).problems), "text_encoding_unknown");
        QCOMPARE(scanDataset(folder.path(), {}, {.encoding = "GB18030"}).items.at(0).caption, "猫");
    }

    void aTablesRowFromTheStartKeepsItsFilesMarks() {
        Scratch folder;
        runFfmpeg("-f lavfi -i sine=d=2 {}", folder / "a.wav");
        folder.write(".danlu-marks.json", toLine({{"version", 1}, {"items", {{"a.wav", {{"exclude", true}}}}}}));
        const Json row{{"audio_filepath", "a.wav"}, {"text", "a tone"}, {"offset", 0}, {"duration", 1.0}};
        QVERIFY(scanDataset(folder.write("list.jsonl", toLine(row))).items.at(0).marks.excluded);
    }

    void oneFolderOfTranscriptsServesNamesThatAreUnique() {
        Scratch folder;
        runFfmpeg("-f lavfi -i sine=d=1 {}", folder / "tone.wav");
        const std::string tone = readFile(folder / "tone.wav");
        fs::remove(folder / "tone.wav");
        for (const std::string name : {"ann/a", "ann/b", "bob/b"}) folder.write("wav/" + name + ".wav", tone + name);
        for (const std::string name : {"a", "b"}) folder.write("txt/" + name + ".txt", name);
        std::string captions;
        for (const DatasetItem& item : scanDataset(folder.path()).items) captions += item.caption + ";";
        QCOMPARE(captions, "a;;;");
    }

    void aLongClipIsSampledOverAllItsLengthAtTheGoalsLength() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mp4", 250, 16);
        const DatasetItem item = fitted(folder, {"goal=subject"}).items.at(0);
        QCOMPARE(item.usage.windows.size(), 250 / 17);
        QCOMPARE(item.usage.windows.back().bucket.frames, 17);
        QCOMPARE(item.usage.windows.back().startSeconds, (250 - 17) / 16.0);
        QVERIFY(item.problems.empty());
        QCOMPARE(codesOf(fitted(folder, {"goal=subject", "data.windows=1"}).items.at(0).problems),
                 "media_mostly_unused");
    }

    void theDefaultSizeAndRateAreNoHigherThanTheDatasets() {
        Scratch folder;
        runFfmpeg("-f lavfi -i testsrc2=s=100x70:r=12:d=1 {}", folder / "a.mp4");
        folder.write("a.txt", "a test card");
        const Json family{{"data.width", 1280}, {"data.height", 704}, {"data.fps", 24}};
        const auto capped = [&](Settings settings, const Json& defaults) {
            settings.push_back("data.path=" + folder.path().string());
            return cappedByDatasets(defaults, jobWith(settings), {.sideMultiple = 32});
        };
        QVERIFY(capped({}, family) == (Json{{"data.width", 96}, {"data.height", 64}, {"data.fps", 12}}));
        QVERIFY(capped({"data.width=640", "data.fps=16"}, family) == family);
        const Json lower{{"data.width", 64}, {"data.height", 64}, {"data.fps", 8}};
        QVERIFY(capped({}, lower) == lower);
        // Without a caption it would not train, and so has no say.
        fs::remove(folder / "a.txt");
        QVERIFY(capped({}, family) == family);
        const DatasetItem item = fitted(folder).items.at(0);
        QCOMPARE(item.usage.windows.at(0).bucket, (Bucket{9, 64, 96}));
        QVERIFY(item.problems.empty());
    }

    void whatTheModelWouldLearnByMistakeIsFlagged() {
        const QString card = "testsrc2=s=160x96:r=16:d=1";
        QCOMPARE(flagsOf(card, "a.mp4", {"data.width=320", "data.height=192"}), "media_enlarged");
        QCOMPARE(flagsOf(card, "a.mp4", {"data.fps=24"}), "media_stutters");
        QCOMPARE(flagsOf("testsrc2=s=160x96:r=24000/1001:d=1", "a.mp4", {"data.fps=24"}), "");
        QCOMPARE(flagsOf(card + ",setfield=tff -flags +ilme+ildct -c:v libx264", "a.mts"), "media_interlaced");
        const Settings keep{"data.black_bars=keep"};
        QCOMPARE(flagsOf(card + ",pad=160:128:0:16", "a.mp4", keep), "media_has_bars");
        QCOMPARE(flagsOf(card + ",pad=256:96:48:0,fade=in:0:6", "a.mp4", keep), "media_has_bars");
        QCOMPARE(flagsOf(card + ",pad=256:96:48:0 -frames:v 1", "a.png", keep), "media_has_bars");
        // A fade, a night sky and an object on a black ground are no bars.
        for (const char* filter : {",fade=in:0:6", ",pad=160:128:0:32", ",pad=256:160:48:32"})
            QCOMPARE(flagsOf(card + filter, "a.mp4", keep), "");
    }

    void digitsInATranscriptAreFlagged() {
        Scratch folder;
        Speech().say(1).write(folder / "a.wav");
        for (const auto& [words, codes] :
             {std::pair("In 1465.", "transcript_has_digits"), std::pair("第３章", "transcript_has_digits"),
              std::pair("[hao3]，好！", "")}) {
            folder.write("a.txt", words);
            const DatasetItem item = fitted(folder).items.at(0);
            QVERIFY(item.usable);
            QCOMPARE(codesOf(item.problems), codes);
        }
    }

    void repeatsInFolderNamesAreFollowedExceptByAnEarlierJob() {
        Scratch folder;
        const std::string clip = starterClip();
        for (const char* name : {"2_kt lamp/a.mp4", "20_1girl/b.mp4"}) folder.write(name, clip);
        const auto repeats = [&](const Settings& settings) {
            const Dataset dataset = fitted(folder, settings);
            return std::pair(dataset.items.at(0).usage.repeats, dataset.items.at(1).usage.repeats);
        };
        QCOMPARE(repeats({}), std::pair(2, 20));
        QCOMPARE(codesOf(fitted(folder).notes), "folder_repeats_followed");
        QCOMPARE(repeats({"data.repeats=3"}), std::pair(3, 3));
        QCOMPARE(repeats({"data.repeats=1", R"(data.from_manifest=["size", "length", "repeats"])"}), std::pair(1, 1));
        folder.write("2024_trip/c.mp4", clip);
        QCOMPARE(repeats({}), std::pair(1, 1));
        QCOMPARE(codesOf(fitted(folder).notes), "folder_repeats_ignored");
    }

    void aJobThatResumesKeepsItsEarlierChoices() {
        const JobFile earlier =
            jobWith({"data.width=832", "data.fps=16", "data.windows=1", R"(data.from_manifest=["size", "repeats"])"});
        JobFile file = jobWith({"data.fps=8", "data.repeats=2"});
        inheritDataChoices(file, earlier);
        QVERIFY(file.values() == (Json{{"data.width", 832},
                                       {"data.fps", 8},
                                       {"data.windows", 1},
                                       {"data.black_bars", "keep"},
                                       {"data.masks", "none"},
                                       {"data.repeats", 2},
                                       {"data.from_manifest", {"size"}}}));
    }

    void oneLineSaysWhatIsLeftOut() {
        Scratch folder;
        makeNumberedClip(folder / "a.mp4", 2, 16);
        QVERIFY(!DatasetSummary::of(fitted(folder)).describeLeftOut());
        folder.write("b.mp4", readFile(folder / "a.mp4"));
        folder.write("c.mp4", "");
        QCOMPARE(DatasetSummary::of(fitted(folder)).describeLeftOut()->text(Language::English),
                 "2 of 3 are left out (Unreadable file: 1, Duplicate: 1).");
    }

    /// The files are deleted after the first range, so only a reader that stayed open can give the others.
    void rangesOfAFileThatCannotSeekAreDecodedInOnePass() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mts", 40, 16, "-c:v libx264");
        const QByteArray bytes = runFfmpeg("-f lavfi -i sine=r=16000:d=3 -f s16le -", {});
        runFfmpeg("-f s16le -ar 16000 -i - {}", folder / "a.aiff", bytes);
        RangeDecoder decoder;
        QByteArray heard;
        for (int part = 0; part < 3; ++part) {
            const int first = 12 * part;
            QCOMPARE(numbersOf(decoder.frames(folder / "a.mts", {3, 32, 32}, 16, first / 16.0)),
                     (std::vector{first, first + 1, first + 2}));
            for (const float sample : decoder.sound(folder / "a.aiff", part, 1).samples) {
                const auto value = static_cast<std::int16_t>(sample * 32768);
                heard.append(reinterpret_cast<const char*>(&value), sizeof value);
            }
            for (const char* name : {"a.mts", "a.aiff"}) fs::remove(folder / name);
        }
        QVERIFY(heard == bytes);
    }
};

const Suite<DatasetFitTests> kDatasetFitSuite;

}  // namespace danlu::test

#include "dataset_fit_test.moc"
