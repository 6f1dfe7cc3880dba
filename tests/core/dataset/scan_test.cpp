#include <sys/stat.h>

#include <QTest>

#include "dataset/limits.h"
#include "dataset/report.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// Every file is accounted for, and a bad one does not stop the others.
class ScanTests : public QObject {
    Q_OBJECT

    static fs::path starter() { return sourceFolder() / "resources/starter/dataset"; }
    static std::string clip(const std::string& name) { return readFile(starter() / (name + ".mp4")); }

private Q_SLOTS:
    void theStarterDatasetIsWholeAndLeavesThePreviewsUnseen() {
        const Dataset dataset = scanDataset(starter());
        QCOMPARE(dataset.items.size(), 24);
        QCOMPARE(codesOf(dataset.notes), "");
        int english = 0;
        for (const DatasetItem& item : dataset.items) {
            QVERIFY(item.usable && item.problems.empty());
            QCOMPARE(chooseBucket(item.picture.value(), {.width = 64, .height = 64, .frames = 81, .fps = 16}, {}),
                     (Bucket{9, 64, 64}));
            QVERIFY(difference(pixelOf(decodeFrames(item.path, {1, 64, 64}, 16), 0, 0), {230, 230, 219}) <= 2);
            QVERIFY(item.path.stem() != "red_circle_left" && item.path.stem() != "blue_triangle_up");
            QVERIFY(item.caption.ends_with(" in paper style") || item.caption.ends_with("，白色风格"));
            english += item.caption.ends_with("style") ? 1 : 0;
        }
        QCOMPARE(english, 12);
    }

    void anEmptyFolderHasNoItemsAndAMissingOneIsRefused() {
        const Scratch folder;
        QVERIFY(scanDataset(folder.path()).items.empty());
        QCOMPARE(refusal([&] { scanDataset(folder / "absent"); }).code, "dataset_missing");
    }

    void eachBadItemHasItsReasonAndTheRestTrains() {
        Scratch folder;
        folder.write("good.mp4", clip("blue_circle_down"));
        folder.write("copy.mp4", clip("blue_circle_down"));
        folder.write("other.mp4", clip("blue_circle_right"));
        folder.write("empty.mp4", "");
        folder.write("page.mp4", "<html>Not found</html>");
        folder.write("photo.psd", "x");
        ::mkfifo((folder / "pipe.mp4").c_str(), 0600);
        runFfmpeg("-f lavfi -i sine=d=0.1 {}", folder / "sound.mp4");
        makeNumberedClip(folder / "moving.webp", 3, 16);
        fs::resize_file(folder / "moving.webp", 60);
        fs::resize_file(folder.write("huge.mp4", "x"), kMostMediaBytes + 1);
        const std::vector<std::pair<std::string, std::string>> rows{
            {"good.mp4,a", ""},
            {"copy.mp4,b", "media_repeated"},
            {"copy.mp4,a", "media_duplicate"},
            {"other.mp4,", "row_caption_missing"},
            {"absent.mp4,a", "media_missing"},
            {"empty.mp4,a", "media_empty"},
            {"page.mp4,a", "media_damaged"},
            {"photo.psd,a", "media_unsupported"},
            {"pipe.mp4,a", "file_unreadable"},
            {"sound.mp4,a", "media_no_picture"},
            {"moving.webp,a", "media_damaged"},
            {"huge.mp4,a", "media_too_large"},
            {",a", "row_path_missing"},
        };
        std::string manifest = "video,prompt\n";
        for (const auto& row : rows) manifest += row.first + "\n";
        const Dataset dataset = scanDataset(folder.write("metadata.csv", manifest));
        QCOMPARE(dataset.items.size(), rows.size());
        for (std::size_t index = 0; index < rows.size(); ++index) {
            QCOMPARE(codesOf(dataset.items[index].problems), rows[index].second);
            QCOMPARE(dataset.items[index].usable, index < 2);
        }
    }

