#include "helpers/adapter_checks.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "models/families/hunyuan/names.h"
#include "models/shared/vae/vae_names.h"
#include "runner/sampling.h"
#include "support/errors.h"
#include "support/suite.h"
#include "train/export/adapter_file.h"

namespace danlu::test {

/// HunyuanVideo from files to exports and videos.
class HunyuanJobTests : public QObject {
    Q_OBJECT

    static constexpr double kVideoTolerance = 2e-3;

    const fs::path m_folder = goldenFile("hunyuan/model");
    TensorMap m_golden;

    [[nodiscard]] Tensor draw(const fs::path& model, const std::string& name, const fs::path& lora = {}) const {
        const Scratch scratch;
        const Json request = readJsonFile(goldenFile("hunyuan/cases.json")).at("requests").at(name);
        JobFile settings(scratch.path());
        settings.fill({{"model.path", model.string()},
                       {"preview.prompts", {request.at("prompt")}},
                       {"parallel.devices", "cpu:1"}});
        for (const std::string key : {"steps", "guidance", "shift"})
            settings.fill({{"preview." + key, request.at(key)}});
        const fs::path noise = saveWeights(scratch / "noise.safetensors", {{"noise", m_golden.at(name + ".noise")}});
        std::int64_t passes = 0;
        sampleToFile({settings, scratch / "video.safetensors", lora, noise},
                     [&](std::int64_t /*done*/, std::int64_t total) { passes = std::max(passes, total); });
        return passes == request.at("steps") ? loadSafetensors(scratch / "video.safetensors").at("video").clone()
                                             : at::zeros({});
    }

    [[nodiscard]] TensorMap renamed(const char* component, const Renaming& names,
                                    const std::string& prefix = {}) const {
        const auto weights = openModel({m_folder})->files().weights(component);
        TensorMap tensors;
        for (const std::string& name : weights->names())
            tensors[prefix + names.locate(name).front().name] = weights->tensor(name);
        return tensors;
    }

    void copyPart(const char* part, const fs::path& to) const {
        makeFolder(to);
        fs::copy(m_folder / part, to);
    }

    static std::vector<std::string> jobOn(const fs::path& model, std::vector<std::string> more) {
        more.insert(more.begin(), {"model.path=" + model.string(), "train.steps=2", "train.learning_rate=0.01",
                                   "train.warmup_steps=0"});
        return more;
    }

private Q_SLOTS:
    void initTestCase() { m_golden = loadSafetensors(goldenFile("hunyuan/samples.safetensors")); }

    void videosEqualThePipelines() {
        for (const std::string name : {"clip", "still"}) {
            VERIFY_AT_MOST(largestError(draw(m_folder, name), m_golden.at(name + ".video")), kVideoTolerance);
        }
    }

    void aLoraFromDiffusersIsFused() {
        QVERIFY(largestError(m_golden.at("clip.video"), m_golden.at("lora.video")) > 10 * kVideoTolerance);
        const fs::path file = goldenFile("hunyuan/adapter.safetensors");
        VERIFY_AT_MOST(largestError(draw(m_folder, "clip", file), m_golden.at("lora.video")), kVideoTolerance);

        const Scratch scratch;
        TensorMap wrong = loadSafetensors(file);
        wrong.at("transformer.transformer_blocks.0.attn.to_v.lora_B.weight") = at::ones({23, 2});
        saveWeights(scratch / "wrong.safetensors", wrong);
        QCOMPARE(refusal([&] { return readAdapters(scratch / "wrong.safetensors", *openModel({m_folder})); }).code,
                 "lora_misfit");
    }

    void aLoraJobPreviewsAndExportsTencentsNames() {
        const SmallJob job;
        job.train(jobOn(m_folder,
                        {"parallel.stage=3", "parallel.sequence=2", "preview.every=2", "preview.prompts=['a fox']"}));
        QCOMPARE(job.column("warning", "message"), Json::array());
        QVERIFY(!job.events("preview").empty());
        const TensorMap exported = loadSafetensors(job.output() / "export/adapter.safetensors");
        // Eight layers in each of two double blocks, and two in each of two single blocks.
        QCOMPARE(exported.size(), 2U * (2 * 8 + 2 * 2));
        const Json released = readJsonFile(goldenFile("shapes/hunyuanvideo-dit.json"));
        for (const auto& [name, tensor] : under(exported, "diffusion_model.")) {
            QVERIFY2(released.contains(name.substr(0, name.rfind(".lora_")) + ".weight"), name.c_str());
        }
        QVERIFY(largestError(draw(m_folder, "clip", job.output() / "export/adapter.safetensors"),
                             m_golden.at("clip.video")) > kVideoTolerance);
    }

    void aLoraWithoutTheLayerThatDiffusersLooksForGetsAnEmptyOne() {
        const SmallJob job;
        job.train(jobOn(m_folder, {"train.lora_targets=['linear2']"}));
        const fs::path file = job.output() / "export/adapter.safetensors";
        const TensorMap added = under(loadSafetensors(file), "diffusion_model.double_blocks.0.img_attn_qkv.");
        QCOMPARE(largestError(added.at("lora_B.weight").mm(added.at("lora_A.weight")), at::zeros({72, 24})), 0.0);
        QCOMPARE(adapterTensorsIn(file, *openModel({m_folder})).size(), 4U);
    }

