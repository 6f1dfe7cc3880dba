#include <set>

#include "dataset/media/video_writer.h"
#include "helpers/adapter_checks.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "models/discovery/recognition.h"
#include "models/families/minimax/files.h"
#include "models/families/minimax/qkv_order.h"
#include "models/specimens/random_weights.h"
#include "runner/sampling.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/local_hub.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"
#include "weights/convrot.h"
#include "weights/safetensors.h"

namespace danlu::test {

/// MiniMax-H3 from files to exports and videos.
class MiniMaxFileTests : public QObject {
    Q_OBJECT

    static constexpr double kVideoTolerance = 2e-3;
    /// As in the released model.
    static constexpr std::int64_t kHeads = 56;
    static constexpr const char* kQkv = "blocks.0.attn.qkv_proj.weight";

    const fs::path m_folder = goldenFile("minimax/model");
    TensorMap m_golden;

    /// The miniature's sound is faint, so it is brought to full scale, where the tolerance means something.
    [[nodiscard]] Tensor joined(const Tensor& video, const Tensor& sound) const {
        return at::cat({video, sound / m_golden.at("plain.sound").abs().max()});
    }

    /// The values that the reference keeps of the video, and then of the sound.
    [[nodiscard]] Tensor draw(const fs::path& model, const Json& more = Json::object(),
                              const fs::path& lora = {}) const {
        const Scratch scratch;
        const Json cases = readJsonFile(goldenFile("minimax/cases.json"));
        JobFile settings(scratch.path());
        settings.fill(more);
        settings.fill({{"model.path", model.string()},
                       {"preview.prompts", {cases.at("captions").at(1)}},
                       {"preview.steps", cases.at("steps")},
                       {"parallel.devices", "cpu:1"}});
        const fs::path noise =
            saveWeights(scratch / "noise.safetensors",
                        {{"noise", m_golden.at("noise")}, {"sound_noise", m_golden.at("sound_noise")}});
        sampleToFile({settings, scratch / "video.safetensors", lora, noise}, [](std::int64_t, std::int64_t) {});
        const TensorMap made = loadSafetensors(scratch / "video.safetensors");
        return joined(made.at("video").flatten().slice(0, 0, {}, 61), made.at("sound").flatten().slice(0, 0, {}, 47));
    }

    [[nodiscard]] Tensor expected(const std::string& name) const {
        return joined(m_golden.at(name + ".video"), m_golden.at(name + ".sound"));
    }

    /// A list of released.json, with every layer spelt out.
    static Json releasedShapes(const char* list) {
        const Json lists = readJsonFile(goldenFile("minimax/released.json"));
        Json shapes = Json::object();
        for (const auto& [pattern, entry] : lists.at(list).items()) {
            for (int layer = 0; layer < entry.at("count"); ++layer) {
                std::string name = pattern;
                if (const std::size_t star = name.find('*'); star != std::string::npos)
                    name.replace(star, 1, std::to_string(layer));
                shapes[name] = entry.at("shape");
            }
        }
        return shapes;
    }

    static TensorMap tensorsOf(const TensorSource& weights) {
        TensorMap tensors;
        for (const std::string& name : weights.names()) tensors[name] = weights.tensor(name).clone();
        return tensors;
    }

    [[nodiscard]] TensorMap stacked() const { return tensorsOf(*openModel({m_folder})->trainable().weights); }

    static TensorMap interleaved(TensorMap tensors, std::int64_t heads) {
        for (auto& [name, tensor] : tensors) {
            if (name.find("qkv_proj") != std::string::npos && tensor.dim() == 2)
                tensor = tensor.unflatten(0, {3, heads, -1}).transpose(0, 1).flatten(0, 2);
        }
        return tensors;
    }

    /// Six random blocks, stacked. The factors are [3, heads] for queries, keys and values, or broadcast to that.
    [[nodiscard]] TensorMap withHeadsScaledBy(const Tensor& factors) const {
        Json sizes = openModel({m_folder})->files().config(kTransformer);
        sizes.update({{"num_attention_heads", kHeads}, {"num_layers", 6}, {"hidden_size", 64}});
        TensorMap tensors =
            tensorsOf(*withRandomWeights(minimax::dit(minimax::DitConfig::parse(sizes)), Random(1)).weights);
        for (int block = 0; block < 6; ++block) {
            const Tensor& matrix = tensors.at(c10::str("blocks.", block, ".attn.qkv_proj.weight"));
            matrix.view({3, kHeads, -1}).mul_(factors.unsqueeze(-1));
        }
        return tensors;
    }

