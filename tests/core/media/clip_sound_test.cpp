#include <QTest>
#include <cmath>

#include "dataset/edit/dialogue.h"
#include "dataset/marks.h"
#include "dataset/media/range_decoder.h"
#include "dataset/parts/cuts.h"
#include "dataset/parts/item_export.h"
#include "dataset/report.h"
#include "dataset/sound/sound_picture.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/flash_and_beep.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// The sound of clips, from files that the ffmpeg program made. The engine's sound_in_step has its timing.
class ClipSoundTests : public QObject {
    Q_OBJECT

    static constexpr int kRate = 32'000;
    static constexpr Geometry kWithSound{.frameStride = 17, .shortestClip = 5, .fpsWithSound = 24};

    static FlashAndBeep brief(std::vector<double> levels, const QString& options = {}) {
        return {.moment = 0.5, .seconds = 1, .levels = std::move(levels), .options = options};
    }

    static Dataset fitted(const fs::path& folder, const Geometry& geometry, int windows = 1) {
        Dataset dataset = scanDataset(folder, {}, {.caption = "a flash"});
        const DataSource source{
            .width = 32, .height = 32, .frames = 22, .fps = 24, .selection = {.mostWindows = windows}};
        applyTarget(dataset, {source, Medium::Video, geometry});
        return dataset;
    }

private Q_SLOTS:
    static void channelsBecomeStereo_data() {
        QTest::addColumn<std::vector<double>>("levels");
        QTest::addColumn<double>("left");
        QTest::addColumn<double>("right");
        const double lower = 0.5 * std::sqrt(0.5);
        QTest::newRow("mono") << std::vector{1.0} << 0.5 << 0.5;
        QTest::newRow("stereo") << std::vector{0.4, 1.0} << 0.2 << 0.5;
        QTest::newRow("5.1 front left") << std::vector<double>{1, 0, 0, 0, 0, 0} << 0.5 << 0.0;
        QTest::newRow("5.1 centre") << std::vector<double>{0, 0, 1, 0, 0, 0} << lower << lower;
        QTest::newRow("5.1 subwoofer and right surround") << std::vector<double>{0, 0, 0, 1, 0, 1} << 0.0 << lower;
        QTest::newRow("5.1 past full scale")
            << std::vector<double>{2, 0, 2, 0, 0, 0} << 1.0 << 2 * lower / (1 + 2 * lower);
    }

    static void channelsBecomeStereo() {
        QFETCH(std::vector<double>, levels);
        QFETCH(double, left);
        QFETCH(double, right);
        const Scratch scratch;
        const StereoSound sound =
            decodeClipSound(brief(levels, "-c:a flac").write(scratch / "a.mkv"), {0, kRate, kRate});
        QVERIFY(std::abs(peakOfSide(sound.samples, 0) - left) < 0.01);
        QVERIFY(std::abs(peakOfSide(sound.samples, 1) - right) < 0.01);
    }

    static void heightChannelsAreHeard() {
        const Scratch scratch;
        const fs::path clip =
            brief({0, 0, 1, 0}, "-af channelmap=0|1|2|3:FL+FR+TFL+TFR -c:a pcm_s16le").write(scratch / "a.mov");
        const StereoSound sound = decodeClipSound(clip, {0, kRate, kRate});
        QVERIFY(std::abs(peakOfSide(sound.samples, 0) - 0.5 * std::sqrt(0.5)) < 0.01);
        QCOMPARE(peakOfSide(sound.samples, 1), 0.0);
    }

