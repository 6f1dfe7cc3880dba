#include "adapters/lora.h"
#include "helpers/adapter_checks.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "support/errors.h"
#include "support/suite.h"
#include "train/export/adapter_file.h"
#include "train/trainee.h"
#include "weights/safetensors.h"

namespace danlu::test {

/// Other trainers' LoRA files, and what files' names say about Wan 2.2's experts.
class LoraFilesTests : public QObject {
    Q_OBJECT

    static constexpr int kRank = 4;
    static constexpr const char* kQuery = "blocks.0.attn1.to_q";
    static constexpr const char* kValue = "blocks.0.attn1.to_v";

    static fs::path experts() { return goldenFile("wan/variants/t2v_experts"); }

    std::unique_ptr<Model> m_plain;
    std::unique_ptr<Model> m_paired;

    /// Every number in it is `value`.
    static TensorMap loraFor(const Model& model, const std::string& stored, float value = 1) {
        const std::string prefix = model.experts().front().prefix;
        const std::int64_t width = adaptableModules(model.trainable().network).at(prefix + kQuery)[0];
        return {{stored + "." + kLoraDown, at::full({kRank, width}, value)},
                {stored + "." + kLoraUp, at::full({width, kRank}, value)}};
    }

    static float upOf(const TensorMap& adapters, const std::string& module) {
        const auto found = adapters.find(module + "." + kLoraUp);
        return found == adapters.end() ? 0 : found->second.mean().item<float>();
    }

private Q_SLOTS:
    void initTestCase() {
        m_plain = openModel({goldenFile("wan/model")});
        m_paired = openModel({experts()});
    }

    void alphaInTheHeaderScalesAsPeftDoes() {
        const Scratch scratch;
        TensorMap tensors = loraFor(*m_plain, c10::str("transformer.", kQuery));
        tensors.merge(loraFor(*m_plain, c10::str("transformer.", kValue)));
        const auto scales = [&](const char* key, const std::string& settings) {
            std::vector<TensorHeader> headers;
            for (const auto& [name, tensor] : tensors) headers.push_back({name, tensor.sizes().vec(), at::kFloat});
            SafetensorsWriter writer(scratch / "a.safetensors", headers, {{key, settings}});
            for (const auto& [name, tensor] : tensors) writer.write(name, tensor);
            writer.commit();
            const TensorMap read = adapterTensorsIn(scratch / "a.safetensors", *m_plain);
            return std::vector{upOf(read, kQuery), upOf(read, kValue)};
        };
        using Scales = std::vector<float>;
        constexpr const char* kDiffusers = "lora_adapter_metadata";
        QCOMPARE(scales(kDiffusers, R"({"transformer.r": 4, "transformer.lora_alpha": 16})"), (Scales{4, 4}));
        QCOMPARE(scales(kDiffusers, R"({"lora_alpha": 16, "use_rslora": true})"), (Scales{8, 8}));
        QCOMPARE(scales(kDiffusers, R"({"lora_alpha": 16, "alpha_pattern": {"attn1.to_v": 2}})"), (Scales{4, 0.5}));
        QCOMPARE(scales("lora_config", R"({"r": 4, "lora_alpha": 8})"), (Scales{2, 2}));
        QCOMPARE(scales("ss_network_alpha", "16"), (Scales{1, 1}));
        QCOMPARE(refusal([&] { return scales(kDiffusers, "{cut"); }).code, "config.invalid");
        tensors[c10::str("transformer.", kQuery, ".alpha")] = at::full({}, 12.0F);
        QCOMPARE(scales(kDiffusers, R"({"lora_alpha": 16})"), (Scales{3, 4}));
    }