    void aCutOffFileIsFoundBeforeTraining_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        for (const char* name : {"a.mp4", "a.mkv", "a.avi", "a.gif"}) QTest::newRow(name) << name << "-frames:v 48";
        QTest::newRow("mp4 with its index first") << "a.mp4" << "-frames:v 48 -movflags faststart";
        QTest::newRow("fragmented mp4") << "a.mp4" << "-frames:v 48 -movflags frag_keyframe+empty_moov";
        QTest::newRow("a.webm") << "a.webm" << "-frames:v 48 -cpu-used 8 -deadline realtime";
        for (const char* name : {"a.png", "a.jpg", "a.webp", "a.bmp"}) QTest::newRow(name) << name << "-frames:v 1";
    }

    void aCutOffFileIsFoundBeforeTraining() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        runFfmpeg("-f lavfi -i testsrc2=s=96x96:r=16 " + options + " {}", file);
        QVERIFY(scanned(file).usable);
        for (int cut = 0; cut < 6; ++cut) {
            fs::resize_file(file, fs::file_size(file) * 7 / 10);
            const DatasetItem item = scanned(file);
            QCOMPARE(codesOf(item.problems), "media_damaged");
            QVERIFY(!item.usable);
        }
    }

    void anUnfinishedDownloadIsFoundBeforeTraining() {
        Scratch folder;
        runFfmpeg("-f lavfi -i testsrc2=s=96x96:r=16:d=3 {}", folder / "a.mp4");
        std::string bytes = readFile(folder / "a.mp4");
        bytes.replace(bytes.size() / 2, 4096, 4096, '\0');
        QCOMPARE(codesOf(scanned(folder.write("a.mp4", bytes)).problems), "media_damaged");
        QCOMPARE(refusal([&] { decodeFrames(folder / "a.mp4", {45, 32, 32}, 16); }).code, "media_damaged");
    }

    void aPlaylistUnderAClipsNameOpensNothingElse() {
        Scratch folder;
        const fs::path real = folder.write("real.mp4", clip("blue_circle_down"));
        for (const std::string& playlist :
             {std::string("ffconcat version 1.0\nfile real.mp4\n"),
              "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + real.string() + "\n#EXT-X-ENDLIST\n"}) {
            QCOMPARE(codesOf(scanned(folder.write("a.mp4", playlist)).problems), "media_damaged");
        }
        for (const std::string protocol : {"file:", "concat:", "cache:"}) {
            QCOMPARE(refusal([&] { decodeFrames(protocol + real.string(), {1, 8, 8}, 16); }).code, "media_missing");
        }
    }

    void limitsAreRefusedWithoutDecoding() {
        Scratch folder;
        runFfmpeg("-f lavfi -i color=s=16x16 -frames:v 1 {}", folder / "a.png");
        // The header now claims 16,000 by 16,000 pixels.
        folder.write("a.png", readFile(folder / "a.png").replace(16, 8, "\0\0\x3E\x80\0\0\x3E\x80", 8));
        QCOMPARE(codesOf(scanned(folder / "a.png").problems), "media_too_many_pixels");
        QCOMPARE(refusal([&] { decodeFrames(folder / "a.png", {1025, 4096, 4096}, 16); }).code, "frames_too_large");
        fs::resize_file(folder.write("list.csv", ""), kMostManifestBytes + 1);
        QCOMPARE(refusal([&] { scanDataset(folder / "list.csv"); }).code, "file_too_large");
    }

    void progressReachesTheTotalAndCanAbandonTheScan() {
        std::vector<int> counts;
        scanDataset(starter(), [&](int done, int total) {
            counts.push_back(done);
            return total == 24;
        });
        QVERIFY(std::ranges::is_sorted(counts));
        QCOMPARE(counts.back(), 24);
        QVERIFY(scanDataset(starter(), [](int, int) { return false; }).items.empty());
    }

    void theReportHasTheKeysThatScriptsUse() {
        Scratch folder;
        folder.write("a.mp4", clip("blue_circle_down"));
        const Json item = datasetReport(scanDataset(folder.path())).at("items").at(0);
        Json expected = Json::parse(
            R"({"caption": "", "usable": false, "width": 64, "height": 64, "frames": 9, "seconds": 0.5625})");
        expected["path"] = (folder / "a.mp4").string();
        expected["problems"] =
            std::vector{Message{"caption_file_missing", {{"path", expected["path"]}, {"name", "a.txt"}}}};
        for (const auto& entry : expected.items()) QCOMPARE(toLine(item.at(entry.key())), toLine(entry.value()));
    }
};

const Suite<ScanTests> kScanSuite;

}  // namespace danlu::test

#include "scan_test.moc"
