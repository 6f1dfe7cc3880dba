#include <QTest>

#include "base/installation.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "models/families/opensora/dit.h"
#include "runner/goal.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/suite.h"
#include "weights/stored_weights.h"

namespace danlu::test {

/// Finding, checking and exporting a model in each layout, with the small random Wan pipeline.
class ModelFilesTests : public QObject {
    Q_OBJECT

    static fs::path pipeline() { return goldenFile("wan/model"); }
    static Json shapesOf(const std::string& list) { return readJsonFile(goldenFile("shapes/" + list + ".json")); }

    /// Renamed by what diffusers' own converter does.
    static TensorMap underOriginalNames(const char* component, const char* list, const std::string& prefix = {}) {
        const Json names = readJsonFile(goldenFile("wan/original_names.json")).at(list);
        TensorMap renamed;
        for (const auto& [name, tensor] : loadSafetensors(pipeline() / component)) {
            renamed[prefix + names.at(name).get<std::string>()] = tensor;
        }
        return renamed;
    }

    static TensorMap originalTransformer(const std::string& prefix = {}) {
        return underOriginalNames("transformer", "wan2.1-t2v-1.3b", prefix);
    }

    static TensorMap contentsOf(const TensorSource& source) {
        TensorMap tensors;
        for (const std::string& name : source.names()) tensors[name] = source.tensor(name).to(at::kFloat);
        return tensors;
    }

    static Json headersOf(const fs::path& path) {
        Json headers;
        const StoredWeights weights(weightSetAt(path));
        for (const StoredWeights::File& file : weights.files()) {
            for (const auto& [header, offset, length, strides, keys] : file.contents.tensors) {
                headers[header.name] = {file.path.filename(), header.shape, c10::toString(header.type), keys};
            }
        }
        return headers;
    }

    static std::string refusalWith(const std::string& component, const fs::path& path) {
        return refusal([&] { return openModel({pipeline(), {{component, path}}}); }).code;
    }

    /// Real-sized, with the encoders where ComfyUI keeps them. Returns the transformer.
    static fs::path sparseComfyFolder(Scratch& comfy) {
        comfy.write("comfy/__init__.py", "");
        writeSparseFile(comfy / "models/vae/a.safetensors", shapesOf("wan2.1-vae"));
        Json encoder = shapesOf("wan-umt5-xxl-transformers");
        encoder["spiece_model"] = {4};
        writeSparseFile(comfy / "models/text_encoders/b.safetensors", encoder);
        return writeSparseFile(comfy / "models/diffusion_models/wan/c.safetensors", shapesOf("wan2.1-t2v-1.3b"),
                               "model.diffusion_model.");
    }

    Scratch m_hub;
    ScopedVariable m_cache{"HF_HUB_CACHE", m_hub.path().c_str()};
    ScopedVariable m_otherCache{"MODELSCOPE_CACHE", m_hub.path().c_str()};

private Q_SLOTS:
    static void componentsComeFromAnyPlaceLayoutAndFormat() {
        const Scratch scratch;
        const std::unique_ptr<Model> plain = openModel({pipeline()});
        const std::unique_ptr<Model> mixed = openModel(
            {pipeline(),
             {{"transformer", saveWeights(scratch / "vae.safetensors", originalTransformer("model.diffusion_model."))},
              {"text_encoder", saveWeights(scratch / "文本.pth", underOriginalNames("text_encoder", "wan-umt5-xxl"))},
              {"vae", saveWeights(scratch / "transformer.pt", loadSafetensors(pipeline() / "vae"), "state_dict")}}});
        QCOMPARE(mixed->files().parts.at("transformer").layout, "original");
        for (const char* key : {"transformer", "text_encoder", "vae"}) {
            QCOMPARE(distance(contentsOf(*mixed->files().weights(key)), loadSafetensors(pipeline() / key)), 0.0);
            QCOMPARE(fingerprint(*mixed->files().weights(key)), fingerprint(*plain->files().weights(key)));
        }
    }

