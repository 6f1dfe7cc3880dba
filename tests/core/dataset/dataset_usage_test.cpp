#include <QFloat16>  // QCOMPARE asks whether a Json converts to it.
#include <QTest>

#include "dataset/marks.h"
#include "dataset/media/frame_reader.h"
#include "dataset/report.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// What a job's settings, a manifest's and the user's marks make of a dataset.
class DatasetUsageTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static Dataset under(const fs::path& path, const Settings& settings, const MeasureCaption& measure = {}) {
        JobFile job;
        for (const std::string& setting : settings) job.assign(setting);
        Dataset dataset = scanDataset(path);
        applyTarget(dataset, Target::from(job, {}, {}, &dataset), measure);
        return dataset;
    }

    /// "first frame+length" for each window, at 16 fps.
    static std::string cutsOf(const DatasetItem& item) {
        std::string text;
        for (const Window& window : item.usage.windows) {
            text += (text.empty() ? "" : " ") + std::to_string(std::lround(window.startSeconds * 16)) + "+" +
                    std::to_string(window.bucket.frames);
        }
        return text;
    }

    /// A clip of 40 frames at 16 fps.
    static fs::path addClip(Scratch& folder, const std::string& name, const std::string& caption) {
        folder.write(name + ".txt", caption);
        makeNumberedClip(folder / (name + ".mp4"), 40, 16);
        return folder / (name + ".mp4");
    }

    static void mark(const fs::path& clip, const Marks& marks) {
        EditHistory().perform(changesFor(std::vector<MarkEdit>{{clip, marks}}));
    }

