#include <QTest>

#include "dataset/buckets/groups.h"
#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "dataset/media/frame_reader.h"
#include "dataset/parts/cuts.h"
#include "dataset/parts/item_export.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splitting.h"
#include "dataset/quality/quality_flags.h"
#include "dataset/report.h"
#include "dataset/scenes/scene_detection.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// From raw footage to items: scenes, cuts, crops, flags, groups and export.
class ScenesTests : public QObject {
    Q_OBJECT

    /// Two shots of two seconds at 25 fps, [a] and [b], go through these filters.
    static void makeVideo(const fs::path& file, const QString& filters) {
        runFfmpeg("-filter_complex testsrc2=s=96x64:d=2[a];smptehdbars=s=96x64:d=2[b];" + filters + " {}", file);
    }

    static Dataset fitted(const fs::path& path, const std::vector<std::string>& settings = {}) {
        JobFile job;
        for (const std::string& setting : settings) job.assign(setting);
        Dataset dataset = scanDataset(path, {}, {.caption = "x"});
        applyTarget(dataset, Target::from(job, {}, {dataset.medium()}, &dataset));
        return dataset;
    }

    /// Each item's first frame at 25 fps, caption and marks.
    static std::string stateOf(const fs::path& path) {
        std::string state;
        for (const DatasetItem& item : scanDataset(path).items) {
            state += std::to_string(std::lround(rangeOf(item).startSeconds * 25)) + " " + item.trainedCaption() +
                     (item.marks.excluded ? " excluded;" : ";");
        }
        return state;
    }

private Q_SLOTS:
    void transitionsAreFound_data() {
        QTest::addColumn<QString>("filters");
        QTest::addColumn<QList<int>>("frames");
        QTest::addColumn<int>("tolerance");
        QTest::newRow("cut") << "[a][b]concat" << QList{0, 50, 50, 100} << 0;
        QTest::newRow("fade") << "[a]fade=out:38:10[c];[b]fade=in:2:10[d];[c][d]concat" << QList{0, 39, 62, 100} << 1;
        QTest::newRow("dissolve") << "[a][b]xfade=offset=1.2:duration=0.6" << QList{0, 31, 45, 80} << 1;
        QTest::newRow("flash") << "[b]nullsink;[a]eq=brightness=0.8:enable='between(n,20,21)'" << QList<int>() << 0;
        QTest::newRow("pan") << "[b]nullsink;[a]scroll=h=0.08" << QList<int>() << 0;
        // Longer than the frames that are held at once, with a blank across the place where they are exchanged.
        QTest::newRow("long") << "[a]nullsink;smptebars=s=96x64:r=5:d=340,tpad=stop=500[c];[b]fps=5[d];[c][d]concat"
                              << QList{0, 8500, 11000, 11050} << 0;
    }

    void transitionsAreFound() {
        QFETCH(QString, filters);
        QFETCH(QList<int>, frames);
        QFETCH(int, tolerance);
        const Scratch folder;
        makeVideo(folder / "a.mp4", filters + " -preset ultrafast -pix_fmt yuv420p");
        QList<int> found;
        for (const FilePart& scene : detectScenes(folder / "a.mp4"))
            found << qRound(scene.fromSeconds * 25) << qRound(scene.toSeconds * 25);
        QVERIFY2(std::ranges::equal(found, frames, [&](int a, int b) { return std::abs(a - b) <= tolerance; }),
                 toLine(std::vector(found.begin(), found.end())).c_str());
    }

