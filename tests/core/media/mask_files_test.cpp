#include "dataset/masks/mask_files.h"

#include <QTest>

#include "dataset/masks/mask_reader.h"
#include "dataset/parts/cuts.h"
#include "dataset/parts/item_export.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class MaskFilesTests : public QObject {
    Q_OBJECT

    /// `source` is one of ffmpeg's filter graphs.
    static void draw(const fs::path& file, const QString& source, int frames = 1, const QString& options = {}) {
        makeFolder(file.parent_path());
        runFfmpeg(QString("-f lavfi -i %1 -frames:v %2 %3{}").arg(source).arg(frames).arg(options), file);
    }

    /// White in its left half, and black in its right.
    static QString halves(const char* size) {
        return QString("color=black:s=%1,format=gray,geq=255*lt(X\\,W/2)").arg(size);
    }

    /// Each frame is 10 levels lighter than the one before.
    static QString ramp(int fps) { return QString("color=black:s=64x32:r=%1,format=gray,geq=10*N").arg(fps); }

    static Dataset scan(const fs::path& path, const MaskSearch& search = {}) {
        return scanDataset(path, {}, {.caption = "x", .masks = search});
    }

    static std::vector<int> rowOf(const DatasetItem& item, const std::optional<Crop>& region = {}) {
        const Bucket size = region ? Bucket{1, region->height, region->width} : Bucket{1, 32, 64};
        const std::vector<std::uint8_t> levels = MaskReader(item.mask.value(), size, 0, 0, region).levelsAt(0);
        return {levels[0], levels[size.width / 4], levels[3 * size.width / 4]};
    }