    static void aTokenizerInsideTheTextEncoderGivesTheSameIds() {
        const Scratch scratch;
        const fs::path model = scratch / "model";
        fs::copy(starterModelFolder(), model, fs::copy_options::recursive);
        TensorMap encoder = loadSafetensors(model / "text_encoder");
        const std::string pieces = readFile(model / "tokenizer/spiece.model");
        encoder["spiece_model"] = at::tensor(std::vector<std::uint8_t>(pieces.begin(), pieces.end()));
        saveWeights(model / "text_encoder/model.safetensors", encoder);
        fs::remove_all(model / "tokenizer");
        const auto ids = [](const fs::path& path) {
            return inspectModel({path}).files.tokenizer("tokenizer")->encode("a red circle, 一个红色圆形", 64);
        };
        QCOMPARE(ids(model), ids(starterModelFolder()));
    }

    static void anAllInOneCheckpointGivesEachOfItsNetworks() {
        const Scratch scratch;
        Json shapes;
        for (const auto& [list, prefix] :
             {std::pair("wan2.1-t2v-1.3b", "model.diffusion_model."), std::pair("wan2.1-vae", "vae."),
              std::pair("wan-umt5-xxl-transformers", "text_encoders.umt5xxl.transformer.")}) {
            for (const Json own = shapesOf(list); const auto& item : own.items())
                shapes[prefix + item.key()] = item.value();
        }
        shapes["text_encoders.spiece_model"] = {4};
        shapes["text_encoders.umt5xxl.logit_scale"] = Json::array();
        const Assembly found = inspectModel({writeSparseFile(scratch / "a.safetensors", shapes)});
        QCOMPARE(Json(found.problem.value_or(Message())).at("code"), "");
        QCOMPARE(found.files.parts.at("vae").parameters, 126'892'531);
    }

    static void theOriginalVaeIsRenamedAsDiffusersDoes() {
        const Scratch scratch;
        const Json names = readJsonFile(goldenFile("wan/original_names.json")).at("wan2.1-vae");
        const Assembly found = inspectModel({writeSparseFile(scratch / "a.safetensors", shapesOf("wan2.1-vae"))});
        const Part& vae = found.files.parts.at("vae");
        const std::shared_ptr<const TensorSource> renamed = found.files.weights("vae");
        QCOMPARE(renamed->names().size(), names.size());
        for (const auto& [ours, theirs] : names.items()) {
            QVERIFY2(renamed->tensor(ours).const_data_ptr() == vae.files->tensor(theirs).const_data_ptr(),
                     ours.c_str());
        }
    }

    static void wrongFilesAreToldForWhatTheyAre() {
        Scratch scratch;
        const auto changed = [&](const std::function<void(TensorMap&)>& change) {
            TensorMap tensors = originalTransformer();
            change(tensors);
            const fs::path file = saveWeights(scratch / "changed/a.safetensors", tensors);
            fs::copy(pipeline() / "transformer/config.json", scratch / "changed", fs::copy_options::skip_existing);
            return refusalWith("transformer", file);
        };
        QCOMPARE(changed([](TensorMap&) {}), "no error");
        QCOMPARE(changed([](TensorMap& all) { all.erase("blocks.1.ffn.0.bias"); }), "weights_mismatch");
        QCOMPARE(changed([](TensorMap& all) { all["blocks.1.ffn.0.bias"] = at::ones({3}); }), "weights_mismatch");
        QCOMPARE(changed([](TensorMap& all) { all["head.head.weight"] = all["head.head.weight"].to(at::kChar); }),
                 "weights.quantised");
        QCOMPARE(changed([](TensorMap& all) { all["head.head.weight_scale"] = at::ones({2, 2}); }),
                 "weights.quantised");
        QCOMPARE(changed([](TensorMap& all) { all["audio_proj.weight"] = at::ones({3}); }), "weights_surplus");

        const Message swapped = refusal([] { return openModel({pipeline(), {{"vae", pipeline() / "text_encoder"}}}); });
        QVERIFY(swapped.text(Language::English).find("is a text encoder (wan umT5), but model.components.vae") !=
                std::string::npos);
        QCOMPARE(refusalWith("vae", scratch / "nowhere"), "model_part_absent");
        QCOMPARE(refusalWith("image_encoder", pipeline() / "vae"), "model_part_unused");
        QCOMPARE(refusalWith("transformer", goldenFile("wan/adapter.safetensors")), "model_is_lora");
        QCOMPARE(refusalWith("transformer", goldenFile("types.safetensors")), "model_unknown");
        QCOMPARE(refusalWith("transformer", scratch.write("a.gguf", "GGUF and more")), "weights.gguf_version");
        QCOMPARE(refusalWith("transformer", writeSparseFile(scratch / "b.safetensors", {{"t5_yproj.weight", {2}}})),
                 "model_unsupported");

        const auto refusalOf = [](const ModelSource& source) {
            return refusal([&] { return openModel(source); }).code;
        };
        QCOMPARE(refusalOf({pipeline() / "vae"}), "model_is_component");
        QCOMPARE(refusalOf({pipeline(), {}, "2.2-T2V-A14B-or-so"}), "model_variant_wrong");
        QCOMPARE(refusalOf({saveWeights(scratch / "alone/a.safetensors", originalTransformer())}),
                 "model_needs_config");
        fs::copy(pipeline(), scratch / "copy", fs::copy_options::recursive);
        fs::remove_all(scratch / "copy/tokenizer");
        QCOMPARE(refusalOf({scratch / "copy"}), "wan.tokenizer_missing");
        for (const char* shard : {"00003", "00001"}) {
            fs::remove(scratch / c10::str("copy/transformer/diffusion_pytorch_model-", shard, "-of-00003.safetensors"));
            QCOMPARE(refusalOf({scratch / "copy"}), "weights.shard_missing");
        }
        fs::remove_all(scratch / "copy/transformer");
        QCOMPARE(inspectModel({scratch / "copy"}).files.variant, "");
    }

