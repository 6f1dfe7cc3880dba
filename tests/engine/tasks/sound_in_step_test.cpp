#include "dataset/marks.h"
#include "dataset/media/range_decoder.h"
#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "job/job_file.h"
#include "models/families/minimax/codec/codec.h"
#include "runner/sampling.h"
#include "support/flash_and_beep.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "tasks/video/clip_source.h"
#include "tasks/video/video_generator.h"

Q_DECLARE_METATYPE(danlu::test::FlashAndBeep)

namespace danlu::test {

/// What a model with sound gets of a clip, and what is written of that as a preview would be.
class SoundInStepTests : public QObject {
    Q_OBJECT

    static constexpr int kFps = 24;

    /// MiniMax-H3's codecs decide the lengths and the rates. No network runs.
    std::unique_ptr<VideoModel> m_model = [] {
        LatentDiffusion roles;
        minimax::addCodecs(roles);
        return makeVideoModel(std::move(roles));
    }();

    [[nodiscard]] std::vector<Sample> samplesOf(const fs::path& folder, const QString& settings,
                                                const std::function<void(DatasetItem&)>& edit = {}) const {
        JobFile job;
        job.set("data.caption", "a flash");
        for (const QString& each : settings.split(' ', Qt::SkipEmptyParts)) job.assign(each.toStdString());
        const Json defaults{{"data.width", 32}, {"data.height", 32}, {"data.frames", 73}, {"data.fps", kFps}};
        Dataset dataset = scanDataset(folder, {}, {.caption = "a flash"});
        if (edit) edit(dataset.items.front());
        const Target target = Target::from(job, defaults, {Medium::Video, m_model->geometry()}, &dataset);
        applyTarget(dataset, target);
        SampleSet set;
        makeClipSource(*m_model, encodingsOf(*m_model))->addSamples(set, dataset, target.source, {});
        return set.training;
    }