    void tencentsLayoutTrainsLikeDiffusersAndComesBack() {
        const Scratch ckpts;
        const fs::path transformer = "hunyuan-video-t2v-720p/transformers/mp_rank_00_model_states.pt";
        saveWeights(ckpts / transformer, renamed(kTransformer, Renaming("original")), "module");
        const fs::path vae =
            saveWeights(ckpts / "hunyuan-video-t2v-720p/vae/pytorch_model.pt", renamed(kVae, Renaming("original")));
        fs::copy(m_folder / "vae/config.json", vae.parent_path());
        for (const char* part : {"text_encoder", "tokenizer"}) copyPart(part, ckpts / "text_encoder");
        for (const char* part : {"text_encoder_2", "tokenizer_2"}) copyPart(part, ckpts / "text_encoder_2");

        const std::array<SmallJob, 2> jobs;
        jobs[0].train(jobOn(m_folder, {"train.method=full"}));
        jobs[1].train(jobOn(ckpts.path(), {"train.method=full"}));
        QVERIFY(fs::exists(jobs[1].output() / "export" / transformer));
        QCOMPARE(openModel({jobs[0].output() / "export"})->files().parts.at(kTransformer).layout, "diffusers");
        const Tensor video = draw(jobs[0].output() / "export", "clip");
        QVERIFY(largestError(video, m_golden.at("clip.video")) > 10 * kVideoTolerance);
        VERIFY_AT_MOST(largestError(draw(jobs[1].output() / "export", "clip"), video), kVideoTolerance);
    }

    void comfysFilesAreFoundInItsFolders() {
        const Scratch comfy;
        const fs::path transformer =
            saveWeights(comfy / "models/diffusion_models/a.safetensors",
                        renamed(kTransformer, hunyuan::comfyTransformerNames(), "model.model."));
        TensorMap vae = renamed(kVae, stableDiffusionVaeNames("comfyui"));
        for (auto& [name, tensor] : vae) {
            if (tensor.dim() == 2) tensor = tensor.view({tensor.size(0), -1, 1, 1, 1});
        }
        // The released sizes need no config.json, but these do.
        fs::copy(m_folder / "vae/config.json", saveWeights(comfy / "models/vae/b.safetensors", vae).parent_path());
        copyPart("text_encoder", comfy / "models/text_encoders/c");
        copyPart("text_encoder_2", comfy / "models/text_encoders/d");
        copyPart("tokenizer", comfy / "comfy/text_encoders/llama_tokenizer");
        fs::copy(goldenFile("text/clip"), comfy / "comfy/sd1_tokenizer");
        VERIFY_AT_MOST(largestError(draw(transformer, "clip"), m_golden.at("clip.video")), kVideoTolerance);
    }

    void fastHunyuanPreviewsInSixSteps() {
        Scratch copy;
        fs::copy(m_folder, copy.path(), fs::copy_options::recursive);
        const auto steps = [](const ModelSource& source) {
            return openOrOutlineModel(source)->defaults(false).at("preview.steps");
        };
        QCOMPARE(steps({copy.path()}), 30);
        QCOMPARE(steps({.path = copy.path(), .variant = "FastHunyuan"}), 6);
        QCOMPARE(steps({"FastVideo/FastHunyuan"}), 6);
        copy.write("scheduler/scheduler_config.json", R"({"shift": 17.0})");
        QCOMPARE(steps({copy.path()}), 6);
    }

    void otherModelsPartsAreRefused() {
        const auto codeWith = [&](const char* key, const fs::path& path) {
            return refusal([&] { return openModel({m_folder, {{key, path}}}); }).code;
        };
        QCOMPARE(codeWith(kTokenizer, m_folder / "tokenizer_2"), "model_parts_differ");
        QCOMPARE(codeWith(kTokenizer2, goldenFile("text/qwen2")), "model_parts_differ");
        QCOMPARE(codeWith(kTextEncoder, m_folder / "text_encoder_2"), "model_part_wrong");

        const Scratch scratch;
        QCOMPARE(codeWith(kVae, writeSparseFile(scratch / "a.safetensors",
                                                readJsonFile(goldenFile("shapes/hunyuanvideo-vae.json")))),
                 "model_parts_differ");
        Json shapes = readJsonFile(goldenFile("shapes/hunyuanvideo-dit.json"));
        shapes.at("img_in.proj.weight").at(1) = 33;
        QCOMPARE(codeWith(kTransformer, writeSparseFile(scratch / "b.safetensors", shapes)), "hunyuan.image_to_video");
        shapes = readJsonFile(goldenFile("shapes/llava-llama-3-8b.json"));
        shapes.at("embed_tokens.weight").at(0) = 128256;
        QCOMPARE(codeWith(kTextEncoder, writeSparseFile(scratch / "c.safetensors", shapes)), "hunyuan.plain_llama");
    }
};

const Suite<HunyuanJobTests> kHunyuanJobSuite;

}  // namespace danlu::test

#include "hunyuan_jobs_test.moc"