private Q_SLOTS:
    static void masksArePairedAndNeverTakenForItems() {
        Scratch folder;
        draw(folder / "a.jpg", "testsrc=s=64x32");
        draw(folder / "b.png", "smptebars=s=64x32");
        for (const char* name : {"A-MaskLabel.PNG", "gone-masklabel.png"}) draw(folder / name, halves("64x32"));
        const Dataset dataset = scan(folder.path());
        QCOMPARE(dataset.items.size(), 2U);
        QCOMPARE(rowOf(dataset.items[0]), (std::vector{255, 255, 0}));
        QVERIFY(!dataset.items[1].mask);
        QCOMPARE(codesOf(dataset.notes), "masks_unused");
        QVERIFY(scan(folder / "a.jpg").items.at(0).mask.has_value());

        folder.write("metadata.csv", "video,prompt\na.jpg,one\nA-MaskLabel.PNG,two\nb.png,three\n");
        const Dataset listed = scan(folder.path(), {.kind = MaskSearch::Kind::None});
        QCOMPARE(listed.items.size(), 2U);
        QVERIFY(!listed.items[0].mask && listed.notes.empty());
    }

    static void aWrongMaskIsNamed_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("source");
        QTest::addColumn<int>("frames");
        QTest::addColumn<QString>("problem");
        QTest::addColumn<bool>("trains");
        QTest::newRow("shape") << "png" << halves("32x64") << 1 << "mask_wrong_size" << false;
        QTest::newRow("scaled") << "png" << halves("32x16") << 1 << "mask_scaled" << true;
        QTest::newRow("black") << "png" << "color=black:s=64x32" << 1 << "mask_black" << true;
        QTest::newRow("short") << "mp4" << ramp(10) << 19 << "mask_wrong_length" << false;
        QTest::newRow("long") << "mp4" << ramp(10) << 25 << "mask_wrong_length" << false;
        QTest::newRow("half the rate") << "mp4" << ramp(5) << 10 << "" << true;
        QTest::newRow("damaged") << "png" << "" << 0 << "mask_unreadable" << false;
    }

    static void aWrongMaskIsNamed() {
        QFETCH(const QString, name);
        QFETCH(const QString, source);
        QFETCH(const int, frames);
        QFETCH(const QString, problem);
        QFETCH(const bool, trains);
        Scratch folder;
        draw(folder / "a.mp4", "testsrc=s=64x32:r=10", 20);
        const fs::path mask = folder / ("a-masklabel." + name.toStdString());
        frames > 0 ? draw(mask, source, frames) : writeFileAtomically(mask, "not a picture");
        const DatasetItem item = scan(folder.path()).items.at(0);
        QCOMPARE(codesOf(item.problems), problem.toStdString());
        QCOMPARE(item.usable, trains);
    }

    static void aMaskFollowsTheCropAlsoIfItIsSmaller() {
        for (const char* size : {"64x32", "32x16"}) {
            Scratch folder;
            draw(folder / "a.png", "testsrc=s=64x32");
            draw(folder / "a-masklabel.png", halves(size));
            const DatasetItem item = scan(folder.path()).items.at(0);
            QCOMPARE(rowOf(item, Crop{28, 0, 32, 32}), (std::vector{255, 0, 0}));
            QCOMPARE(rowOf(item, Crop{0, 8, 24, 24}), (std::vector{255, 255, 255}));
        }
    }

    static void aMovingMaskFollowsScenesAndIsExportedWithThem() {
        Scratch folder;
        draw(folder / "in/a.mp4", "testsrc=s=64x32:r=10", 20);
        // It has the clip's frames at another rate.
        draw(folder / "in/a-masklabel.mp4", ramp(25), 20, "-pix_fmt yuv420p ");
        EditHistory().perform(changesToAddCut(scan(folder / "in").items.at(0), 1.2, std::nullopt, ""));
        const Dataset scenes = scan(folder / "in");
        QCOMPARE(exportItems(scenes, folder / "out", {}).written, 2);
        const Dataset exported = scan(folder / "out");
        QCOMPARE(exported.items.size(), 2U);
        for (const auto& [item, start] : {std::pair(&scenes.items.at(1), 1.2), {&exported.items.at(1), 0.0}}) {
            MaskReader reader(item->mask.value(), {3, 32, 64}, 5, start);
            for (int frame = 0; frame < 3; ++frame)
                QVERIFY(std::abs(reader.levelsAt(frame)[0] - (120 + 20 * frame)) <= 3);
        }
    }

    static void transparencyIsAMaskOnRequest() {
        Scratch folder;
        const QString cutOut = "color=red:s=64x32,format=rgba,geq=r=255:g=%1:b=%1:a=255*lt(X\\,W/2)";
        draw(folder / "a.png", cutOut.arg(0));
        draw(folder / "b.jpg", "testsrc=s=64x32");
        draw(folder / "c.jpg", "smptebars=s=64x32");
        draw(folder / "c-masklabel.png", cutOut.arg(255));
        QVERIFY(!scan(folder.path()).items.at(0).mask);
        const Dataset dataset = scan(folder.path(), {.kind = MaskSearch::Kind::Transparency});
        QCOMPARE(rowOf(dataset.items.at(0)), (std::vector{255, 255, 0}));
        QCOMPARE(codesOf(dataset.items.at(1).problems), "mask_no_transparency");
        // White on a transparent layer does not become white all over.
        QCOMPARE(rowOf(dataset.items.at(2)), (std::vector{255, 255, 0}));
    }

    static void aCutOutCountsByItsOpacityAndAPaintedLayerByItsLevels() {
        const QString layer = "color=red:s=64x32,format=rgba,geq=r=%1:g=%1:b=%1:a=255*lt(X\\,W/2)";
        for (const auto& [shade, level] : {std::pair("10+X+Y", 255), std::pair("100", 100)}) {
            Scratch folder;
            draw(folder / "in/a.jpg", "testsrc=s=64x32");
            draw(folder / "in/a-masklabel.png", layer.arg(shade));
            const Dataset dataset = scan(folder / "in");
            QCOMPARE(rowOf(dataset.items.at(0)), (std::vector{level, level, 0}));
            QCOMPARE(exportItems(dataset, folder / "out", {}).written, 1);
            QVERIFY(fs::exists(folder / "out/a-masklabel.png"));
        }
    }

    static void aFileNeverTakesANamesakesMaskInSilence() {
        Scratch folder;
        draw(folder / "data/1.jpg", "testsrc=s=64x32");
        draw(folder / "data/more/1.jpg", "smptebars=s=64x32");
        draw(folder / "data/more/2.jpg", "rgbtestsrc=s=64x32");
        for (const char* name : {"masks/1.png", "masks/2.png"}) draw(folder / name, halves("64x32"));
        const Dataset dataset = scan(folder / "data", {.folder = folder / "masks"});
        QVERIFY(dataset.items.at(0).mask && !dataset.items.at(1).mask && dataset.items.at(2).mask);
        QCOMPARE(codesOf(dataset.notes), "masks_lacking");

        fs::rename(folder / "data/more/1.jpg", folder / "data/1.jpeg");
        QCOMPARE(codesOf(scan(folder / "data", {.folder = folder / "masks"}).notes), "masks_shared");
    }

    static void aFolderOfMasksMayLieInTheDataset() {
        Scratch folder;
        draw(folder / "set/a.jpg", "testsrc=s=64x32");
        draw(folder / "b.jpg", "smptebars=s=64x32");
        draw(folder / "masks/set/a.png", halves("64x32"));
        const Dataset dataset = scan(folder.path(), {.folder = folder / "masks"});
        QCOMPARE(dataset.items.size(), 2U);
        QCOMPARE(dataset.items.at(1).mask.value().file, folder / "masks/set/a.png");
        QCOMPARE(codesOf(dataset.notes), "masks_lacking");
        QCOMPARE(refusal([&] { scan(folder.path(), {.folder = folder.path()}); }).code, "mask_folder_is_dataset");
    }
};

const Suite<MaskFilesTests> kMaskFilesSuite;

}  // namespace danlu::test

#include "mask_files_test.moc"
