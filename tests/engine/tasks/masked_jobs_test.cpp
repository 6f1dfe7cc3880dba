#include "dataset/masks/mask_files.h"
#include "dataset/masks/mask_reader.h"
#include "dataset/media/video_writer.h"
#include "drafting/masks/masking_run.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "support/errors.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// Masks and flips from their files to a job's loss, and masks from a model.
class MaskedJobsTests : public QObject {
    Q_OBJECT

    static void writeMask(const fs::path& file, const Tensor& levels_THW) {
        writeVideo(file, toFrames((2 * levels_THW - 1).expand({3, -1, -1, -1}), 16));
    }

    static Json lossesOf(const SmallJob& job, std::vector<std::string> settings) {
        fs::remove_all(job.output());
        settings.insert(settings.begin(), {"train.steps=2", "train.batch=4", "parallel.devices=cpu:1"});
        job.train(settings);
        return job.column("step", "loss");
    }

    static DraftingReport maskAll(const fs::path& folder, const fs::path& model, double rate) {
        const auto find = [&] { return drafting::findDraftingModel(DraftKind::Mask, model, "cpu"); };
        return drafting::runMasking({.kind = DraftKind::Mask, .dataset = folder}, find, rate);
    }

private Q_SLOTS:
    static void whiteChangesNothingAndBlackCountsAsTheWeightOutside() {
        const SmallJob job;
        const Json plain = lossesOf(job, {});
        for (const char* name : {"a-masklabel.mp4", "b-masklabel.png", "c-masklabel.mp4", "d-masklabel.png"})
            writeMask(job.data() / name, at::ones({9, 32, 32}));
        QCOMPARE(lossesOf(job, {}), plain);
        for (const char* name : {"a-masklabel.mp4", "b-masklabel.png", "c-masklabel.mp4", "d-masklabel.png"})
            writeMask(job.data() / name, at::zeros({9, 32, 32}));
        VERIFY_AT_MOST(
            std::abs(lossesOf(job, {"data.mask_outside=0.25"})[0].get<double>() / plain[0].get<double>() - 0.25), 1e-6);
    }

    static void preservationCostsNothingUntilTheAdapterHasLearnt() {
        const SmallJob job;
        const Json plain = lossesOf(job, {"train.trigger_word=ohwx", "train.learning_rate=0.03"});
        const Json kept = lossesOf(job, {"train.trigger_word=ohwx", "train.learning_rate=0.03", "train.preservation=1",
                                         "data.sources=[{path='data', role='preserve'}]", "preview.every=2"});
        VERIFY_AT_MOST(std::abs(kept[0].get<double>() - plain[0].get<double>()), 1e-6);
        QVERIFY(kept[1].get<double>() > plain[1].get<double>() + 1e-5);
        QCOMPARE(job.column("preview", "prompt").back(), Json("a red circle a"));
    }

    static void aMirroredSampleTrainsAsItsMirroredFilesDo() {
        const SmallJob job;
        const Tensor picture = Random(1).uniform({3, 1, 32, 32}, 1);
        const Tensor mask = at::linspace(0, 1, 32).expand({1, 32, 32});
        const auto lossesWith = [&](const Tensor& pixels, const Tensor& levels, const std::string& flip) {
            writeVideo(job.data() / "d.png", toFrames(pixels, 0));
            writeMask(job.data() / "d-masklabel.png", levels);
            return lossesOf(job, {"data.path=data/d.png", flip});
        };
        const Json drawn = lossesWith(picture, mask, "data.flip=1");
        QCOMPARE(lossesWith(picture.flip(3), mask.flip(2), "data.flip=0"), drawn);
    }

    static void aMovingMaskFollowsTheTrimIntoTheLatentFrames() {
        const SmallJob job;
        // Frame n is white in its left half if n is 2, 3 or 8. The trim leaves the frames 2 to 6.
        const Tensor levels = at::zeros({9, 32, 32});
        for (const int frame : {2, 3, 8}) levels[frame].slice(1, 0, 16).fill_(1);
        writeMask(job.data() / "a-masklabel.mp4", levels);
        JobSetup setup = JobSetup::from(job.settings({"data.path=data/a.mp4", "data.frames=5", "data.trim_start=0.125",
                                                      "data.trim_end=0.4375", "data.mask_outside=0.2"}));
        SampleSet samples = setup.scan();
        RankPool pool(cpuRanks(1));
        const Progress unheeded = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
        const ExampleReader reader = setup.task.source->encode(samples, {.job = &setup.job,
                                                                         .pool = &pool,
                                                                         .cache = {job.output(), at::kFloat},
                                                                         .captionProgress = unheeded,
                                                                         .mediaProgress = unheeded});
        const Tensor expected = at::full({2, 4, 4}, 0.2);
        expected[0].slice(1, 0, 2).fill_(1);
        expected[1].slice(1, 0, 2).fill_(0.2 + 0.8 / 4);
        VERIFY_AT_MOST(largestError(reader.load({&samples.training.at(0)}).mask, expected), 0.01);
    }