    void differencesAreSampledAndNotTrainedFurther() {
        const Scratch scratch;
        const TensorSource& base = *m_plain->trainable().weights;
        const std::string bias = c10::str(kQuery, ".bias");
        const Tensor head = base.tensor("proj_out.weight");
        TensorMap tensors = loraFor(*m_plain, "diffusion_model.blocks.0.self_attn.q");
        tensors["diffusion_model.blocks.0.self_attn.q.diff_b"] = at::ones_like(base.tensor(bias));
        tensors["diffusion_model.blocks.0.norm3.diff"] = 2 * at::ones_like(base.tensor("blocks.0.norm2.weight"));
        tensors["diffusion_model.head.head.lora_down.weight"] = at::ones({3, head.size(1)});
        tensors["diffusion_model.head.head.lora_up.weight"] = at::ones({head.size(0), 3});
        const fs::path file = saveWeights(scratch / "a.safetensors", tensors);

        Trainee trainee = pretrained(m_plain->trainable(), m_plain->loss(), {}, false);
        applyAdapters(trainee, readAdapters(file, *m_plain), 0.5);
        for (const auto& [name, added] : {std::pair(bias.c_str(), 0.5),
                                          {"blocks.0.norm2.weight", 1.0},
                                          {"proj_out.weight", 1.5},
                                          {"blocks.1.norm2.weight", 0.0}}) {
            QVERIFY2(at::allclose(trainee.source(name), base.tensor(name) + added), name);
        }
        QCOMPARE(refusal([&] { return readTrainedAdapters(file, *m_plain, {.rank = 1, .alpha = 1}); }).code,
                 "lora_has_differences");
    }

    void otherKindsAreNamedAndTheModelIsNotBlamed() {
        const Scratch scratch;
        for (const auto& [name, cause] : {std::pair("diffusion_model.blocks.0.self_attn.q.lokr_w1", "LoKr + LoRA"),
                                          {"lora_unet_blocks_0_self_attn_q.hada_w1_a", "LoHa"},
                                          {"blocks.0.attn1.to_q.dora_scale", "DoRA (wd_on_output = false)"},
                                          {"blocks.0.attn1.to_q.lora_magnitude_vector", "lora_misfit"},
                                          {"lora_te1_layers_0_q.lora_down.weight", "lora_for_text_encoder"},
                                          {"diffusion_model.blocks.9.self_attn.q.diff_b", "lora_misfit"}}) {
            TensorMap tensors = loraFor(*m_plain, kQuery);
            tensors[name] = at::ones({1, 2});
            const fs::path file = saveWeights(scratch / "a.safetensors", tensors);
            const Message message = refusal([&] { return readAdapters(file, *m_plain); });
            QCOMPARE(message.arguments.value("kind", message.code), cause);
        }
    }

    void aPairGoesToItsExpertsInAnySpelling() {
        for (const auto& [high, low] : {std::pair("a_HIGH_fp16", "a_LOW_fp16"),
                                        {"a_high_noise", "a_low_noise"},
                                        {"MyLoraHighV2", "MyLoraLowV2"},
                                        {"a-highnoise-1", "a-lownoise-1"},
                                        {"high_heels_HIGH", "high_heels_LOW"},
                                        {"a_high_noise_lora/epoch-4", "a_low_noise_lora/epoch-4"}}) {
            const Scratch scratch;
            const std::array files{saveWeights(scratch / c10::str(high, ".safetensors"), loraFor(*m_paired, kQuery, 2)),
                                   saveWeights(scratch / c10::str(low, ".safetensors"), loraFor(*m_paired, kQuery, 3))};
            for (const fs::path& file : files) {
                const TensorMap read = adapterTensorsIn(file, *m_paired);
                QVERIFY2(
                    upOf(read, c10::str("high_noise.", kQuery)) == 2 && upOf(read, c10::str("low_noise.", kQuery)) == 3,
                    file.c_str());
                QVERIFY(notesOnAdapters(file, *m_paired).empty());
            }
        }
    }

    void aLoneFileSaysWhereItWent() {
        const Scratch scratch;
        for (const auto& [name, onHigh, note] : {std::tuple("a_LOW", 0.0F, "lora_on_one_expert"),
                                                 {"yellow_flower", 1.0F, "lora_on_both_experts"},
                                                 {"low_poly_style", 1.0F, "lora_on_both_experts"}}) {
            const fs::path file = saveWeights(scratch / c10::str(name, ".safetensors"), loraFor(*m_paired, kQuery));
            QCOMPARE(upOf(adapterTensorsIn(file, *m_paired), c10::str("high_noise.", kQuery)), onHigh);
            QCOMPARE(upOf(adapterTensorsIn(file, *m_paired), c10::str("low_noise.", kQuery)), 1.0F);
            QCOMPARE(notesOnAdapters(file, *m_paired).at(0).code, note);
        }
        const std::unique_ptr<Model> alone = openModel({experts(), {}, "2.2-T2V-miniature-high-noise"});
        QCOMPARE(refusal([&] { return readAdapters(scratch / "a_LOW.safetensors", *alone); }).code,
                 "lora_other_expert");
    }

