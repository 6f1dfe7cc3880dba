#include <QProcess>

#include "base/installation.h"
#include "dataset/media/video_writer.h"
#include "families/images/image_family.h"
#include "helpers/idle_card.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "prepare/schedule.h"
#include "runner/sampling.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// Z-Image and Krea 2 from their files to pictures and exports.
class ImageJobsTests : public QObject {
    Q_OBJECT

    static constexpr double kPictureTolerance = 2e-3;

    static JobFile settingsOf(const ImageFamily& family, const Assignments& more = {}) {
        JobFile file(family.golden(""));
        file.fill({{"model.path", family.golden("model").string()},
                   {"model.variant", family.base},
                   {"preview.prompts", {"A red circle."}},
                   {"preview.steps", 4},
                   {"preview.guidance", 3}});
        for (const std::string& assignment : more) file.assign(assignment);
        return file;
    }

    static double errorOfPicture(const JobFile& settings, const fs::path& lora, const char* expected) {
        const TensorMap golden = loadSafetensors(currentImageFamily().golden("results.safetensors"));
        const Scratch scratch;
        saveSafetensors(scratch / "noise.safetensors", {{"noise", golden.at("noise")[0]}});
        const fs::path output = scratch / "picture.safetensors";
        sampleToFile({settings, output, lora, scratch / "noise.safetensors"}, [](std::int64_t, std::int64_t) {});
        return largestError(loadSafetensors(output).at("video").slice(2, 0, {}, 2).slice(3, 0, {}, 2),
                            golden.at(expected));
    }

    /// The miniature's transformer times `factor`, as one file of the makers' or ComfyUI's, with its config beside it.
    static std::string writeSingleFile(const ImageFamily& family, Scratch& scratch, double factor) {
        const TensorMap stored =
            loadSafetensors(family.golden("model/transformer/diffusion_pytorch_model.safetensors"));
        const Json sources = readJsonFile(family.golden("single_file.json"));
        TensorMap single;
        for (const auto& [name, theirs] : sources.items()) {
            std::vector<Tensor> pieces;
            for (const Json& each : theirs) pieces.push_back(stored.at(each.get<std::string>()) * factor);
            single["model.diffusion_model." + name] =
                name.ends_with(".mod.lin") ? pieces[0].flatten() : at::cat(pieces);
        }
        // Some of Krea 2's copies hold a picture under these names.
        for (const char* name : {"model.diffusion_model.last.up.weight", "model.diffusion_model.last.down.weight"}) {
            if (family.name == "krea2") single[name] = at::ones({4, 4});
        }
        scratch.write("single/config.json", readFile(family.golden("model/transformer/config.json")));
        return saveWeights(scratch / "single/model.safetensors", single).string();
    }

    static double differenceOfPictures(const fs::path& one, const fs::path& other) {
        const auto pixels = [](const fs::path& file) {
            return at::tensor(decodeFrames(file, {1, 48, 48}, 0).rgb_THWC).to(at::kFloat);
        };
        return largestError(pixels(one), pixels(other));
    }

private Q_SLOTS:
    static void picturesEqualDiffusersWithAndWithoutAnExportedLora_data() { addImageFamilyRows(); }
    static void picturesEqualDiffusersWithAndWithoutAnExportedLora() {
        const ImageFamily& family = currentImageFamily();
        VERIFY_AT_MOST(errorOfPicture(settingsOf(family), {}, "picture"), kPictureTolerance);

        // The job learns nothing, so its export must do what the file that diffusers loaded does.
        SmallJob job;
        const fs::path loaded = family.golden("adapter.safetensors");
        job.train(family.describe(job.scratch()) +
                  Assignments{"train.initial_lora=" + loaded.string(), "train.lora_rank=2", "train.lora_alpha=7",
                              "train.lora_targets=[]", "train.steps=1", "train.learning_rate=1e-12"});
        const fs::path exported = JobFolder(job.output()).exported() / "adapter.safetensors";
        VERIFY_AT_MOST(distance(loadSafetensors(exported), loadSafetensors(loaded)), 1e-6);
        VERIFY_AT_MOST(errorOfPicture(settingsOf(family), exported, "adapted_picture"), kPictureTolerance);
    }

