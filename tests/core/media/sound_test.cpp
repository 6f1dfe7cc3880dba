#include "dataset/sound/sound.h"

#include <QTest>
#include <cmath>

#include "dataset/sound/sound_rate.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

/// A rising tone, so that no stretch of it resembles another.
double sweepAt(double seconds) {
    return 0.5 * std::sin(2 * M_PI * (200 + 40 * seconds) * seconds);
}

void encodeSweep(const fs::path& file, int rate, double seconds, const QString& options) {
    runFfmpeg(
        QString("-f lavfi -i aevalsrc=0.5*sin(2*PI*(200+40*t)*t):s=%1:d=%2 %3 {}").arg(rate).arg(seconds).arg(options),
        file);
}

double distanceFromSweep(const Sound& sound, double startSeconds) {
    double sum = 0;
    for (std::size_t index = 0; index < sound.samples.size(); ++index) {
        sum += std::pow(sound.samples[index] - sweepAt(startSeconds + static_cast<double>(index) / sound.rate), 2);
    }
    return std::sqrt(sum / static_cast<double>(sound.samples.size()));
}

}  // namespace

class SoundTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void formats_data() {
        QTest::addColumn<int>("rate");
        QTest::addColumn<QString>("options");
        QTest::addColumn<double>("tolerance");
        // A shift by one sample would be 0.03 or more.
        QTest::newRow("16.wav") << 22050 << "" << 1e-4;
        QTest::newRow("8.wav") << 8000 << "-c:a pcm_u8" << 1e-2;
        QTest::newRow("24.wav") << 48000 << "-c:a pcm_s24le" << 1e-6;
        QTest::newRow("float.wav") << 16000 << "-c:a pcm_f32le" << 1e-6;
        QTest::newRow("a.flac") << 44100 << "" << 1e-4;
        QTest::newRow("constant.mp3") << 24000 << "-b:a 96k" << 2e-2;
        QTest::newRow("variable.mp3") << 16000 << "-q:a 2" << 2e-2;
        QTest::newRow("aac.m4a") << 24000 << "" << 2e-2;
        QTest::newRow("alac.m4a") << 16000 << "-c:a alac" << 1e-4;
        QTest::newRow("vorbis.ogg") << 22050 << "-q:a 6" << 2e-2;
        QTest::newRow("opus.ogg") << 48000 << "-c:a libopus" << 2e-2;
        QTest::newRow("mp3 by another name.wav") << 24000 << "-b:a 96k -f mp3" << 2e-2;
    }

    void formats() {
        QFETCH(int, rate);
        QFETCH(QString, options);
        QFETCH(double, tolerance);
        const Scratch folder;
        const fs::path file = folder / QTest::currentDataTag();
        encodeSweep(file, rate, 6, options);
        const Sound whole = decodeSound(file);
        QCOMPARE(whole.rate, rate);
        QCOMPARE(std::ssize(whole.samples), 6 * rate);
        QCOMPARE_LT(distanceFromSweep(whole, 0), tolerance);
        for (const double start : {0.5, 3.2, 4.9}) {
            const Sound part = decodeSound(file, start, 1);
            QCOMPARE(std::ssize(part.samples), rate);
            QCOMPARE_LT(distanceFromSweep(part, start), tolerance);
        }
        QCOMPARE(std::ssize(decodeSound(file, 5, 4).samples), rate);
        QCOMPARE(refusal([&] { decodeSound(file, 60); }).code, "recording_no_sound");
    }

    void channelsAreAveraged() {
        const Scratch folder;
        runFfmpeg("-f lavfi -i aevalsrc=0.6|0|0.3|-0.6|0.1|0.2:s=8000:d=0.1 {}", folder / "six.wav");
        const Sound sound = decodeSound(folder / "six.wav");
        QCOMPARE(std::ssize(sound.samples), 800);
        QCOMPARE_LT(std::abs(sound.samples[400] - 0.1), 1e-4);
    }

    void theDefaultTrackIsHeardIfItCanBeDecoded() {
        Scratch folder;
        const auto levelOf = [](const fs::path& file) { return std::lround(10 * decodeSound(file).samples.at(400)); };
        runFfmpeg(
            "-f lavfi -i aevalsrc=0.2:s=8000:d=0.2 -f lavfi -i aevalsrc=0.6:s=8000:d=0.2 -map 0 -map 1 "
            "-c:a:0 pcm_s16le -c:a:1 flac -disposition:a:0 0 -disposition:a:1 default {}",
            folder / "two.mkv");
        QCOMPARE(levelOf(folder / "two.mkv"), 6);
        std::string bytes = readFile(folder / "two.mkv");
        QCOMPARE(levelOf(folder.write("unknown.mkv", bytes.replace(bytes.find("A_FLAC"), 6, "A_NONE"))), 2);
    }

    void aTrackThatNoHeaderListsIsFound() {
        const Scratch folder;
        for (const char* name : {"a.flv", "a.mpg", "a.ts"}) {
            encodeSweep(folder / name, 44100, 1, "");
            QCOMPARE_LT(std::abs(decodeSound(folder / name).seconds() - 1), 0.1);
        }
    }

    void aWavFromAPipeHasNoSize() {
        Scratch folder;
        const QByteArray bytes = runFfmpeg("-f lavfi -i sine=r=8000:d=1 -f wav -", {});
        QCOMPARE(decodeSound(folder.write("piped.wav", bytes.toStdString())).seconds(), 1.0);
    }

    void badFiles() {
        Scratch folder;
        const auto codeOf = [](const fs::path& file) { return refusal([&] { decodeSound(file); }).code; };
        for (const std::string name : {"a.wav", "a.flac", "a.mp3", "a.m4a"}) {
            encodeSweep(folder / name, 16000, 4, "");
            const std::string bytes = readFile(folder / name);
            QCOMPARE(codeOf(folder.write(name, bytes.substr(0, bytes.size() * 2 / 3))), "recording_damaged");
        }
        QCOMPARE(codeOf(folder / "none.wav"), "media_missing");
        QCOMPARE(codeOf(folder.write("empty.wav", "")), "media_empty");
        QCOMPARE(codeOf(folder.write("page.mp3", "<html>Not found</html>")), "recording_damaged");
        encodeSweep(folder / "real.wav", 8000, 1, "");
        QCOMPARE(codeOf(folder.write("list.wav", "ffconcat version 1.0\nfile real.wav\n")), "recording_damaged");
        makeNumberedClip(folder / "mute.mp4", 2, 8);
        QCOMPARE(codeOf(folder / "mute.mp4"), "recording_no_sound");
    }

    void writtenFilesPlayElsewhere() {
        const Scratch folder;
        writeWav(folder / "a.wav", {22050, {0, 0.5F, -1, 1, 7, NAN}});
        QCOMPARE(runFfmpeg("-i {} -ar 22050 -ac 1 -f s16be -", folder / "a.wav").toHex(), "0000400080007fff7fff0000");
    }

    void anotherRateKeepsThePitch() {
        const Scratch folder;
        encodeSweep(folder / "a.wav", 22050, 1, "");
        const Sound sound = atRate(decodeSound(folder / "a.wav"), 48000);
        QCOMPARE_LT(std::abs(sound.seconds() - 1), 1e-3);
        QCOMPARE_LT(distanceFromSweep(sound, 0), 2e-3);
    }
};

const Suite<SoundTests> kSoundSuite;

}  // namespace danlu::test

#include "sound_test.moc"