    static double flashIn(const Frames& frames) {
        const std::size_t bytes = frames.rgb_THWC.size() / frames.count;
        for (int frame = 0; frame < frames.count; ++frame) {
            if (frames.rgb_THWC[frame * bytes] > 160) return static_cast<double>(frame) / kFps;
        }
        return -1;
    }

private Q_SLOTS:
    static void flashAndBeepCoincide_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<FlashAndBeep>("clip");
        QTest::addColumn<QString>("settings");
        QTest::addColumn<double>("trim");
        QTest::addColumn<double>("expected");
        const QString uneven = "-vf select='not(mod(n,5))+lt(mod(n,30),9)'";
        const auto row = [](const char* tag, const char* name, const FlashAndBeep& clip, const char* settings = "",
                            double trim = 0, double expected = 2) {
            QTest::newRow(tag) << name << clip << settings << trim << expected;
        };
        row("23.976 at 48 kHz", "a.mp4", {.fps = "24000/1001"});
        row("30 at 44.1 kHz", "a.mp4", {.fps = "30", .rate = 44'100});
        row("variable", "a.mkv", {.fps = "60", .rate = 44'100, .options = uneven});
        row("late sound", "a.mp4", {.fps = "30", .soundDelay = 0.7});
        row("late sound in Matroska", "a.mkv",
            {.fps = "24000/1001", .rate = 44'100, .soundDelay = 1.3, .options = "-c:a libopus"});
        row("late pictures", "a.mov", {.fps = "30", .soundDelay = -0.6});
        row("broadcast", "a.ts", {.fps = "25", .soundDelay = 0.4, .options = "-c:v libx264 -c:a ac3"}, "", 1.1, 0.9);
        row("trim", "a.mp4", {.fps = "24000/1001", .rate = 44'100}, "", 1.37, 0.63);
        row("late and variable, trimmed far in", "a.mkv",
            {.moment = 12, .seconds = 14, .fps = "60", .soundDelay = 0.5, .options = uneven}, "", 10.71, 1.29);
        row("trimmed far in", "a.mp4", {.moment = 12, .seconds = 14, .fps = "30", .rate = 44'100, .soundDelay = 0.5},
            "", 10.71, 1.29);
        row("a gap before the beep", "a.mkv", {.options = "-af aselect='not(between(t,0.5,1.1))' -c:a pcm_s16le"});
        row("faster", "a.mp4", {.fps = "30"}, "data.fps=16", 0.5, 1);
        row("slower", "a.mp4", {.fps = "60"}, "data.fps=48", 1, 2);
        row("every second frame", "a.mp4", {.fps = "30"}, "data.frame_interval=2", 0, 1.25);
    }

    void flashAndBeepCoincide() {
        QFETCH(QString, name);
        QFETCH(FlashAndBeep, clip);
        QFETCH(QString, settings);
        QFETCH(double, trim);
        QFETCH(double, expected);
        const Scratch scratch;
        clip.write(scratch / "data" / name.toStdString());
        const Sample sample =
            samplesOf(scratch / "data", settings, [&](DatasetItem& item) { item.marks.fromSeconds = trim; }).at(0);
        RangeDecoder decoder;
        Frames frames = decodeSampleFrames(sample, sample.bucket.frames, false, decoder);
        const StereoSound sound = decodeSampleSound(*m_model, sample, false, decoder);
        QCOMPARE(frames.count % 17, 5);
        QCOMPARE(sound.length(), std::lround(frames.count * 40.0 / kFps) * 800);
        const double beep = beepIn(sound.samples, 32'000);
        VERIFY_AT_MOST(std::abs(beep - expected), settings.isEmpty() ? 0.008 : 1.0 / kFps);
        VERIFY_AT_MOST(std::abs(flashIn(frames) - beep), 1.0 / kFps);

        frames.fps = kFps;
        const fs::path preview = scratch / (name.endsWith("mkv")   ? "preview.mkv"
                                            : name.endsWith("mov") ? "preview.webm"
                                                                   : "preview.mp4");
        const StereoSound made = toStereoSound(at::tensor(sound.samples).view({-1, 2}).t().contiguous(), sound.rate);
        writeVideo(preview, frames, &made);
        VERIFY_AT_MOST(std::abs(flashByFfmpeg(preview, 1000) - beepIn(stereoByFfmpeg(preview, 32'000), 32'000)),
                       1.0 / kFps);
    }

    void onlyWindowsWithSoundTrainIt() {
        const Scratch scratch;
        FlashAndBeep{.moment = 1.5, .seconds = 3, .soundSeconds = 1.8, .levels = {1, 0}}.write(scratch / "a.mp4");
        const std::vector<Sample> samples = samplesOf(scratch.path(), "data.frames=22 data.windows=3");
        QCOMPARE(samples.size(), 3);
        QVERIFY(!samples[0].sound && samples[1].sound && !samples[2].sound);
        RangeDecoder decoder;
        QVERIFY(decodeSampleSound(*m_model, samples[2], false, decoder).isSilent());
        const StereoSound plain = decodeSampleSound(*m_model, samples[1], false, decoder);
        VERIFY_AT_MOST(
            std::abs(flashIn(decodeSampleFrames(samples[1], 22, false, decoder)) - beepIn(plain.samples, plain.rate)),
            1.0 / kFps);
        QVERIFY(peakOfSide(plain.samples, 0) > 0.4 && peakOfSide(plain.samples, 1) < 0.01);
        const StereoSound mirrored = decodeSampleSound(*m_model, samples[1], true, decoder);
        QVERIFY(peakOfSide(mirrored.samples, 1) > 0.4 && peakOfSide(mirrored.samples, 0) < 0.01);
    }

    void addedWordsStayWithTheWindowThatWasHeard() {
        Scratch scratch;
        FlashAndBeep{.moment = 0.5, .seconds = 2}.write(scratch / "a.mp4");
        const std::string caption = "A baker. Someone (S1) says: <d>[English] Hello.</d>";
        scratch.write("a.txt", caption);
        const std::vector<Sample> samples = samplesOf(scratch.path(), "data.frames=22");
        QCOMPARE(samples.at(0).caption, caption);
        QCOMPARE(samples.at(1).caption, "A baker.");
    }

    static void aSampleHasItsSoundOrSaysThatItCannot() {
        const Scratch scratch;
        std::vector<Message> warnings;
        const auto sampleTo = [&](const char* name, const fs::path& noise = {}) {
            JobFile settings;
            settings.set("model.path", goldenFile("minimax/model").string());
            for (const char* each : {"preview.prompts=a flash", "preview.steps=1", "preview.width=32",
                                     "preview.height=32", "parallel.devices=cpu"})
                settings.assign(each);
            return sampleToFile({.settings = settings,
                                 .output = scratch / name,
                                 .noise = noise,
                                 .warn = [&](const Message& warning) { warnings.push_back(warning); }},
                                [](std::int64_t, std::int64_t) {});
        };
        QVERIFY(sampleTo("a.safetensors").sound && sampleTo("a.mp4").sound && warnings.empty());
        // The file's sound is most like the decoder's where it is not shifted at all.
        const Tensor made = loadSafetensors(scratch / "a.safetensors").at("sound");
        const Tensor written = at::tensor(stereoByFfmpeg(scratch / "a.mp4", 32'000)).view({-1, 2}).t();
        const Tensor middle = made.slice(1, 4000, 20'000);
        const Tensor likeness =
            at::conv1d(written.slice(1, 2000, 22'000).unsqueeze(0), (middle - middle.mean()).unsqueeze(0));
        QCOMPARE(likeness.argmax().item<int>(), 2000);

        QVERIFY(!sampleTo("a.gif").sound && warnings.size() == 1 && warnings[0].code == "sample_without_sound");
        saveSafetensors(scratch / "noise.safetensors", {{"noise", at::zeros({6, 7, 4, 4})}});
        const Message failure = failureOf([&] { sampleTo("b.mp4", scratch / "noise.safetensors"); });
        QVERIFY(failure.code == "sound_noise_missing" && failure.arguments.at("wanted") == Json({2, 8, 37}));
    }

    /// Other models train such clips at their own rate, which this one would learn as a faster motion.
    void slowClipsKeepTheirSpeed() {
        const Scratch scratch;
        FlashAndBeep{.fps = "16"}.write(scratch / "a.mp4");
        QCOMPARE(samplesOf(scratch.path(), "").at(0).picture->fps, kFps);
        QCOMPARE(samplesOf(scratch.path(), "goal=subject").at(0).bucket.frames, 73);
    }
};

const Suite<SoundInStepTests> kSoundInStepSuite;

}  // namespace danlu::test

#include "sound_in_step_test.moc"