    static Tensor largerValues() { return at::tensor({1.0F, 1.0F, 1.1F}).unsqueeze(1); }

    /// Single files have this, and no config.
    static TensorMap withFrequencies(TensorMap tensors) {
        tensors["rope.inv_freq"] = at::tensor({1.0F, 0.01F});
        return tensors;
    }

    /// The transformer in ComfyUI's folders, with all else beside it.
    [[nodiscard]] fs::path inComfy(const Scratch& comfy, const TensorMap& transformer,
                                   const std::string& name = "a.safetensors") const {
        if (!fs::exists(comfy / "models")) {
            for (const auto& [part, place] : {std::pair("vae", "models/vae/b"), std::pair("audio_vae", "models/vae/c"),
                                              std::pair("text_encoder", "models/text_encoders/d"),
                                              std::pair("tokenizer", "comfy/text_encoders/qwen25_tokenizer")}) {
                makeFolder(comfy / place);
                fs::copy(m_folder / part, comfy / place);
            }
        }
        return saveWeights(comfy / "models/diffusion_models" / name, withFrequencies(transformer));
    }

    /// As ComfyUI's ConvRot files have it.
    static void storeInInt8(TensorMap& tensors, const std::string& module, int group = 16) {
        const std::string description =
            Json{{"format", "int8_tensorwise"}, {"convrot", true}, {"convrot_groupsize", group}}.dump();
        const Tensor turned = rotated(tensors.at(module + ".weight").to(at::kFloat), group);
        const Tensor scales = tensors[module + ".weight_scale"] = turned.abs().amax(1, true) / 127;
        tensors[module + ".weight"] = (turned / scales).round().to(at::kChar);
        tensors[module + ".comfy_quant"] =
            at::tensor(std::vector<std::uint8_t>(description.begin(), description.end()));
    }

    static std::vector<std::string> jobOn(const fs::path& model, std::vector<std::string> more) {
        more.insert(more.begin(), {"model.path=" + model.string(), "train.steps=2", "train.learning_rate=0.01",
                                   "train.warmup_steps=0"});
        return more;
    }

private Q_SLOTS:
    void initTestCase() { m_golden = loadSafetensors(goldenFile("minimax/results.safetensors")); }

    static void theReleasedTensorsAreTheDeclaredOnes() {
        Json pruned = releasedShapes("makers");
        for (const char* ending : {"in.weight", "in.bias", "out.weight", "out.bias"})
            pruned.erase(std::string("time_embedder.proj_") + ending);
        pruned["adaln_t_table"] = {1025, 8};
        for (const auto& [name, shape] : pruned.items()) {
            if (name.ends_with("adaln_proj.linear.weight")) shape[1] = 8;
        }
        // ComfyUI's encoder ends after 50 layers.
        Json cut = Json::object();
        const Json encoder = releasedShapes("encoder");
        for (const auto& [name, shape] : encoder.items()) {
            const QString own =
                QString::fromStdString(name).replace("model.visual", "visual").remove("language_model.");
            if (own.section('.', 2, 2).toInt() < 50 && own != "model.norm.weight" && own != "lm_head.weight")
                cut[own.toStdString()] = shape;
        }
        const Scratch scratch;
        // The numbers of tensors are those of the makers' indexes, and of ComfyUI's pruned file.
        for (const auto& [shapes, count, variant] :
             {std::tuple(releasedShapes("makers"), 535U, "FL2VA"),
              std::tuple(releasedShapes("diffusers"), 638U, "FL2VA"), std::tuple(pruned, 532U, "FL2VA"),
              std::tuple(encoder, 1058U, "Qwen3-VL-32B"), std::tuple(cut, 902U, "Qwen3-VL-32B")}) {
            QCOMPARE(shapes.size(), count);
            const std::vector<Part> parts =
                recognise(weightSetAt(writeSparseFile(scratch / "a.safetensors", shapes)), allFamilies());
            QCOMPARE(parts.size(), 1U);
            QCOMPARE(parts[0].family, "minimax");
            QCOMPARE(parts[0].variant, variant);
            QVERIFY(!faultOf(parts[0]) && !parts[0].miniature);
        }
    }