private Q_SLOTS:
    void windowsShareTheChanceOfTheirBucket() {
        Scratch folder;
        folder.write("a.txt", "x");
        runFfmpeg("-f lavfi -i color=red:size=256x144:rate=16 -frames:v 40 {}", folder / "a.mp4");
        const DatasetItem item = under(folder.path(), {"data.bucket_config={ 144p.9 = [0.5, 2] }",
                                                       "data.frame_interval=2", "data.windows=5"})
                                     .items[0];
        QCOMPARE(cutsOf(item), "0+9 22+9");
        QVERIFY(item.usage.windows[0].chance->covers(0.24) && !item.usage.windows[0].chance->covers(0.25));
        QVERIFY(item.usage.windows[1].chance->covers(0.25) && !item.usage.windows[1].chance->covers(0.5));
    }

    void theReportShowsUsableFramesTheBucketAndTheCrop() {
        Scratch folder;
        folder.write("a.txt", "x");
        runFfmpeg("-f lavfi -i color=red:size=854x482:rate=24 -vf format=yuv444p,crop=853:481 -frames:v 60 {}",
                  folder / "a.mp4");
        const Json report = datasetReport(under(folder.path(), {"data.frames=57"}));
        QCOMPARE(report["items"][0]["usable_frames"], Json(40));
        QCOMPARE(report["items"][0]["windows"], Json::parse(R"([{"width": 832, "height": 480, "frames": 37,
            "start_seconds": 0, "crop": {"left": 9, "top": 0, "width": 834, "height": 481}}])"));
        QCOMPARE(report["buckets"], Json::parse(R"([{"width": 832, "height": 480, "frames": 37, "samples": 1}])"));
        QCOMPARE(report["durations"][2], Json({{"from_seconds", 2}, {"clips", 1}}));
    }

    void aClipsOwnTrimGoesBeforeTheJobs() {
        Scratch folder;
        const fs::path clip = addClip(folder, "a", "x");
        const auto item = [&](const Settings& settings) { return under(folder.path(), settings).items.at(0); };
        QCOMPARE(cutsOf(item({})), "0+37");
        QCOMPARE(cutsOf(item({"data.trim_start=0.5", "data.trim_end=1.5"})), "8+13");
        QCOMPARE(cutsOf(item({"data.frames=9", "data.windows=2"})), "0+9 31+9");
        QCOMPARE(codesOf(item({"data.trim_start=3"}).problems), "trim_leaves_nothing");
        QVERIFY(!item({"data.trim_start=3"}).usable);
        QCOMPARE(refusal([&] { item({"data.trim_start=2", "data.trim_end=1"}); }).code, "trim_empty");
        mark(clip, {.fromSeconds = 2});
        QCOMPARE(cutsOf(item({"data.trim_end=1"})), "32+5");
    }

    void musubisWaysOfCutting_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<QString>("cuts");
        // The examples of musubi-tuner's docs/dataset_config.md, which are for a clip of 40 frames too.
        QTest::newRow("head") << "target_frames = [1, 13, 25]" << "0+1 0+13 0+25";
        QTest::newRow("chunk") << "target_frames = [13, 25]\nframe_extraction = 'chunk'" << "0+13 13+13 26+13 0+25";
        QTest::newRow("slide") << "target_frames = [1, 13, 25]\nframe_extraction = 'slide'\nframe_stride = 10"
                               << "0+1 10+1 20+1 30+1 0+13 10+13 20+13 0+25 10+25";
        QTest::newRow("uniform") << "target_frames = [1, 13, 25]\nframe_extraction = 'uniform'\nframe_sample = 4"
                                 << "0+1 13+1 26+1 39+1 0+13 9+13 18+13 27+13 0+25 5+25 10+25 15+25";
        QTest::newRow("full") << "frame_extraction = 'full'" << "0+37";
        QTest::newRow("full, limited") << "frame_extraction = 'full'\nmax_frames = 21" << "0+21";
        QTest::newRow("too short for one") << "target_frames = [13, 81]" << "0+13";
        QTest::newRow("too short for all") << "target_frames = [81]" << "0+37";
    }

    void musubisWaysOfCutting() {
        QFETCH(const QString, keys);
        QFETCH(const QString, cuts);
        Scratch folder;
        addClip(folder, "a", "x");
        const fs::path file = folder.write("set.toml", "[[datasets]]\nvideo_directory = '.'\n" + keys.toStdString());
        QCOMPARE(cutsOf(under(file, {}).items.at(0)), cuts.toStdString());
    }

    void eachMusubiDatasetKeepsItsSettingsUnlessTheJobSetsThem() {
        Scratch folder;
        addClip(folder, "a", "x");
        const fs::path file =
            folder.write("set.toml",
                         "[general]\nresolution = [64, 64]\n"
                         "[[datasets]]\nvideo_directory = '.'\ntarget_frames = [33]\nnum_repeats = 3\n"
                         "[[datasets]]\nvideo_directory = '.'\ntarget_frames = [1]\nresolution = 256\n");
        const auto uses = [&](const Settings& settings) {
            Json all;
            for (const DatasetItem& item : under(file, settings).items) {
                const Bucket bucket = item.usage.windows.at(0).bucket;
                all.push_back({item.usable, bucket.width, bucket.frames, item.usage.repeats});
            }
            return all.dump();
        };
        QCOMPARE(uses({}), "[[true,64,33,3],[true,256,1,1]]");
        QCOMPARE(uses({"data.width=32", "data.height=32", "data.repeats=2"}), "[[true,32,33,2],[true,32,1,2]]");
        QCOMPARE(uses({"data.frames=9", R"(data.from_manifest=["size"])"}), "[[true,64,9,1],[true,256,9,1]]");
        for (const char* wrong : {"resolution = [1, 2, 3]", "num_repeats = 'many'", "frame_extraction = 'tail'"}) {
            folder.write("set.toml", std::string("[[datasets]]\nvideo_directory = '.'\n") + wrong);
            QCOMPARE(refusal([&] { scanDataset(file); }).code, "musubi_value_invalid");
        }
    }

    void aCaptionPastTheLimitIsFlaggedAndStillTrains() {
        Scratch folder;
        addClip(folder, "a", "1234");
        const auto withLimit = [&](int limit) {
            const auto measure = [=](const std::string& text) {
                return CaptionLength{static_cast<int>(text.size()), limit};
            };
            return under(folder.path(), {}, measure).items.at(0);
        };
        QCOMPARE(codesOf(withLimit(4).problems), "");
        QCOMPARE(codesOf(withLimit(3).problems), "caption_past_limit");
        QVERIFY(withLimit(3).usable);
        const auto onlyTheEnd = [](const std::string&) { return CaptionLength{1, 200}; };
        QCOMPARE(codesOf(under(folder.path(), {}, onlyTheEnd).items.at(0).problems), "caption_unread");
    }

    void excludingOrTrimmingTheOriginalLetsItsCopyTrain() {
        Scratch folder;
        const fs::path original = addClip(folder, "a", "x");
        addClip(folder, "b", "x");
        const auto problems = [&] { return datasetReport(under(folder.path(), {}))["problems"].dump(); };
        QCOMPARE(problems(), R"({"duplicate":1})");
        mark(original, {.excluded = true});
        QCOMPARE(problems(), R"({"excluded":1})");
        QVERIFY(!scanDataset(folder.path()).items.at(0).usable);
        mark(original, {.fromSeconds = 1});
        QCOMPARE(problems(), "{}");
    }

    void aPlayerGetsTheFramesOfTrainingInAnyOrder() {
        const Scratch folder;
        for (const char* name : {"a.mp4", "a.mkv", "a.avi"}) {
            makeNumberedClip(folder / name, 240, 16, "-g 24");
            const Bucket bucket{113, 32, 32};
            FrameReader reader(folder / name, bucket, 8, 0.5);
            Frames read{.count = 7, .height = 32, .width = 32};
            for (const int index : {3, 4, 4, 60, 112, 0, 90}) reader.append(index, read.rgb_THWC);
            QCOMPARE(numbersOf(read), (std::vector{14, 16, 16, 128, 232, 8, 188}));
        }
    }
};

const Suite<DatasetUsageTests> kDatasetUsageSuite;

}  // namespace danlu::test

#include "dataset_usage_test.moc"