    static void aSingleFileDrawsTheSamePicture_data() { addImageFamilyRows(); }
    static void aSingleFileDrawsTheSamePicture() {
        const ImageFamily& family = currentImageFamily();
        Scratch scratch;
        const std::string file = writeSingleFile(family, scratch, 1);
        VERIFY_AT_MOST(errorOfPicture(settingsOf(family, {"model.components.transformer=" + file}), {}, "picture"),
                       kPictureTolerance);
    }

    static void nearRelativesAreAskedAbout() {
        const Scratch scratch;
        const auto write = [&](const fs::path& name, const Json& shapes) {
            return writeSparseFile(scratch / name, shapes);
        };
        const fs::path krea =
            write("diffusion_models/krea2.safetensors", declaredShapes(imageFamilies()[1].network(Json::object())));
        QCOMPARE(failureOf([&] { openModel({krea}); }).code, "model_variant_needed");
        write("vae/wan_2.1_vae.safetensors", readJsonFile(goldenFile("shapes/wan2.1-vae.json")));
        const Message doubt = failureOf([&] { openModel({.path = krea, .variant = "Raw"}); });
        QVERIFY2(toLine(doubt).find("model_part_doubtful") != std::string::npos, toLine(doubt).c_str());

        // Where both lie, the one whose name fits is taken, though it is not the usual name.
        const fs::path vae = write("vae/qwen_vae_bf16.safetensors", readJsonFile(goldenFile("shapes/wan2.1-vae.json")));
        const Json report = askCommandLine({"inspect", krea, "--set", "model.variant=Raw"});
        QVERIFY2(report.at("components").at(kVae).at("path") == vae.string(), report.dump().c_str());
    }

    static void eachPictureTrainsAtTheResolutionsThatItHasThePixelsFor() {
        SmallJob job;
        const Assignments settings = imageFamilies()[0].describe(job.scratch());
        for (const auto& [stem, side] : {std::pair("data/0", 600), std::pair("data/1", 1000)})
            writeVideo(job.scratch() / c10::str(stem, ".png"),
                       toFrames(Random(side).uniform({3, 1, side, side}, 1), 0));
        writeVideo(job.scratch() / "data/clip.mp4", toFrames(Random(0).uniform({3, 9, 32, 32}, 1), 16));
        job.scratch().write("data/clip.txt", "a clip");
        JobFile file = job.settings(settings + Assignments{"data.resolutions=[1024, 256, 512]"});
        for (const char* key : {"data.width", "data.height"}) file.erase(key);
        JobSetup setup = JobSetup::from(file);
        const SampleSet samples = setup.scan();
        Json heights;
        for (const Sample& sample : samples.training)
            heights[sample.path.stem().string()].push_back(sample.bucket.height);
        QVERIFY2(
            heights == Json::parse(R"({"0": [256, 512], "1": [256, 512, 1024], "2": [256], "3": [256], "4": [176]})"),
            heights.dump().c_str());
        QVERIFY(setup.file.at("preview.width") == 1024);
        for (const auto& entry : setup.file.values().items())
            QVERIFY2(!entry.key().ends_with("frames") && !entry.key().ends_with("fps"), entry.key().c_str());
        QCOMPARE(failureOf([&] { JobSetup::from(job.settings(settings + Assignments{"data.frames=9"})); }).code,
                 "setting_other_medium");
    }

    static void theDatasetsListShowsSizesWithoutFrames() {
        Scratch scratch;
        scratch.write("0.txt", "a kite");
        writeVideo(scratch / "0.png", toFrames(Random(0).uniform({3, 1, 800, 800}, 1), 0));
        QProcess program;
        program.start((programFolder() / "danlu-cli").c_str(),
                      {"dataset", scratch.path().c_str(), "--model", "Tongyi-MAI/Z-Image"});
        QVERIFY(program.waitForFinished());
        const QByteArray printed = program.readAllStandardOutput();
        QVERIFY2(printed.contains("0.png  800x800 -> 512x512, 768x768  a kite"), printed.constData());
    }