    static void aSmallerDownloadServesUnderItsReleasesName() {
        Scratch hub;
        const ScopedVariable cache("HF_HUB_CACHE", hub.path().c_str());
        const std::string repository = "models--Comfy-Org--Wan_2.2_ComfyUI_Repackaged/";
        hub.write(repository + "refs/main", "abc");
        const fs::path files = hub / repository / "snapshots/abc/split_files";
        const auto writeExpert = [&](const std::string& noise) {
            return writeSparseFile(files / ("diffusion_models/wan2.2_t2v_" + noise + "_noise_14B_fp16.safetensors"),
                                   shapesOf("wan-t2v-14b"));
        };
        writeSparseFile(files / "vae/wan_2.1_vae.safetensors", shapesOf("wan2.1-vae"));
        Json encoder = shapesOf("wan-umt5-xxl-transformers");
        encoder["spiece_model"] = {4};
        writeSparseFile(files / "text_encoders/umt5_xxl_fp16.safetensors", encoder);
        const fs::path high = writeExpert("high");
        const Release& release = *findRelease("Wan-AI/Wan2.2-T2V-A14B");
        QVERIFY(!isDownloaded(release));

        const fs::path low = writeExpert("low");
        QVERIFY(isDownloaded(release) && !isDownloaded(*findRelease("Wan-AI/Wan2.2-I2V-A14B")));
        QCOMPARE(inspectModel({release.name}).files.path("transformer_2"), low);
        for (const auto& [suffix, file] : {std::pair("-high-noise", high), {"-low-noise", low}}) {
            const Assembly alone = inspectModel({.path = release.name, .variant = release.variant + suffix});
            QVERIFY(!alone.problem && !alone.files.has("transformer_2"));
            QCOMPARE(alone.files.path("transformer"), file);
        }
    }

    static void aTransformerInComfyUiFindsItsEncodersAndAsksWhenTwoWouldDo() {
        Scratch comfy;
        const fs::path transformer = sparseComfyFolder(comfy);
        const Assembly found = inspectModel({transformer});
        QVERIFY(!found.problem);
        QCOMPARE(found.files.path("vae"), comfy / "models/vae/a.safetensors");
        QCOMPARE(found.files.path("tokenizer"), comfy / "models/text_encoders/b.safetensors");

        const fs::path twin = writeSparseFile(comfy / "models/vae/qwen_image_vae.safetensors", shapesOf("wan2.1-vae"));
        const Assembly unclear = inspectModel({transformer});
        QCOMPARE(unclear.problem.value().code, "model_part_ambiguous");
        QCOMPARE(unclear.needs.at("vae").size(), 2U);
        QVERIFY(!inspectModel({transformer, {{"vae", twin}}}).problem);
    }