    void noSampleCrossesACut() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mp4", 60, 24);
        for (const int cut : {13, 20, 26, 37}) {
            EditHistory history;
            history.perform(changesToAddCut(scanned(folder / "a.mp4"), (cut + 0.3) / 24));
            for (const char* rate : {"data.fps=8", "data.fps=16", "data.fps=24", "data.fps=30"}) {
                const Dataset dataset = fitted(folder.path(), {rate, "data.frames=5"});
                for (const DatasetItem& scene : dataset.items) {
                    for (const Window& window : scene.usage.windows) {
                        const Frames frames =
                            decodeFrames(scene.path, window.bucket, scene.usage.fps, window.startSeconds);
                        for (const int number : numbersOf(frames)) QCOMPARE(number >= cut, scene.captionPlace.row == 1);
                    }
                }
                QCOMPARE(DatasetSummary::of(dataset).usable, 2);
            }
            history.undo();
        }
    }

    void scenesKeepTextsAndMarksThroughEveryEdit() {
        Scratch folder;
        makeVideo(folder / "a.mp4", "[a][b]concat");
        folder.write("a.txt", "whole");
        const auto item = [&](int index) { return scanDataset(folder.path()).items.at(index); };
        EditHistory history;
        history.perform(changesFor(std::vector<MarkEdit>{{folder / "a.mp4", {.toSeconds = 1.6}}}));
        QVERIFY(findSplits(scanDataset(folder.path()).items, [](double done, double) { return done < 1; }).isCancelled);
        history.perform(findSplits(scanDataset(folder.path()).items).changes);
        QCOMPARE(stateOf(folder.path()), "0 whole;50 whole excluded;");
        const Json second = datasetReport(fitted(folder.path()))["items"][1];
        QVERIFY(second["start_seconds"] == 2 && second["seconds"] == 2 && second["windows"][0]["start_seconds"] == 2);

        history.perform(changesFor(
            std::vector<CaptionEdit>{{item(0).captionPlace, "", "One."}, {item(1).captionPlace, "", "Two."}}));
        history.perform(changesToMoveCut(item(1), PartEdge::Start, 2.4));
        history.perform(changesToAddCut(item(0), 0.4));
        QCOMPARE(stateOf(folder.path()), "0 One.;10 One.;60 Two. excluded;");
        QCOMPARE(item(1).marks.toSeconds, 1.2);
        QCOMPARE(refusal([&] { changesToMoveCut(item(0), PartEdge::End, 2.39); }).code, "cut_too_near");
        history.perform(changesToRemoveCut(item(1)));
        QCOMPARE(stateOf(folder.path()), "0 One.;10 One. Two.;");
        history.perform(changesToJoin(scanDataset(folder.path()).items));
        QCOMPARE(stateOf(folder.path()), "0 whole;");
        history.perform(findSplits(scanDataset(folder.path()).items).changes);
        QCOMPARE(stateOf(folder.path()), "0 One.;10 One. Two.;");
        while (history.canUndo()) history.undo();
        QVERIFY(!fs::exists(folder / kSplitsFileName) && !fs::exists(folder / kMarksFileName));
    }

    void aDraftIsWrittenAgainOnceItsSceneIsCutAnew() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mp4", 96, 24);
        const auto item = [&](int index) { return scanDataset(folder.path()).items.at(index); };
        const auto draftWhatIsWanted = [&] {
            DraftWriter writer;
            for (const DatasetItem& scene : scanDataset(folder.path()).items) {
                if (wantsDraft(scene)) writer.add(scene, "Drafted.", {.model = "eyes", .recipe = "same"});
            }
            return writer.finish().written;
        };
        EditHistory history;
        history.perform(changesToAddCut(item(0), 2));
        QCOMPARE(draftWhatIsWanted(), 2);
        history.perform(changesToMoveCut(item(1), PartEdge::Start, 2.125));
        QCOMPARE(draftWhatIsWanted(), 0);
        history.perform(changesToMoveCut(item(1), PartEdge::Start, 3));
        QCOMPARE(draftWhatIsWanted(), 2);
        history.perform(changesToAddCut(item(0), 1));
        QCOMPARE(draftWhatIsWanted(), 2);
        history.perform(changesToRemoveCut(item(0)));
        QCOMPARE(draftWhatIsWanted(), 1);
        history.perform(changesFor(std::vector<CaptionEdit>{{item(0).captionPlace, "Drafted.", "Mine."}}));
        history.perform(changesToMoveCut(item(1), PartEdge::Start, 2));
        QCOMPARE(draftWhatIsWanted(), 1);
        QCOMPARE(item(0).caption, "Mine.");
    }

    void aFileThatFailsIsListedAndTheRestAreSplit() {
        Scratch folder;
        for (const char* name : {"a.mp4", "b.mp4"}) makeVideo(folder / name, "[a][b]concat");
        const Dataset dataset = scanDataset(folder.path());
        folder.write("a.mp4", "gone");
        const Splitting found = findSplits(dataset.items);
        QVERIFY(found.files == 1 && found.parts == 2 && codesOf(found.failures) == "split_failed");
    }

    void aCropIsTakenFromThePictureAsItIsShown() {
        const Scratch folder;
        runFfmpeg("-f rawvideo -pix_fmt rgb24 -s 64x32 -i - -pix_fmt yuv420p {}", folder / "a.mp4", quadrants(64, 32));
        for (const int degrees : {0, 90, 180, 270}) {
            const fs::path file = folder / (std::to_string(degrees) + ".mp4");
            runFfmpeg(QString("-i %1 -c copy -metadata:s:v rotate=%2 {}").arg((folder / "a.mp4").c_str()).arg(degrees),
                      file);
            const Frames whole = decodeThumbnail(file, 64);
            for (int corner = 0; corner < 4; ++corner) {
                const Crop crop{corner % 2 * whole.width / 2, corner / 2 * whole.height / 2, whole.width / 2,
                                whole.height / 2};
                QCOMPARE(quadrantsOf(decodeFrames(file, {1, 16, 16}, 0, 0, crop)),
                         std::string(4, quadrantsOf(whole)[corner]));
            }
        }
    }

    void barsAreCroppedToThePixelUnlessTheUserCrops() {
        const Scratch folder;
        runFfmpeg("-f lavfi -i testsrc2=s=640x268:d=0.4,eq=brightness=0.2,pad=640:360:0:46 {}", folder / "a.mp4");
        QCOMPARE(toLine(datasetReport(fitted(folder.path()))["items"][0]["crop"]).c_str(),
                 toLine(jsonOf(Crop{0, 46, 640, 268})).c_str());
        QVERIFY(!fitted(folder.path(), {"data.black_bars=keep"}).items.at(0).usage.region);
        EditHistory().perform(changesFor(std::vector<MarkEdit>{{folder / "a.mp4", {.crop = Crop{512, 64, 500, 256}}}}));
        const Json window = datasetReport(fitted(folder.path()))["items"][0]["windows"][0];
        QVERIFY(window["crop"] == jsonOf(Crop{512, 64, 128, 256}) && window["width"] == 128 && window["height"] == 256);
    }

    void aSceneWithBarsOfItsOwnIsCropped() {
        const Scratch folder;
        makeVideo(folder / "a.mp4", "[a]scale=48:64,eq=brightness=0.2,pad=96:64:24:0,setsar=1[c];[b][c]concat");
        EditHistory().perform(findSplits(scanDataset(folder.path()).items).changes);
        const Dataset dataset = fitted(folder.path());
        QVERIFY(!dataset.items.at(0).usage.region);
        QCOMPARE(dataset.items.at(1).usage.region, (Crop{24, 0, 48, 64}));
    }

    void stillsAndClipsGetTheirOwnSizes() {
        const Scratch folder;
        runFfmpeg("-f lavfi -i testsrc2=s=320x240:r=16:d=1 {}", folder / "a.mp4");
        runFfmpeg("-f lavfi -i testsrc2=s=1512x2016 -frames:v 1 {}", folder / "b.jpg");
        const auto bucketOf = [&](int index, const std::vector<std::string>& settings) {
            return nameOf(fitted(folder.path(), settings).items.at(index).usage.windows.at(0).bucket);
        };
        QCOMPARE(bucketOf(0, {}), "320x240x13");
        QCOMPARE(bucketOf(1, {}), "880x1168x1");
        QCOMPARE(bucketOf(1, {"data.width=480", "data.height=640"}), "480x640x1");
        JobFile job;
        for (const char* setting : {"data.still_width=600", "data.still_repeats=3"}) job.assign(setting);
        job.set("data.sources", Json::array({{{"path", folder.path().string()}, {"repeats", 2}}}));
        Dataset dataset = scanDataset(folder.path(), {}, {.caption = "x"});
        const std::vector<Target> targets = Target::ofSources(job, {}, {Medium::Video}, &dataset);
        applyTarget(dataset, targets.at(0));
        const std::vector<SourceGroup> groups = groupsOf(dataset, targets.at(0));
        QVERIFY(groups.at(0).samples == 1 && groups.at(1).samples == 3 && groups.at(1).size == (Bucket{1, 600, 600}));
        QCOMPARE(groupsOf(dataset, targets.at(1)).at(1).repeats, 2);
    }

    void flawsAreFlaggedAndOneOfNearCopiesStays() {
        const Scratch folder;
        for (const auto& [name, source] :
             {std::pair("a.mp4", "testsrc2=s=160x120:d=1,scale=120:90"), std::pair("b.mp4", "testsrc2=s=160x120:d=1"),
              std::pair("c.mp4", "testsrc2=s=160x120:d=1,gblur=sigma=4:steps=6"),
              std::pair("d.mp4", "smptebars=s=160x120:d=1"),
              std::pair("e.mp4", "testsrc2=s=160x120:d=1,lutrgb=val/10:val/10:val/10"),
              std::pair("f.mp4", "testsrc2=s=160x120:d=1,hflip")}) {
            runFfmpeg(QString("-f lavfi -i %1 {}").arg(source), folder / name);
        }
        const auto flags = [](const fs::path& path, Dataset& dataset) {
            dataset = scanDataset(path, {}, {.caption = "x"});
            flagQuality(dataset);
            std::string codes;
            for (const DatasetItem& item : dataset.items) codes += codesOf(item.problems) + ";";
            return QString::fromStdString(codes);
        };
        Dataset dataset;
        QCOMPARE(flags(folder.path(), dataset), "media_nearly_repeated;;media_blurred;media_frozen;media_dark;;");
        EditHistory().perform(changesToExcludeFlagged(dataset.items));
        QCOMPARE(flags(folder.path(), dataset), "item_excluded;;item_excluded;item_excluded;item_excluded;;");
        // These differ only in one small shape or its colour.
        QCOMPARE(flags(sourceFolder() / "resources/starter/dataset", dataset), QString(24, ';'));
    }

    void scenesAreExportedFrameForFrame() {
        Scratch folder;
        const Scratch output;
        makeNumberedClip(folder / "a.mp4", 12, 24);
        EditHistory().perform(changesToAddCut(scanned(folder / "a.mp4"), 5 / 24.0));
        folder.write("a.txt", "whole");
        const Dataset dataset = scanDataset(folder.path());
        QCOMPARE(refusal([&] { exportItems(dataset, folder / "out"); }).code, "export_inside_dataset");
        QCOMPARE(exportItems(dataset, output.path()).written, 2);
        QCOMPARE(exportItems(dataset, output.path()).alreadyThere, 2);
        QCOMPARE(readFile(output / "a-002.txt"), "whole\n");
        const QByteArray rgb = runFfmpeg("-i {} -f rawvideo -pix_fmt rgb24 -", output / "a-002.mp4");
        QCOMPARE(rgb.size(), 7 * 32 * 32 * 3);
        QCOMPARE(numbersOf({7, 32, 32, 24, {rgb.begin(), rgb.end()}}), (std::vector{5, 6, 7, 8, 9, 10, 11}));
    }

    void anExportPairsNothingWithAFileThatWasThere() {
        Scratch folder;
        Scratch output;
        makeNumberedClip(folder / "a.mp4", 36, 24);
        for (const double seconds : {1.0, 0.5})
            EditHistory().perform(changesToAddCut(scanDataset(folder.path()).items.at(0), seconds));
        folder.write("a.txt", "whole");
        output.write("a-001.mp4", "another clip");
        output.write("a-002.txt", "another caption");
        output.write("a-003.txt", "whole\n");
        const ExportOutcome outcome = exportItems(scanDataset(folder.path()), output.path());
        QVERIFY(outcome.written == 1 && outcome.alreadyThere == 2 && fs::exists(output / "a-003.mp4"));
        QVERIFY(!fs::exists(output / "a-001.txt") && !fs::exists(output / "a-002.mp4"));
        QCOMPARE(readFile(output / "a-001.mp4") + readFile(output / "a-002.txt"), "another clipanother caption");
    }

    void anExportedSceneKeepsItsOwnSoundInStereo() {
        const Scratch folder;
        const Scratch output;
        // The left channel sounds from 1.5 s on, and the right one never.
        runFfmpeg("-f lavfi -i testsrc=32x32:24:d=2 -f lavfi -i aevalsrc=gte(t\\,1.5)*sin(3000*t)/2|0:s=44100:d=2 {}",
                  folder / "a.mp4");
        EditHistory().perform(changesToAddCut(scanned(folder / "a.mp4"), 1));
        QCOMPARE(exportItems(scanDataset(folder.path()), output.path()).written, 2);
        const QByteArray bytes = runFfmpeg("-i {} -vn -ar 8000 -f s8 -", output / "a-002.mp4");
        QVERIFY(std::abs(bytes.size() / 2 - 8000) < 200);
        std::vector<qsizetype> loud;
        for (qsizetype index = 0; index < bytes.size(); ++index) {
            if (std::abs(static_cast<signed char>(bytes[index])) > 30) loud.push_back(index);
        }
        QVERIFY(!loud.empty() && std::abs(loud.front() / 2 - 4000) < 40);
        QVERIFY(std::ranges::all_of(loud, [](qsizetype index) { return index % 2 == 0; }));
    }
};

const Suite<ScenesTests> kScenesSuite;

}  // namespace danlu::test

#include "scenes_test.moc"