    static void largerPicturesAreNoisier() {
        const auto sigmaAt = [](int side) {
            SampleSet samples;
            samples.training = {{.bucket = {1, side, side}}};
            samples.training.front().picture.emplace();
            return SampleSchedule(samples, {.shift = std::nullopt}, 1).batch(1).front().sigma;
        };
        const auto odds = [&](int side) { return sigmaAt(side) / (1 - sigmaAt(side)); };
        // diffusers' calculate_shift gives 0.5 for 256 tokens, and 1.15 for 6400.
        VERIFY_AT_MOST(std::abs(std::log(odds(1280) / odds(256)) - 0.65), 1e-9);
    }

    static void turboNeedsItsHelperWhichStaysOutOfPreviewsAndExports_data() { addImageFamilyRows(); }
    static void turboNeedsItsHelperWhichStaysOutOfPreviewsAndExports() {
        const ImageFamily& family = currentImageFamily();
        const Assignments turbo{"model.variant=" + family.turbo, "train.steps=2", "preview.every=2"};
        SmallJob helped;
        const Assignments settings = family.describe(helped.scratch()) + turbo;
        QCOMPARE(failureOf([&] { helped.train(settings); }).code, "helper_lora_missing");
        helped.train(settings + Assignments{"train.helper_lora=" + family.golden("adapter.safetensors").string()});
        SmallJob alone;
        alone.train(family.describe(alone.scratch()) + turbo + Assignments{"train.helper_lora=none"});

        QVERIFY(helped.column("step", "loss").at(0) != alone.column("step", "loss").at(0));
        const auto preview = [](const SmallJob& job) { return JobFolder(job.output()).preview(0, 0, ".png"); };
        QCOMPARE(differenceOfPictures(preview(helped), preview(alone)), 0);
        QVERIFY(!helped.events("preview").front().contains("fps"));
        const auto size = [](const SmallJob& job) {
            std::int64_t elements = 0;
            for (const auto& [name, tensor] :
                 loadSafetensors(JobFolder(job.output()).exported() / "adapter.safetensors"))
                elements += tensor.numel();
            return elements;
        };
        QCOMPARE(size(helped), size(alone));
        QCOMPARE(
            failureOf([&] { helped.train(settings + Assignments{"train.helper_lora=none", "train.steps=4"}); }).code,
            "resume_setting_changed");
    }

    static void previewsWithTheTurboTwinLeaveTrainingAsItIs_data() { addImageFamilyRows(); }
    static void previewsWithTheTurboTwinLeaveTrainingAsItIs() {
        const ImageFamily& family = currentImageFamily();
        const Assignments sharded{"train.steps=4", "train.learning_rate=0.01", "parallel.stage=3",
                                  "preview.prompts=A red circle."};
        SmallJob plain;
        plain.train(family.describe(plain.scratch()) + sharded);
        SmallJob job;
        // The twin's file has another layout than the model's.
        const std::string twin = fs::path(writeSingleFile(family, job.scratch(), 0.9)).parent_path();
        job.scratch().write("single/model_index.json", readFile(family.golden("model/model_index.json")));
        const Assignments previewing{"preview.every=2", "preview.turbo=" + twin};
        job.train(family.describe(job.scratch()) + sharded + previewing);
        QVERIFY(job.column("step", "loss") == plain.column("step", "loss"));

        SmallJob aside;
        aside.train(family.describe(aside.scratch()) + sharded + previewing, offerCard);
        QVERIFY(previewedAside(aside));
        VERIFY_AT_MOST(differenceOfPictures(JobFolder(aside.output()).preview(2, 0, ".png"),
                                            JobFolder(job.output()).preview(2, 0, ".png")),
                       1);

        const JobFolder folder(job.output());
        const auto differenceFrom = [&](const JobFile& settings) {
            const fs::path output = job.scratch() / "sample.png";
            sampleToFile({settings, output, folder.exported()}, [](std::int64_t, std::int64_t) {});
            return differenceOfPictures(folder.preview(4, 0, ".png"), output);
        };
        JobFile settings = JobFile::read(folder.jobFile());
        QVERIFY(settings.at("preview.guidance") == 1);
        VERIFY_AT_MOST(differenceFrom(settings), 1);
        settings.erase("preview.turbo");
        QVERIFY(differenceFrom(settings) > 2);
        settings.set("model.components.transformer", twin);
        VERIFY_AT_MOST(differenceFrom(settings), 1);
    }
};

const Suite<ImageJobsTests> kImageJobsSuite;

}  // namespace danlu::test

#include "image_jobs_test.moc"
