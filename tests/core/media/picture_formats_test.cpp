#include <QTest>

#include "helpers/clips.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// The files and the expected colours are from tests/reference/pictures.py.
class PictureFormatTests : public QObject {
    Q_OBJECT

    static fs::path golden(const std::string& name) { return sourceFolder() / "tests/golden/pictures" / name; }

    static DatasetItem copyOf(Scratch& folder, const std::string& name) {
        return scanned(folder.write(name, readFile(golden(name))));
    }

private Q_SLOTS:
    void everyFormatIsUprightAndInItsProfilesColours_data() {
        QTest::addColumn<int>("tolerance");
        for (const char* name : {"turned.png", "turned-alpha.png", "turned.tiff", "turned-moving.webp"})
            QTest::newRow(name) << 1;
        // Read without their profile, the colours are off by 25 and more.
        for (const char* name : {"turned.jpg", "turned.webp", "turned.heic", "turned.avif"}) QTest::newRow(name) << 4;
    }

    void everyFormatIsUprightAndInItsProfilesColours() {
        QFETCH(const int, tolerance);
        Scratch folder;
        const DatasetItem item = copyOf(folder, QTest::currentDataTag());
        QVERIFY2(item.problems.empty(), codesOf(item.problems).c_str());
        QCOMPARE(std::pair(item.picture.value().width, item.picture.value().height), std::pair(64, 128));
        const Frames frames = decodeFrames(item.path, {1, 32, 16}, 16);
        const std::vector<Rgb> expected = readJsonFile(golden("expected.json")).at("quadrants");
        for (int quadrant = 0; quadrant < 4; ++quadrant) {
            const int off =
                difference(pixelOf(frames, 4 + quadrant % 2 * 8, 8 + quadrant / 2 * 16), expected.at(quadrant));
            QVERIFY2(off <= tolerance, qPrintable(QString::number(off)));
        }

        fs::resize_file(item.path, fs::file_size(item.path) * 2 / 3);
        QCOMPARE(codesOf(scanned(item.path).problems), "media_damaged");
    }

    void aGreyProfileAppliesAndOneForPrintIsFlagged() {
        const Rgb expected = readJsonFile(golden("expected.json")).at("grey");
        QVERIFY(difference(pixelOf(decodeFrames(golden("linear-grey.png"), {1, 8, 8}, 16), 7, 7), expected) <= 1);
        Scratch folder;
        QCOMPARE(codesOf(copyOf(folder, "cmyk.jpg").problems), "media_profile_lost");
    }

    void anAnimatedWebpKeepsItsTiming() {
        Scratch folder;
        const DatasetItem item = copyOf(folder, "turned-moving.webp");
        QCOMPARE(item.seconds(), 1.0);
        const Frames frames = decodeFrames(item.path, {8, 32, 16}, 8);
        for (int frame = 0; frame < 8; ++frame) QCOMPARE(pixelOf(frames, 4, 8, frame) == Rgb(), frame >= 6);
    }
};

const Suite<PictureFormatTests> kPictureFormatSuite;

}  // namespace danlu::test

#include "picture_formats_test.moc"