    void pictureAndSoundEqualThePipelines() {
        VERIFY_AT_MOST(largestError(draw(m_folder), expected("plain")), kVideoTolerance);
        const Scratch scratch;
        writeVideo(scratch / "start.png",
                   toFrames(m_golden.at("start").permute({2, 0, 1}).unsqueeze(1) / 127.5 - 1, 1));
        QVERIFY(largestError(expected("start"), expected("plain")) > 10 * kVideoTolerance);
        VERIFY_AT_MOST(
            largestError(draw(m_folder, {{"preview.image", (scratch / "start.png").string()}}), expected("start")),
            kVideoTolerance);
    }

    void lorasOfEveryTrainerGiveWhatDiffusersDraws() {
        const Tensor change = (expected("lora") - expected("plain")).abs();
        for (const Tensor& part : change.tensor_split(Shape{m_golden.at("plain.video").numel()}))
            QVERIFY(part.max().item<double>() > 10 * kVideoTolerance);
        const fs::path own = goldenFile("minimax/adapter.safetensors");
        VERIFY_AT_MOST(largestError(draw(m_folder, Json::object(), own), expected("lora")), kVideoTolerance);

        const Scratch scratch;
        TensorMap diffSynths;
        TensorMap musubis;
        for (const auto& [name, tensor] : under(loadSafetensors(own), "diffusion_model.")) {
            const QString module = QString::fromStdString(name).section('.', 0, -3);
            const bool isUp = name.ends_with("lora_B.weight");
            const std::string key = module.toStdString() + (isUp ? ".lora_B" : ".lora_A") + ".default.weight";
            diffSynths[key] = isUp ? interleaved({{key, tensor}}, 3).at(key) : tensor;
            musubis["lora_unet_" + QString(module).replace('.', '_').toStdString() +
                    (isUp ? ".lora_up.weight" : ".lora_down.weight")] = tensor;
        }
        const std::unique_ptr<Model> model = openModel({m_folder});
        for (const fs::path& file :
             {goldenFile("minimax/diffusers_adapter.safetensors"), saveWeights(scratch / "a.safetensors", diffSynths),
              saveWeights(scratch / "b.safetensors", musubis)}) {
            const TensorMap found = adapterTensorsIn(file, *model);
            QCOMPARE(found.size(), 16U);
            QCOMPARE(distance(found, adapterTensorsIn(own, *model)), 0.0);
        }
    }

    void anExportedLoraHasThoseNamesAndFitsPrunedFilesToo() {
        const SmallJob job;
        job.train(jobOn(m_folder, {"train.lora_rank=2", "parallel.stage=3", "parallel.sequence=2", "preview.every=2",
                                   "preview.prompts=['a fox']"}));
        QVERIFY(!job.events("preview").empty());
        const fs::path file = job.output() / "export/adapter.safetensors";
        const TensorMap exported = loadSafetensors(file);
        const TensorMap loadedByDiffusers = loadSafetensors(goldenFile("minimax/adapter.safetensors"));
        QCOMPARE(exported.size(), loadedByDiffusers.size());
        for (const auto& [name, tensor] : loadedByDiffusers) QCOMPARE(exported.at(name).sizes(), tensor.sizes());
        const Tensor video = draw(m_folder, Json::object(), file);
        QVERIFY(largestError(video, expected("plain")) > 10 * kVideoTolerance);

        // Pruning tabulates what the modulations read. The miniature's is so narrow that nothing need be left out.
        TensorMap pruned = stacked();
        const Tensor angles = at::linspace(0, 1, 1025).unsqueeze(1) * at::pow(1e-4, at::arange(4) / 4);
        Tensor table = at::cat({angles.cos(), angles.sin()}, 1);
        for (const std::string layer : {"time_embedder.proj_in.", "time_embedder.proj_out."}) {
            const auto take = [&](const char* name) { return pruned.extract(layer + name).mapped().to(at::kFloat); };
            table = at::silu(at::linear(table, take("weight"), take("bias")));
        }
        pruned["adaln_t_table"] = table;
        const Scratch comfy;
        const Json order{{"model.variant", minimax::kStackedVariant}};
        VERIFY_AT_MOST(largestError(draw(inComfy(comfy, pruned), order), expected("plain")), kVideoTolerance);
        VERIFY_AT_MOST(largestError(draw(inComfy(comfy, pruned), order, file), video), kVideoTolerance);
    }

