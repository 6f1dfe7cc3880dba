#include "dataset/media/video_writer.h"

#include <QTest>

#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class VideoWriterTests : public QObject {
    Q_OBJECT

    static Rgb colourOf(int frame) { return {220 - 20 * frame, 40 + 20 * frame, 90}; }

    static Frames fade(int count, int height, int width, double fps) {
        Frames frames{count, height, width, fps};
        for (int frame = 0; frame < count; ++frame) {
            for (int value = 0; value < 3 * height * width; ++value)
                frames.rgb_THWC.push_back(colourOf(frame).at(value % 3));
        }
        return frames;
    }

private Q_SLOTS:
    void everyFrameComesBackInItsColour_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("count");
        QTest::addColumn<int>("side");
        QTest::addColumn<double>("fps");
        for (const char* name : {"a.mp4", "a.MKV", "a.mov", "a.webm", "a.gif"})
            QTest::newRow(name) << name << 9 << 64 << 16.0;
        for (const char* name : {"a.png", "a.jpg"}) QTest::newRow(name) << name << 1 << 33 << 16.0;
        QTest::newRow("one frame") << "a.mp4" << 1 << 16 << 16.0;
        QTest::newRow("odd sides") << "a.mp4" << 5 << 33 << 24.0;
        QTest::newRow("fractional rate") << "a.mp4" << 9 << 16 << 30000.0 / 1001;
        QTest::newRow("slow") << "a.mp4" << 2 << 16 << 0.1;
        QTest::newRow("fast") << "a.mp4" << 9 << 16 << 240.0;
    }

    void everyFrameComesBackInItsColour() {
        QFETCH(QString, name);
        QFETCH(int, count);
        QFETCH(int, side);
        QFETCH(double, fps);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        writeVideo(file, fade(count, side, side, fps));
        QCOMPARE(scanned(file).picture.value().frames, count);

        const Frames ours = decodeFrames(file, {count, side, side}, fps);
        // The ffmpeg program follows the colour tags as a player does, and assumes BT.601 without them.
        const QByteArray bytes = runFfmpeg(
            "-i {} -fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -", file);
        const Frames theirs{count, side, side, fps, {bytes.begin(), bytes.end()}};
        QCOMPARE(theirs.rgb_THWC.size(), ours.rgb_THWC.size());
        for (int frame = 0; frame < count; ++frame) {
            QVERIFY(difference(pixelOf(ours, 8, 8, frame), colourOf(frame)) <= 3);
            QVERIFY(difference(pixelOf(theirs, 8, 8, frame), colourOf(frame)) <= 3);
        }
    }

    void anImageHoldsTheFirstFrame() {
        const Scratch folder;
        writeVideo(folder / "a.png", fade(9, 16, 32, 16));
        QCOMPARE(decodeFrames(folder / "a.png", {1, 16, 32}, 16).rgb_THWC, fade(1, 16, 32, 16).rgb_THWC);
    }

    void aFailureLeavesNothingBehind() {
        const Scratch folder;
        QCOMPARE(refusal([&] { checkVideoExtension("a.doc"); }).code, "video_extension_unknown");
        QCOMPARE(refusal([&] { writeVideo(folder / "a", fade(1, 16, 16, 16)); }).code, "video_extension_unknown");
        QVERIFY_THROWS_EXCEPTION(Error, writeVideo(folder / "absent/a.mp4", fade(1, 16, 16, 16)));
        QVERIFY(fs::is_empty(folder.path()));
    }
};

const Suite<VideoWriterTests> kVideoWriterSuite;

}  // namespace danlu::test

#include "video_writer_test.moc"
