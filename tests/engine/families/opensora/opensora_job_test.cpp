#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "models/api/video_model.h"
#include "models/catalogue.h"
#include "runner/sampling.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// Open-Sora from a job file to its export.
class OpenSoraJobTests : public QObject {
    Q_OBJECT

    static fs::path model() { return goldenFile("opensora/model"); }

    static std::vector<std::string> with(std::vector<std::string> assignments) {
        assignments.insert(assignments.begin(), {"model.path=" + model().string(), "train.steps=2", "data.frames=4"});
        return assignments;
    }

    static Tensor sample(const fs::path& modelPath, const fs::path& lora, const Json& more = Json::object()) {
        Scratch scratch;
        JobFile settings(scratch.path());
        settings.fill(more);
        settings.fill({{"model.path", modelPath.string()},
                       {"preview.prompts", {"a red fox"}},
                       {"preview.width", 42},
                       {"preview.height", 24},
                       {"preview.frames", 2},
                       {"preview.steps", 2}});
        sampleToFile({settings, scratch / "video.safetensors", lora}, [](std::int64_t, std::int64_t) {});
        return loadSafetensors(scratch / "video.safetensors").at("video").clone();
    }

private Q_SLOTS:
    static void aWholeVideoEqualsTheMakers() {
        const Json settings{
            {"preview.prompts", {"A RED fox (in the snow)"}}, {"preview.steps", 4}, {"preview.seed", 5}};
        const TensorMap golden = loadSafetensors(goldenFile("opensora/video.safetensors"));
        VERIFY_AT_MOST(largestError(sample(model(), {}, settings), golden.at("video")), kParityTolerance);
    }

    static void theNetworkIsToldTheRateBeforeFramesWereSkipped() {
        const std::unique_ptr<Model> opened = openModel({model()});
        const TensorMap text = videoModel(*opened).encodeTexts(std::array<std::string, 1>{"a fox"}, {})[0];
        const auto told = [&](int frames, int frameInterval) {
            const TensorMap media = videoModel(*opened).encodeMedia(toFrames(at::zeros({3, frames, 18, 29}), 10), {});
            const Example example{.media = media, .text = text, .sigma = 1, .frameInterval = frameInterval};
            const TensorMap inputs = opened->trainingInputs(std::span(&example, 1), {});
            const Tensor values = at::cat({inputs.at("format")[0], inputs.at("timestep")});
            return Json(std::vector(values.const_data_ptr<float>(), values.const_data_ptr<float>() + values.numel()));
        };
        QCOMPARE(told(2, 2), Json({18, 29, 20, 999}));
        QCOMPARE(told(2, 0), Json({18, 29, 30, 999}));
        QCOMPARE(told(1, 2), Json({18, 29, 120, 999}));
    }

    static void aLoraTrainsWithPreviewsAndChangesTheVideo() {
        const SmallJob job;
        job.train(
            with({"preview.every=2", "preview.prompts=a red fox", "train.learning_rate=0.01", "validation.samples=1"}));
        QCOMPARE(job.column("warning", "code"), Json::array());
        QCOMPARE(job.column("preview", "step"), Json({0, 2}));
        const fs::path adapter = job.output() / "export/adapter.safetensors";
        QCOMPARE(loadSafetensors(adapter).at("diffusion_model.blocks.1.attn_temp.qkv.lora_B.weight").size(0), 72);
        const Tensor plain = sample(model(), {});
        QCOMPARE(plain.sizes().vec(), (Shape{3, 2, 24, 40}));
        QVERIFY(plain.equal(sample(model(), {})));
        QVERIFY(!plain.allclose(sample(model(), adapter)));
        QVERIFY(!plain.allclose(sample(model(), {}, {{"preview.negative", "blurry"}})));
        QVERIFY(!plain.allclose(sample(model(), {}, {{"preview.image", (job.data() / "d.png").string()}})));
    }

