#include <QTest>
#include <numeric>

#include "dataset/buckets/windows.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// Which of a clip's frames the model gets.
class TimingTests : public QObject {
    Q_OBJECT

    static std::vector<int> countFrom(int first, int count) {
        std::vector<int> numbers(count);
        std::iota(numbers.begin(), numbers.end(), first);
        return numbers;
    }

    static DataSource job(int frames) { return {.width = 32, .height = 32, .frames = frames, .fps = 16}; }

private Q_SLOTS:
    void aClipAtTheWantedRateKeepsEveryFrame_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        QTest::newRow("H.264 in mp4") << "a.mp4" << "-pix_fmt yuv420p";
        QTest::newRow("H.264 in mkv") << "a.mkv" << "-pix_fmt yuv420p";
        QTest::newRow("H.264 in avi") << "a.avi" << "-pix_fmt yuv420p -c:v libx264";
        QTest::newRow("H.264 in a transport stream") << "a.mts" << "-c:v libx264 -pix_fmt yuv420p -f mpegts";
        QTest::newRow("HEVC") << "a.MOV" << "-pix_fmt yuv420p -c:v libx265 -preset ultrafast";
        QTest::newRow("VP9") << "a.webm" << "-pix_fmt yuv420p -c:v libvpx-vp9 -cpu-used 8";
        QTest::newRow("AV1") << "a.mp4" << "-pix_fmt yuv420p -c:v libaom-av1 -cpu-used 8 -usage realtime";
        QTest::newRow("ProRes") << "a.mov" << "-c:v prores_ks";
        QTest::newRow("MPEG-4 in avi") << "a.avi" << "-c:v mpeg4 -bf 2";
        QTest::newRow("GIF") << "a.gif" << "";
        QTest::newRow("longer sound") << "a.mkv" << "-f lavfi -i sine=d=6:r=8000 -c:a pcm_s16le";
        QTest::newRow("late start") << "a.mkv" << "-output_ts_offset 30";
    }

    void aClipAtTheWantedRateKeepsEveryFrame() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        makeNumberedClip(file, 65, 16, options);
        const DatasetItem item = scanned(file);
        QCOMPARE(codesOf(item.problems), "");
        QCOMPARE(item.picture.value().frames, 65);
        QVERIFY2(std::abs(item.seconds() - 65.0 / 16) < 0.01, qPrintable(QString::number(item.seconds())));
        const Bucket bucket = chooseBucket(item.picture.value(), job(81), {});
        QCOMPARE(numbersOf(decodeFrames(file, bucket, 16)), countFrom(0, 65));
    }

    void aChangingRateBecomesEven_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("mp4") << "a.mp4";
        QTest::newRow("mkv") << "a.mkv";
    }

    void aChangingRateBecomesEven() {
        QFETCH(QString, name);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        // Two seconds at 60 fps, then every fourth frame: a frame's number is its time in sixtieths.
        makeNumberedClip(file, 240, 60, "-vf select='lt(n,120)+not(mod(n,4))' -fps_mode vfr");
        const DatasetItem item = scanned(file);
        QCOMPARE(item.picture.value().frames, 150);
        QCOMPARE(framesWithin(item.seconds(), 16), 64);
        const std::vector<int> numbers = numbersOf(decodeFrames(file, {64, 32, 32}, 16));
        for (int index = 0; index < 64; ++index) {
            const double spacing = index < 32 ? 1 : 4;
            QVERIFY2(std::abs(numbers[index] - index * 60.0 / 16) <= 0.6 * spacing, qPrintable(QString::number(index)));
        }
    }

    void aShortClipTrainsAtTheLongestLegalLength() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mp4", 60, 24);
        const DatasetItem item = scanned(folder / "a.mp4");
        QCOMPARE(framesWithin(item.seconds(), 16), 40);
        const Bucket bucket = chooseBucket(item.picture.value(), job(57), {});
        QCOMPARE(bucket.frames, 37);
        const std::vector<int> numbers = numbersOf(decodeFrames(item.path, bucket, 16));
        for (int index = 0; index < 37; ++index) QCOMPARE(numbers[index], index * 24 / 16);
        QCOMPARE(refusal([&] { decodeFrames(item.path, {57, 32, 32}, 16); }).code, "media_too_short");
    }

    void aPauseKeepsItsLength() {
        const Scratch folder;
        makeNumberedClip(folder / "a.mp4", 12, 16, "-vf select='not(between(n,2,9))' -fps_mode vfr");
        const std::vector<int> expected{0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 10, 11};
        QCOMPARE(numbersOf(decodeFrames(folder / "a.mp4", {12, 32, 32}, 16)), expected);
    }

    void aClipCutWithoutReencodingStartsAtTheCut() {
        const Scratch folder;
        const Scratch other;
        makeNumberedClip(other / "whole.mp4", 48, 16);
        runFfmpeg(QString("-ss 1 -i %1 -c copy {}").arg((other / "whole.mp4").c_str()), folder / "a.mp4");
        QCOMPARE(scanned(folder / "a.mp4").picture.value().frames, 32);
        QCOMPARE(numbersOf(decodeFrames(folder / "a.mp4", {32, 32, 32}, 16)), countFrom(16, 32));
    }

    void aLongClipGivesItsHeadARangeOrWindows_data() {
        aChangingRateBecomesEven_data();
        QTest::newRow("avi") << "a.avi";
    }

    void aLongClipGivesItsHeadARangeOrWindows() {
        QFETCH(QString, name);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        makeNumberedClip(file, 209, 16, "-g 24");
        const DatasetItem item = scanned(file);
        using Samples = std::vector<std::vector<int>>;
        const auto samples = [&](const ClipSelection& selection) {
            Samples all;
            for (const Window& window : chooseWindows(item.picture.value(), job(9), {}, selection)) {
                all.push_back(numbersOf(decodeFrames(file, window.bucket, 16, window.startSeconds)));
            }
            return all;
        };
        QCOMPARE(samples({}), Samples{countFrom(0, 9)});
        QCOMPARE(samples({.fromSeconds = 8, .toSeconds = 8.5}), Samples{countFrom(128, 5)});
        QCOMPARE(samples({.mostWindows = 3}), (Samples{countFrom(0, 9), countFrom(100, 9), countFrom(200, 9)}));
        QCOMPARE(samples({.toSeconds = 1.25, .mostWindows = 5}), (Samples{countFrom(0, 9), countFrom(11, 9)}));
        QCOMPARE(samples({.fromSeconds = 14}), Samples{});
    }
};

const Suite<TimingTests> kTimingSuite;

}  // namespace danlu::test

#include "timing_test.moc"