    static void samplesAreFfmpegs() {
        const Scratch scratch;
        const fs::path clip =
            FlashAndBeep{.rate = 44'100, .soundSeconds = 3, .levels = {1, 0.3}}.write(scratch / "a.mp4");
        std::vector<float> expected = stereoByFfmpeg(clip, kRate);
        expected.resize(std::size_t{2} * 4 * kRate);
        const StereoSound sound = decodeClipSound(clip, {0, kRate, std::int64_t{4} * kRate});
        QVERIFY(std::ranges::equal(sound.samples, expected,
                                   [](float ours, float theirs) { return std::abs(ours - theirs) < 2e-3; }));
    }

    static void theDefaultTrackIsHeard() {
        const Scratch scratch;
        const fs::path clip =
            brief({1, 1}, "-map 0 -map 1 -map 1 -filter:a:0 volume=0 -disposition:a:0 0 -disposition:a:1 default")
                .write(scratch / "a.mkv");
        QVERIFY(scanned(clip).isClipWithSound());
    }

    static void anotherSpeedKeepsThePitch() {
        const Scratch scratch;
        const fs::path clip = scratch / "a.mov";
        runFfmpeg("-f lavfi -i color=s=32x32:d=3 -f lavfi -i aevalsrc=0.5*sin(440*PI*t):d=3 -c:a pcm_s16le {}", clip);
        for (const double speed : {0.5, 1.5}) {
            const StereoSound sound = decodeClipSound(clip, {0.5, kRate, kRate, speed});
            int crossings = 0;
            double energy = 0;
            for (std::size_t index = 2; index < sound.samples.size(); index += 2) {
                crossings += sound.samples[index - 2] < 0 && sound.samples[index] >= 0 ? 1 : 0;
                energy += sound.samples[index] * sound.samples[index] / kRate;
            }
            QVERIFY2(std::abs(crossings - 220) <= 1, qPrintable(QString::number(crossings)));
            // Pieces that were joined out of phase would cancel.
            QVERIFY(std::abs(energy - 0.125) < 0.003);
        }
    }

    static void windowsOfAFileThatCannotSeekShareAReader() {
        const Scratch scratch;
        const fs::path clip = FlashAndBeep{.fps = "25", .options = "-c:v libx264 -c:a aac"}.write(scratch / "a.ts");
        RangeDecoder decoder;
        for (const double start : {0.0, 1.1, 2.05, 1.9, 0.3}) {
            const SoundCut cut{start, kRate, kRate};
            QVERIFY(decoder.clipSound(clip, cut).samples == decodeClipSound(clip, cut).samples);
        }
    }

    static void silentClipsAndStillsAreCountedAndDamageIsListed() {
        Scratch scratch;
        brief({1, 1}).write(scratch / "a.mp4");
        brief({}, "-vf hflip -crf 20").write(scratch / "b-no-track.mp4");
        brief({0, 0}, "-crf 21").write(scratch / "c-digital-silence.mp4");
        brief({}, "-frames:v 1").write(scratch / "d-still.png");
        brief({1, 1}, "-crf 22 -bsf:a noise=amount=2").write(scratch / "e-damaged.mp4");
        std::string unknown = readFile(brief({1, 1}, "-crf 24 -c:a flac").write(scratch / "f-unknown.mkv"));
        scratch.write("f-unknown.mkv", unknown.replace(unknown.find("A_FLAC"), 6, "A_NONE"));
        runFfmpeg("-f lavfi -i testsrc=32x32:24:d=1 {}", scratch / "g.gif");

        // The second scan reads what the first remembered.
        for (int scan = 0; scan < 2; ++scan) {
            const Dataset dataset = fitted(scratch.path(), kWithSound);
            const Json report = datasetReport(dataset);
            QVERIFY2(report.at("usable") == 7 && report.at("with_sound") == 1 && report.at("picture_only") == 6,
                     toLine(report).c_str());
            QVERIFY(report.at("items").at(0).at("sound") ==
                    Json({{"sample_rate", 48'000}, {"channels", 2}, {"audible", true}}));
            QVERIFY(report.at("items").at(1).at("sound").is_null() &&
                    report.at("items").at(2).at("sound").at("audible") == false);
            QVERIFY(report.at("problems") == Json({{"sound", 2}}));
            QCOMPARE(dataset.items.at(4).sound->failure->code, "clip_sound_damaged");
            QCOMPARE(dataset.items.at(5).sound->failure->code, "clip_sound_unsupported");
        }
        const Json withoutSound = datasetReport(fitted(scratch.path(), {}));
        QVERIFY(withoutSound.at("problems").empty() && !withoutSound.contains("with_sound"));
    }

    static void aDubIsNoDuplicateForAModelWithSound() {
        const Scratch scratch;
        fs::copy(brief({1, 1}).write(scratch / "a.mp4"), scratch / "b-copy.mp4");
        fs::copy(brief({1, 0}).write(scratch / "c-dub.mp4"), scratch / "d-copy-of-the-dub.mp4");
        brief({}).write(scratch / "e-silent.mp4");
        const auto trainingFor = [&](const Geometry& geometry) {
            std::string letters;
            for (const DatasetItem& item : fitted(scratch.path(), geometry).items) {
                if (item.usable && !item.usage.windows.empty()) letters += item.path.filename().string().front();
            }
            return letters;
        };
        QCOMPARE(trainingFor(kWithSound), "ac");
        QCOMPARE(trainingFor({}), "a");
    }

    static void aClipThatClaimsToLastForYearsIsScannedAtOnce() {
        const Scratch scratch;
        const std::vector<TimeRange> audible =
            probeClipSound(brief({1, 1}, "-c:a flac").write(scratch / "a.mkv"), 1e9)->audible;
        QCOMPARE(audible.size(), 1);
        QVERIFY(std::abs(audible[0].startSeconds - 0.5) < 0.03 && std::abs(audible[0].seconds - 0.2) < 0.05);
    }

    static void aSceneHasOnlyItsOwnSound() {
        Scratch scratch;
        runFfmpeg(
            "-filter_complex testsrc2=128x96:24:d=2[a];smptebars=128x96:24:d=2[b];[a][b]concat;"
            "aevalsrc=0.5*sin(2000*PI*t)*gt(t\\,2.5):d=4 {}",
            scratch / "a.mp4");
        Dataset dataset = scanDataset(scratch.path());
        EditHistory().perform(changesToAddCut(dataset.items.at(0), 2));
        dataset = fitted(scratch.path(), kWithSound);
        QVERIFY(dataset.items.at(0).usage.trainsSound == false && dataset.items.at(1).usage.trainsSound == true);
        const StereoSound sound =
            decodeClipSound(scratch / "a.mp4", {dataset.items[1].usage.windows.at(0).startSeconds, kRate, kRate});
        QVERIFY(std::abs(beepIn(sound.samples, kRate) - 0.5) < 0.005);
    }

    static void anExportedTrimKeepsALateSoundInStep() {
        Scratch scratch;
        FlashAndBeep{.soundDelay = 0.7}.write(scratch / "data/a.mkv");
        DatasetItem item = scanned(scratch / "data/a.mkv");
        item.marks.fromSeconds = 0.5;
        EditHistory().perform(changesFor(std::vector{MarkEdit::of(item)}));
        QCOMPARE(exportItems(scanDataset(scratch / "data"), scratch / "out").written, 1);
        const double flash = flashByFfmpeg(scratch / "out/a.mp4", 1000);
        QVERIFY(flash > 1 && std::abs(beepIn(stereoByFfmpeg(scratch / "out/a.mp4", kRate), kRate) - flash) < 0.01);
    }

    static void theWaveformIsOnThePicturesClock() {
        const Scratch scratch;
        const fs::path clip = FlashAndBeep{.soundDelay = 0.7, .levels = {0, 1}}.write(scratch / "a.mkv");
        const SoundPicture picture = pictureOf({clip, 1, 2, true}, false);
        const auto loud =
            std::ranges::find_if(picture.columns, [](const auto& column) { return column.highest > 0.3; });
        QCOMPARE(picture.seconds, 2.0);
        QVERIFY(std::abs(2.0 * (loud - picture.columns.begin()) / std::ssize(picture.columns) - 1) < 0.01);
    }

    static void spokenWordsTakeTheMakersForm() {
        const std::string said = " Someone (S1) says: <d>[English] Hello.</d>";
        QCOMPARE(withDialogue("A baker.", "English", " Hello.", false), "A baker." + said);
        QCOMPARE(withDialogue("一位面包师。", "Chinese", "你好。", false),
                 "一位面包师。 有人 (S1) 说：<d>[Chinese] 你好。</d>");
        QCOMPARE(withDialogue("A.\nB.", "English", "Hello.", true), "A." + said + "\nB." + said);
        const std::string longForm = "integrated_multimodal_description: A baker.\n\noverall_soundscape: Rain.";
        const std::string spoken = withDialogue(longForm, "English", "Hello.", false);
        QCOMPARE(spoken, "integrated_multimodal_description: A baker." + said + "\n\noverall_soundscape: Rain.");
        QCOMPARE(withoutAddedDialogue(spoken), longForm);
        QCOMPARE(withoutAddedDialogue("She (S1) says: <d>[English] Hi.</d>"), "She (S1) says: <d>[English] Hi.</d>");
    }

    static void windowsThatShareSpokenWordsAreFlagged() {
        Scratch scratch;
        FlashAndBeep{.moment = 0.5, .seconds = 2}.write(scratch / "a.mp4");
        scratch.write("a.txt", "She says: <d>[English] Hi.</d>");
        QCOMPARE(codesOf(fitted(scratch.path(), kWithSound).items.at(0).problems), "");
        QCOMPARE(codesOf(fitted(scratch.path(), kWithSound, 2).items.at(0).problems), "dialogue_in_windows");
    }
};

const Suite<ClipSoundTests> kClipSoundSuite;

}  // namespace danlu::test

#include "clip_sound_test.moc"