    static void aFullExportHasEveryTensorAndKeepsTheConstants() {
        const SmallJob job;
        job.train(
            with({"train.method=full", "train.learning_rate=0.01", "train.weight_decay=0.1", "parallel.stage=3"}));
        const TensorMap before = loadSafetensors(model() / "model.safetensors");
        const TensorMap after = loadSafetensors(job.output() / "export/model.safetensors");
        QCOMPARE(after.size(), before.size());
        for (const auto& [name, tensor] : before) {
            const bool isConstant = name == "rope.freqs" || name == "y_embedder.y_embedding";
            QVERIFY2(after.at(name).equal(tensor) == isConstant, name.c_str());
        }
        QCOMPARE(readJsonFile(job.output() / "export/config.json"), readJsonFile(model() / "config.json"));
        QVERIFY(!sample(model(), {}).allclose(sample(job.output() / "export", {})));
    }

    static void aBucketTableTrainsAlikeOnAnyRanksAndReportsWhatItLeavesOut() {
        std::vector<TensorMap> states;
        for (const std::string devices : {"cpu:1", "cpu:2"}) {
            SmallJob job;
            int seed = 0;
            for (const fs::path name : {"e.mp4", "f.png", "g.png", "h.png"}) {
                job.scratch().write("data" / fs::path(name).replace_extension("txt"), "a paper boat");
                writeVideo(job.data() / name, toFrames(Random(++seed).uniform({3, 5, 144, 224}, 1), 16));
            }
            job.train(with({"data.bucket_config={ 144p = { 1 = [1.0, 3], 2 = [1.0, 1] } }", "data.frame_interval=2",
                            "parallel.devices=" + devices}));
            Json reasons;
            for (const Json& arguments : job.column("warning", "arguments")) {
                reasons.push_back(arguments.at("problems").back().at("code"));
            }
            QCOMPARE(reasons, Json(std::vector<std::string>(4, "no_bucket_so_small")));
            states.push_back(job.state(2));
        }
        VERIFY_AT_MOST(distance(states[1], states[0]), kParityTolerance);
    }

    static void settingsForAnotherFamilyAreRefused() {
        const SmallJob job;
        QCOMPARE(refusal([&] { job.train(with({"parallel.sequence=2"})); }).code, "sequence_split_unsupported");
        QCOMPARE(refusal([&] { job.train({"train.mask_ratios={ mask_no = 1 }"}); }).code, "masks_unsupported");
    }

    static void otherVersionsAreNamed() {
        for (const auto& [tensor, version] :
             {std::pair("pos_embed_temporal", "1.0"), std::pair("spatial_blocks.0.scale_shift_table", "1.2")}) {
            Scratch scratch;
            const fs::path file = scratch / "model.safetensors";
            saveSafetensors(file, {{"x_embedder.proj.weight", at::zeros(1)}, {tensor, at::zeros(1)}});
            QCOMPARE(refusal([&] { return openModel({file}); }).arguments.value("version", ""), version);
        }
    }

    /// The buckets are those of a job that runs out of memory on 2 x 80 GB in Open-Sora, with its batches for two GPUs.
    static void theReleasedModelsFullFinetuneGetsAPlan() {
        Scratch hub;
        const ScopedVariable cache("HF_HUB_CACHE", hub.path().c_str());
        const std::string buckets =
            "data.bucket_config={ 144p = { 1 = [0.5, 96], 16 = [1.0, 12], 32 = [1.0, 6], 96 = [1.0, 2] }, "
            "256 = { 1 = [0.5, 48], 16 = [0.5, 6], 48 = [0.5, 2], 64 = [0.0] }, "
            "240p = { 16 = [0.3, 4], 32 = [0.3, 2], 64 = [0.0] }, 512.1 = [0.4, 24], 1024.1 = [0.3, 6] }";
        for (const std::string devices : {"2x80GB", "2x45GB"}) {
            const Json report = planByName({"model.path=hpcai-tech/OpenSora-STDiT-v2-stage3", "train.method=full",
                                            buckets, "parallel.devices=" + devices, "parallel.host_memory=64GiB"});
            QCOMPARE(report.at("fits"), Json(true));
            QCOMPARE(report.at("offload"), Json::array());
            QCOMPARE(report.at("sequence"), Json(1));
            VERIFY_AT_MOST(report.at("whole_step_bytes"), report.at("peak_bytes")[0].get<double>() * 1.05);
        }
    }
};

const Suite<OpenSoraJobTests> kOpenSoraJobSuite;

}  // namespace danlu::test

#include "opensora_job_test.moc"