    static void aModelMasksWhatHasNoMaskAndReplacesNone() {
        Scratch folder;
        // The miniature's subject is whatever is red: here a bar that jumps from the left to the right after frame 4.
        const Tensor clip = -at::ones({3, 9, 48, 64});
        writeVideo(folder / "empty.png", toFrames(clip, 16));
        clip[0].slice(0, 0, 5).slice(2, 0, 32).fill_(1);
        clip[0].slice(0, 5).slice(2, 32).fill_(1);
        for (const char* name : {"bar.mp4", "still.jpg", "own.png"}) writeVideo(folder / name, toFrames(clip, 16));
        writeMask(folder / "own-masklabel.png", at::ones({1, 48, 64}));
        const std::string own = readFile(folder / "own-masklabel.png");
        QCOMPARE(refusal([&] { maskAll(folder.path(), goldenFile("cosyvoice/padded_pooling.onnx"), 4); }).code,
                 "onnx.other_network");

        const DraftingReport report = maskAll(folder.path(), goldenFile("subject_network"), 4);
        QCOMPARE(report.drafted, 2);
        QCOMPARE(report.skipped.size(), 1U);
        QCOMPARE(report.skipped.front().code, "masking.no_subject");
        QVERIFY(!fs::exists(folder / "empty-masklabel.png") && readFile(folder / "own-masklabel.png") == own);
        const Dataset dataset = scanDataset(folder.path());
        MaskReader moving(dataset.items.front().mask.value(), {9, 48, 64}, 16, 0);
        for (const auto& [frame, left] : {std::pair(0, 255), {4, 255}, {6, 128}, {8, 0}}) {
            VERIFY_AT_MOST(std::abs(moving.levelsAt(frame)[24 * 64 + 8] - left), 3);
            VERIFY_AT_MOST(std::abs(moving.levelsAt(frame)[24 * 64 + 56] - (255 - left)), 3);
        }
        MaskReader still(dataset.items.back().mask.value(), {1, 48, 64}, 0, 0);
        QVERIFY(still.levelsAt(0).front() == 255 && still.levelsAt(0).back() == 0);
        QCOMPARE(maskAll(folder.path(), goldenFile("subject_network"), 4).drafted, 0);
    }

    static void aMaskThatIsPaintedDuringTheRunIsKeptAndNamesakesGetNone() {
        Scratch folder;
        const Tensor clip = -at::ones({3, 9, 48, 64});
        clip[0].fill_(1);
        for (const char* name : {"a.mp4", "b.png", "c.jpg", "c.png"}) writeVideo(folder / name, toFrames(clip, 16));
        const auto paint = [&](const DraftingEvent& event) {
            const auto* progress = std::get_if<DraftingProgress>(&event);
            if (progress == nullptr || progress->phase != "mask" || progress->done != 1) return;
            for (const char* name : {"a-masklabel.png", "b-masklabel.png"}) folder.write(name, "painted");
        };
        const auto find = [] {
            return drafting::findDraftingModel(DraftKind::Mask, goldenFile("subject_network"), "cpu");
        };
        const DraftingReport report =
            drafting::runMasking({.kind = DraftKind::Mask, .dataset = folder.path(), .listener = paint}, find, 4);
        QCOMPARE(report.drafted, 0);
        QCOMPARE(std::ranges::count(report.skipped, "masking.has_mask_now", &Message::code), 2);
        QCOMPARE(std::ranges::count(report.skipped, "masking.namesakes", &Message::code), 2);
        QCOMPARE(readFile(folder / "b-masklabel.png"), "painted");
        QVERIFY(!fs::exists(folder / "a-masklabel.mp4") && !fs::exists(folder / "c-masklabel.png"));
    }
};

const Suite<MaskedJobsTests> kMaskedJobsSuite;

}  // namespace danlu::test

#include "masked_jobs_test.moc"