    static void anEncoderWithoutATokenizerBorrowsOne() {
        Scratch comfy;
        const fs::path transformer = sparseComfyFolder(comfy);
        Json shapes = shapesOf("wan-umt5-xxl");
        // Makes it the larger of the two, as Kijai's bf16 file is beside ComfyUI's fp8.
        shapes["logit_scale"] = {1 << 20};
        const fs::path larger = writeSparseFile(comfy / "models/text_encoders/umt5-xxl-enc-bf16.safetensors", shapes);
        const Assembly found = inspectModel({transformer});
        QCOMPARE(found.files.path("text_encoder"), larger);
        QCOMPARE(found.files.path("tokenizer"), comfy / "models/text_encoders/b.safetensors");

        fs::remove(comfy / "models/text_encoders/b.safetensors");
        QCOMPARE(inspectModel({transformer}).problem.value().code, "wan.tokenizer_missing");
        const fs::path own =
            comfy.write("custom_nodes/ComfyUI-WanVideoWrapper/configs/T5_tokenizer/tokenizer.json", "");
        QCOMPARE(inspectModel({transformer}).files.path("tokenizer"), own.parent_path());
    }

    static void aJobInsideAModelsFolderIsNoPartOfTheModel() {
        SmallJob job;
        job.train({"train.method=full", "train.steps=1"});
        const fs::path model = job.scratch() / "model";
        fs::copy(pipeline(), model, fs::copy_options::recursive);
        fs::copy(job.output(), model / "run", fs::copy_options::recursive);
        QCOMPARE(openModel({model})->files().path("transformer").parent_path(), model / "transformer");
        QCOMPARE(openModel({model / "run/export"})->files().root, model / "run/export");
    }

    static void namesSettleWhatShapesCannot() {
        const Json defaults = openOrOutlineModel({"Wan-AI/Wan2.1-I2V-14B-720P"})->defaults(false);
        QCOMPARE(Json({defaults.at("data.width"), defaults.at("data.height"), defaults.at("preview.shift")}),
                 Json({1280, 720, 5}));
        QCOMPARE(openOrOutlineModel({"Wan-AI/Wan2.1-I2V-14B-480P"})->defaults(false).at("preview.shift"), Json(3));
        const Scratch scratch;
        fs::copy(goldenFile("hunyuan/model"), scratch / "FastHunyuan-diffusers", fs::copy_options::recursive);
        QCOMPARE(inspectModel({scratch / "FastHunyuan-diffusers"}).files.variant, "FastHunyuan");
        QCOMPARE(inspectModel({goldenFile("hunyuan/model")}).files.variant, "HunyuanVideo");
        QCOMPARE(opensora::DitConfig::parse({{"model_type", "stdit2"}}).blocks, 28);
    }

    static void aGoalKeepsAFamilysOwnCaptionDropout() {
        for (const auto& [name, goal, share] : {std::tuple("tencent/HunyuanVideo", "style", 0.0),
                                                {"hpcai-tech/OpenSora-STDiT-v2-stage3", "subject", 0.1},
                                                {"Wan-AI/Wan2.1-T2V-1.3B", "style", 0.1}}) {
            JobFile file;
            file.set("goal", goal);
            const std::unique_ptr<Model> model = openOrOutlineModel({name});
            QCOMPARE(presetFor(file, model->defaults(false), taskFor(*model), 1).at("train.caption_dropout"),
                     Json(share));
        }
    }

    static void previewsFitTheDatasetAndTheRunWithoutAGoal() {
        SmallJob job;
        const auto framesFor = [&](const std::vector<std::string>& settings) {
            JobSetup setup = JobSetup::from(job.settings(settings));
            setup.plan(collectSamples(setup.job, *setup.model));
            return setup.file.at("preview.frames").get<int>();
        };
        QCOMPARE(framesFor({}), 9);
        for (const char* clip : {"a", "b", "c"}) {
            for (const char* kind : {".mp4", ".txt"}) fs::remove(job.data() / c10::str(clip, kind));
        }
        QCOMPARE(framesFor({}), 1);
        QCOMPARE(framesFor({"preview.frames=5"}), 5);

        JobFile file = job.settings();
        QVERIFY(!JobSetup::from(file).spacesPreviews);
        file.erase("preview.every");
        QVERIFY(JobSetup::from(file).spacesPreviews);
    }