    void theMakersShardsTrainLikeDiffusersAndComeBackInTheirOrder() {
        Scratch makers;
        std::array<TensorMap, 2> shards;
        for (const auto& [name, tensor] : interleaved(withFrequencies(stacked()), 3))
            shards.at(name.starts_with("blocks.") ? 0 : 1)[name] = tensor;
        for (int i = 0; i < 2; ++i)
            saveWeights(makers / c10::str("transformer/model-0000", i + 1, "-of-00002.safetensors"), shards.at(i));
        makers.write("transformer/config.json", R"({"_class_name": "MiniMaxH3DiTModel", "time_embed_dim": 4})");
        for (const char* part : {"vae", "audio_vae", "text_encoder", "tokenizer"}) {
            makeFolder(makers / part);
            fs::copy(m_folder / part, makers / part);
        }
        VERIFY_AT_MOST(largestError(draw(makers.path()), expected("plain")), kVideoTolerance);

        const std::array<SmallJob, 2> jobs;
        jobs[0].train(jobOn(m_folder, {"train.method=full"}));
        jobs[1].train(jobOn(makers.path(), {"train.method=full"}));
        const TensorMap learnt = tensorsOf(*openModel({jobs[0].output() / "export"})->trainable().weights);
        QVERIFY(!learnt.at(kQkv).equal(stacked().at(kQkv)));
        const TensorMap written =
            loadSafetensors(jobs[1].output() / "export/transformer/model-00001-of-00002.safetensors");
        QVERIFY(written.at(kQkv).equal(interleaved(learnt, 3).at(kQkv)));
        QVERIFY(openModel({jobs[1].output() / "export"})->trainable().weights->tensor(kQkv).equal(learnt.at(kQkv)));

        // A single file in the place of the shards gets their config, which says nothing of its order.
        const fs::path single = saveWeights(makers / "other/a.safetensors", withFrequencies(stacked()));
        QCOMPARE(refusal([&] { return openModel({makers.path(), {{kTransformer, single}}}); }).code,
                 "model_variant_needed");
    }

    void aFileThatDoesNotShowItsOrderIsAskedAbout() {
        const Scratch comfy;
        const fs::path file = inComfy(comfy, interleaved(stacked(), 3));
        const Message question = refusal([&] { return openModel({file}); });
        QCOMPARE(question.code, "model_variant_needed");
        QCOMPARE(question.arguments.at("choices"), Json({minimax::kStackedVariant, minimax::kInterleavedVariant}));
        QVERIFY(openModel({.path = file, .variant = minimax::kInterleavedVariant})
                    ->trainable()
                    .weights->tensor(kQkv)
                    .equal(stacked().at(kQkv)));
        QCOMPARE(
            refusal([&] { return openModel({inComfy(comfy, stacked(), "minimax_h3_ref2va_bf16.safetensors")}); }).code,
            "minimax.reference_model");
    }

    /// Here queries, keys and values are equally large, and only the heads differ: at random, in groups, or in order.
    void headsThatDifferAreNotTakenForAnOrder() {
        const Tensor rising = at::linspace(0, 1, kHeads);
        const Scratch comfy;
        for (const Tensor& logSizes : {at::zeros({kHeads}), Random(2).normal({kHeads}), rising, rising.square(),
                                       (rising - 0.5).square() * 4, (rising * 8).floor() / 8}) {
            const TensorMap stored = withHeadsScaledBy(logSizes.exp());
            for (const TensorMap& tensors : {stored, interleaved(stored, kHeads)})
                QCOMPARE(refusal([&] { return openModel({inComfy(comfy, tensors)}); }).code, "model_variant_needed");
        }
    }

    void shardsWhoseValuesContradictTheirConfigAreAskedAbout() {
        Scratch makers;
        std::array<TensorMap, 2> shards;
        for (const auto& [name, tensor] : withFrequencies(withHeadsScaledBy(largerValues())))
            shards.at(name.starts_with("blocks.") ? 0 : 1)[name] = tensor;
        for (int i = 0; i < 2; ++i)
            saveWeights(makers / c10::str("transformer/model-0000", i + 1, "-of-00002.safetensors"), shards.at(i));
        makers.write("transformer/config.json", R"({"_class_name": "MiniMaxH3DiTModel"})");
        QCOMPARE(refusal([&] { return openModel({makers.path()}); }).code, "model_variant_needed");
    }