    static void expertsInTheWrongRolesAreRefused() {
        const Scratch scratch;
        const fs::path high =
            saveWeights(scratch / "a/Wan2_2-T2V-HIGH_fp8.safetensors", loadSafetensors(experts() / "transformer"));
        const fs::path low =
            saveWeights(scratch / "b/Wan2_2-T2V-LOW_fp8.safetensors", loadSafetensors(experts() / "transformer_2"));
        for (const fs::path& file : {high, low}) fs::copy(experts() / "transformer/config.json", file.parent_path());
        const auto outcome = [&](const fs::path& first, const fs::path& second, const std::string& variant,
                                 bool checks = true) {
            ModelSource source{.path = first, .variant = variant, .checksExpertNames = checks};
            for (const char* key : {kVae, kTextEncoder, kTokenizer}) source.components[key] = experts() / key;
            if (!second.empty()) source.components["transformer_2"] = second;
            return refusal([&] { return openModel(source); }).code;
        };
        QCOMPARE(outcome(high, low, ""), "no error");
        QCOMPARE(outcome(low, high, ""), "wan.expert_swapped");
        QCOMPARE(outcome(low, high, "", false), "no error");
        QCOMPARE(outcome(low, {}, "2.2-T2V-miniature-low-noise"), "no error");
        QCOMPARE(outcome(low, {}, "2.2-T2V-miniature-high-noise"), "wan.expert_swapped");
        QCOMPARE(outcome(experts() / "transformer_2", {}, "2.2-T2V-miniature-high-noise"), "wan.expert_swapped");

        const Json components = askCommandLine({"inspect", experts()}).at("components");
        QCOMPARE(components.at(kTransformer).at("role"), Json("high_noise"));
        QCOMPARE(components.at("transformer_2").at("role"), Json("low_noise"));
    }

    static void eitherExpertOfAWholeFolderOrReleaseTrainsAlone() {
        for (const auto& [half, folder] : {std::pair("high", kTransformer), {"low", "transformer_2"}}) {
            const std::unique_ptr<Model> model =
                openModel({experts(), {}, c10::str("2.2-T2V-miniature-", half, "-noise")});
            QCOMPARE(model->files().path(kTransformer).parent_path(), experts() / folder);
            const std::vector<Expert> planned =
                openOrOutlineModel({"Wan-AI/Wan2.2-I2V-A14B", {}, c10::str("2.2-I2V-A14B-", half, "-noise")})
                    ->experts();
            QCOMPARE(planned.size(), 1U);
            QCOMPARE(planned[0].name, c10::str(half, "_noise"));
        }
    }

    void anExpertThatLearntNothingIsNotExported() {
        const Scratch scratch;
        TensorMap values = loraFor(*m_paired, c10::str("high_noise.", kQuery), 0);
        values.merge(loraFor(*m_paired, c10::str("low_noise.", kQuery)));
        std::vector<Parameter> adapters;
        for (const auto& [name, tensor] : values) adapters.push_back({name, tensor.sizes().vec()});
        writeAdapterFiles(scratch.path(), *m_paired, *makeLora(1), adapters, AdapterSet::of({}, values).values, true);
        QVERIFY(fs::exists(scratch / "adapter_low_noise.safetensors"));
        QVERIFY(!fs::exists(scratch / "adapter_high_noise.safetensors"));
    }

    static void aLoneExpertsNameProposesItsVariantAndTwin() {
        const Scratch scratch;
        const Json shapes = readJsonFile(goldenFile("shapes/wan-t2v-14b.json"));
        const fs::path low = writeSparseFile(scratch / "wan2.2_t2v_low_noise_14B.safetensors", shapes);
        const fs::path high = writeSparseFile(scratch / "wan2.2_t2v_high_noise_14B.safetensors", shapes);
        const std::string advice = inspectModel({low}).problem.value().text(Language::English);
        QVERIFY2(advice.find("suggests 2.2-T2V-A14B-low-noise") != std::string::npos, advice.c_str());
        QVERIFY2(advice.find("model.path to " + high.string()) != std::string::npos, advice.c_str());
    }
};

const Suite<LoraFilesTests> kLoraFilesSuite;

}  // namespace danlu::test

#include "lora_files_test.moc"