    static void scanningFollowsComfyUisExtraPathsAndPassesOverTheRest() {
        Scratch comfy;
        Scratch disk;
        sparseComfyFolder(comfy);
        comfy.write("models/checkpoints/damaged.safetensors", "<html>Sign in</html>");
        fs::copy(goldenFile("wan/adapter.safetensors"), comfy / "models");
        fs::create_directory_symlink(comfy / "models", comfy / "models/loop");
        writeSparseFile(disk / "more/d.safetensors", shapesOf("wan-umt5-xxl"));
        comfy.write("extra_model_paths.yaml", "#a: b\r\nother:\r\n  base_path: \"" + disk.path().string() +
                                                  "\"\r\n  clip: |\r\n    absent\r\n    more\r\n");
        const Json found = askCommandLine({"models", comfy.path()}).at("found");
        Json seen;
        for (const Json& part : found)
            seen[fs::path(part.at("path")).stem()] = {part.at("component"), part.at("layout")};
        QCOMPARE(found.size(), 4U);
        QCOMPARE(seen, Json::parse(R"({"a": ["vae", "original"], "b": ["text_encoder", "transformers"],
                                       "c": ["transformer", "original"], "d": ["text_encoder", "original"]})"));
    }

    static void aFullFinetuneKeepsItsFolderShardsAndPickles() {
        SmallJob job;
        const fs::path model = job.scratch() / "model";
        fs::copy(pipeline(), model, fs::copy_options::recursive);
        job.train({"model.path=model", "train.method=full", "train.steps=1"});
        QCOMPARE(headersOf(job.output() / "export/transformer"), headersOf(model / "transformer"));
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(model)) {
            QVERIFY2(fs::exists(job.output() / "export" / entry.path().lexically_relative(model)),
                     entry.path().c_str());
        }
        const TensorMap trained = loadSafetensors(job.output() / "export/transformer");
        QVERIFY(distance(trained, loadSafetensors(model / "transformer")) > 0);

        fs::remove_all(model / "transformer");
        const fs::path pickle =
            saveWeights(model / "deep/er/mp_rank_00_model_states.pt", originalTransformer(), "module");
        fs::copy(pipeline() / "transformer/config.json", pickle.parent_path());
        fs::remove_all(job.output());
        job.train({"model.path=model", "train.method=full", "train.steps=1"});
        const fs::path exported = job.output() / "export";
        QCOMPARE(headersOf(exported / "deep/er"), headersOf(pickle));
        QCOMPARE(distance(contentsOf(*openModel({exported})->trainable().weights), trained), 0.0);
    }

    static void aScaledFp8FileTrainsAndComesBackAsOneFileInBf16() {
        SmallJob job;
        const TensorMap exact = originalTransformer("model.diffusion_model.");
        TensorMap stored = exact;
        for (const auto& [name, tensor] : exact) {
            if (tensor.dim() != 2) continue;
            const Tensor scale = tensor.abs().max() / 448;
            stored[name] = (tensor / scale).clamp(-448, 448).to(at::kFloat8_e4m3fn);
            stored[name.substr(0, name.rfind('.')) + ".scale_weight"] = scale;
        }
        stored["model.diffusion_model.scaled_fp8"] = at::zeros({2}).to(at::kFloat8_e4m3fn);
        const fs::path file = saveWeights(job.scratch() / "single/wan_fp8_e4m3fn_scaled.safetensors", stored);
        fs::copy(pipeline() / "transformer/config.json", file.parent_path());
        job.train({"model.path=" + file.string(), "model.components.vae=" + (pipeline() / "vae").string(),
                   "model.components.text_encoder=" + (pipeline() / "text_encoder").string(), "train.method=full",
                   "train.steps=1"});
        const TensorMap exported = loadSafetensors(job.output() / "export/wan_bf16.safetensors");
        QCOMPARE(keysOf(exported), keysOf(exact));
        QCOMPARE(exported.at("model.diffusion_model.head.head.weight").scalar_type(), at::kBFloat16);
        // fp8 keeps three bits of each number.
        QVERIFY(distance(exported, exact) < 1.0 / 16);
    }
};

const Suite<ModelFilesTests> kModelFilesSuite;

}  // namespace danlu::test

#include "model_files_test.moc"