    void trainedValuesShowTheirOrderInEveryFormat() {
        const TensorMap trained = withHeadsScaledBy(largerValues());
        const Scratch comfy;
        for (const bool isInt8 : {false, true}) {
            TensorMap stored = trained;
            for (int block = 0; isInt8 && block < 6; ++block)
                storeInInt8(stored, c10::str("blocks.", block, ".attn.qkv_proj"));
            for (const TensorMap& tensors : {stored, interleaved(stored, kHeads)}) {
                const std::unique_ptr<Model> model = openModel({inComfy(comfy, tensors)});
                const TensorSource& weights = *model->trainable().weights;
                VERIFY_AT_MOST(relativeError(weights.tensor(kQkv), trained.at(kQkv)), isInt8 ? 0.01 : 0);
                if (isInt8) QVERIFY(weights.packedRows(kQkv).front().equal(stored.at(kQkv)));
            }
        }
    }

    static void anEditionComesWithItsTokenizerAndTheLicencesTerms() {
        const std::set<std::string> wanted{"diffusion_models/minimax_h3_fl2va_pruned_int8_convrot.safetensors",
                                           "text_encoders/qwen3vl_32b_minimax_h3_int8_convrot.safetensors",
                                           "vae/minimax_h3_video_vae_fp16.safetensors",
                                           "vae/minimax_h3_audio_vae_fp32.safetensors", "tokenizer/tokenizer.json"};
        LocalHub::State state{.files = {{"transformer/config.json", "{}"}}};
        for (const std::string& name : wanted) state.files[name] = "x";
        const LocalHub hub(state);
        const LocalServer both([&](const HttpMessage& request) {
            const QString renamed = QString::fromStdString(request.target)
                                        .replace(minimax::kComfyRepository, "owner/model")
                                        .replace("MiniMaxAI/MiniMax-H3", "owner/model");
            return httpResponse(307, "", "Location: " + hub.address() + renamed.toStdString() + "\r\n");
        });
        const Scratch cache;
        const ScopedVariable endpoint("HF_ENDPOINT", QByteArray::fromStdString(both.address()));
        const ScopedVariable folder("HF_HUB_CACHE", QByteArray::fromStdString(cache.path()));
        const Json report = askCommandLine({"download", "MiniMaxAI/MiniMax-H3", "--edition", "int8", "--dry-run"});
        std::set<std::string> listed;
        for (const Json& file : report.at("files")) listed.insert(file.at("path").get<std::string>());
        QVERIFY(listed == wanted);
        QVERIFY(report.at("licence_note").at("code") == "minimax.licence");
        const Json ofCopy = askCommandLine({"download", minimax::kComfyRepository, "--include", "vae/*", "--dry-run"});
        QVERIFY(ofCopy.at("licence_note") == report.at("licence_note"));
    }

    void anInt8FileTrainsAsItIs() {
        TensorMap stored = stacked();
        for (const char* block : {"blocks.0", "blocks.1"}) {
            for (const char* module : {".attn.qkv_proj", ".attn.out_proj", ".mlp.fc1", ".mlp.fc2"})
                storeInInt8(stored, std::string(block) + module);
            // As in the released file, the modulation is turned in smaller groups.
            storeInInt8(stored, std::string(block) + ".adaln_proj.linear", 4);
        }
        const Scratch comfy;
        const std::array<SmallJob, 2> jobs;
        jobs[0].train(jobOn(m_folder, {"train.steps=1"}));
        jobs[1].train(jobOn(inComfy(comfy, stored), {"train.steps=1", "model.variant=FL2VA-ComfyUI"}));
        QCOMPARE(JobFile::read(jobs[1].output() / "job.toml").at("train.base_precision"), "int8");
        const auto loss = [&](int job) { return jobs.at(job).column("step", "loss").at(0).get<double>(); };
        VERIFY_AT_MOST(std::abs(loss(1) / loss(0) - 1), 0.01);
    }
};

const Suite<MiniMaxFileTests> kMiniMaxFileSuite;

}  // namespace danlu::test

#include "minimax_files_test.moc"
