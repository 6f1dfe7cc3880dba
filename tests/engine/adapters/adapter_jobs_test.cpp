#include "adapters/dora.h"
#include "adapters/lokr.h"
#include "adapters/lora.h"
#include "conformance/miniature.h"
#include "helpers/adapter_checks.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "job/course/automatic.h"
#include "models/catalogue.h"
#include "runner/exporting.h"
#include "support/errors.h"
#include "support/suite.h"
#include "train/adapter_targets.h"

namespace danlu::test {

/// LoKr, DoRA and Prodigy as users meet them: in files, in settings, and in refusals.
class AdapterJobsTests : public QObject {
    Q_OBJECT

    static constexpr const char* kLayer = "blocks.0.ffn.net.2";
    static constexpr const char* kExported = "diffusion_model.blocks.0.ffn.2";

    static Assignments describe(const std::string& miniature, SmallJob& job) {
        return std::ranges::find(allMiniatures(), miniature, &Miniature::name)->describe(job.scratch());
    }

    static TensorMap randomLora(const std::string& module, const Shape& matrix, std::int64_t rank) {
        return {{c10::str(module, ".", kLoraDown), Random(1).at(module).normal({rank, matrix[1]}) / 8},
                {c10::str(module, ".", kLoraUp), Random(2).at(module).normal({matrix[0], rank}) / 8}};
    }

private Q_SLOTS:
    static void aDoraIsExportedForComfyUisFormula() {
        const SmallJob job;
        job.train({"train.method=dora", "train.steps=2", "train.learning_rate=0.05", "parallel.devices=cpu:1"});
        const std::unique_ptr<Model> model = openModel({goldenFile("wan/model")});
        const Tensor base = model->trainable().weights->tensor(c10::str(kLayer, ".weight"));
        const TensorMap state = under(job.state(2), c10::str("weights.", kLayer, "."));
        const Tensor sum = base + 0.5 * state.at(kLoraUp).mm(state.at(kLoraDown));
        const Tensor trained = sum * (state.at(kDoraMagnitude) / sum.norm(2, 1)).unsqueeze(1);

        const fs::path file = job.output() / "export/adapter.safetensors";
        const TensorMap stored = under(loadSafetensors(file), c10::str(kExported, "."));
        QCOMPARE(stored.at(kDoraScale).sizes().vec(), (Shape{base.size(0), 1}));
        const Tensor inComfyUi =
            (base + stored.at(kLoraUp).mm(stored.at(kLoraDown))) * stored.at(kDoraScale) / base.norm(2, 1, true);
        VERIFY_AT_MOST(relativeError(inComfyUi, trained), 1e-6);
        QVERIFY(relativeError(stored.at(kDoraScale).flatten(), state.at(kDoraMagnitude)) > 1e-3);

        VERIFY_AT_MOST(
            relativeError(readAdapters(file, *model).appliedTo(c10::str(kLayer, ".weight"), base, 1), trained), 1e-6);
        const AdapterSet read = readTrainedAdapters(file, *model, {.kind = AdapterKind::Dora, .rank = 4, .alpha = 2});
        for (const auto& [role, value] : state)
            VERIFY_AT_MOST(relativeError(read.values(c10::str(kLayer, ".", role)), value), 1e-6);
    }

    static void lycorisAlphaCountsOnlyWhereAFactorHasARank() {
        const Scratch scratch;
        const std::unique_ptr<Model> model = openModel({goldenFile("wan/model")});
        const auto random = [](const Shape& shape) { return Random(shape[0] * shape[1]).normal(shape); };
        const Tensor mix = random({4, 2}).mm(random({2, 8}));
        const Tensor block = random({12, 3}).mm(random({3, 10}));
        const auto changeBy = [&](const std::string& module, const TensorMap& factors) {
            TensorMap file{{module + ".alpha", at::full({}, 6.0)}};
            for (const auto& [role, value] : factors) file[c10::str(module, ".", role)] = value;
            return readAdapters(saveWeights(scratch / "a.safetensors", file), *model)
                .appliedTo(c10::str(kLayer, ".weight"), at::zeros({48, 80}), 1);
        };
        const Tensor product = at::kron(mix, block);
        VERIFY_AT_MOST(relativeError(changeBy(kExported, {{kLokrMix, mix}, {kLokrBlock, block}}), product), 1e-6);
        const TensorMap lowRank{{kLokrMix, mix}, {kLokrUp, random({12, 3})}, {kLokrDown, random({3, 10})}};
        VERIFY_AT_MOST(relativeError(changeBy("lycoris_blocks_0_ffn_net_2", lowRank), 2 * product), 1e-6);
        const TensorMap lowMix{{"lokr_w1_a", random({4, 2})}, {"lokr_w1_b", random({2, 8})}, {kLokrBlock, block}};
        VERIFY_AT_MOST(relativeError(changeBy("lora_unet_blocks_0_ffn_2", lowMix), 3 * product), 1e-6);
        for (const TensorMap& unfit : {TensorMap{{kLokrMix, mix}}, TensorMap{{kLokrMix, mix}, {kLokrBlock, mix}}})
            QCOMPARE(refusal([&] { return changeBy(kExported, unfit); }).code, "lora_misfit");
    }

    static void hunyuansSeparateDorasAreJoined() {
        const Scratch scratch;
        const std::unique_ptr<Model> model = openModel({goldenFile("hunyuan/model")});
        const std::string name = "double_blocks.0.img_attn_qkv.weight";
        const Tensor base = model->trainable().weights->tensor(name).to(at::kFloat);
        TensorMap file;
        std::vector<Tensor> expected;
        for (const char* part : {"q", "k", "v"}) {
            const std::string module = c10::str("transformer.transformer_blocks.0.attn.to_", part);
            file.merge(randomLora(module, {base.size(1), base.size(1)}, 2));
            file[c10::str(module, ".", kDoraMagnitude)] = Random(3).at(module).normal({base.size(1)});
            const Weights own = Weights(file).in(module);
            const Tensor sum = base.chunk(3)[expected.size()] + own[kLoraUp].mm(own[kLoraDown]);
            expected.push_back(sum * (own[kDoraMagnitude] / sum.norm(2, 1)).unsqueeze(1));
        }
        const StoredAdapters read = readAdapters(saveWeights(scratch / "a.safetensors", file), *model);
        VERIFY_AT_MOST(relativeError(read.appliedTo(name, base, 1), at::cat(expected)), 1e-6);
    }

    static void anAverageOfMergedWeightsIsExact() {
        SmallJob job;
        const Assignments settings =
            describe("text", job) + Assignments{"train.method=lokr",       "train.steps=2",
                                                "train.save_every=1",      "train.learning_rate=0.05",
                                                "train.schedule=constant", "validation.samples=1",
                                                "validation.every=1",      "export.best=2"};
        job.train(settings);
        const auto merged = [&](const char* name, std::optional<int> step) {
            exportJob({job.output(), {"export.form=merged", "export.from=average"}, step, job.scratch() / name});
            return loadSafetensors(job.scratch() / name).at("model.layers.0.mlp.up_proj.weight");
        };
        const Tensor first = merged("first", 1);
        const Tensor second = merged("second", 2);
        QVERIFY(relativeError(first, second) > 1e-3);
        VERIFY_AT_MOST(relativeError(merged("mean", {}), (first + second) / 2), 1e-6);
        QCOMPARE(readJsonFile(job.output() / "export/adapter_config.json").at("peft_type"), Json("LOKR"));
    }

    static void eachHasItsDefaults() {
        SmallJob job;
        JobFile file = job.settings({"train.method=lokr", "train.optimizer=prodigy"});
        for (const char* key : {"train.lora_rank", "train.lora_alpha"}) file.erase(key);
        const Job settled = JobSetup::from(file).job;
        QCOMPARE(settled.rate.peak, 1.0);
        QCOMPARE(settled.adapter->rank, AdapterSettings::kWholeRank);
        QCOMPARE(settled.adapter->factor, 8);
        QCOMPARE(settled.adapter->scale(), 1.0);
    }

    static void whatCannotWorkIsRefusedBeforeTraining() {
        SmallJob job;
        const auto outcome = [&](const Assignments& settings) {
            return refusal([&] { job.train(Assignments{"train.steps=1", "parallel.devices=cpu:1"} + settings); }).code;
        };
        QCOMPARE(outcome({"train.optimizer=prodigy", "train.learning_rate=1e-4"}), "prodigy_rate_small");
        QCOMPARE(outcome({"train.method=dora", "export.from=average"}), "adapter_average_inexact");
        QCOMPARE(outcome({"train.method=lokr", "train.lora_rank=1024"}), "lokr_alpha_without_rank");
        const std::string lora = saveWeights(job.scratch() / "lora.safetensors", randomLora(kLayer, {48, 80}, 4));
        QCOMPARE(outcome({"train.method=lokr", "train.initial_lora=" + lora}), "adapter_other_kind");
        const std::string lokr =
            saveWeights(job.scratch() / "lokr.safetensors", {{c10::str(kLayer, ".", kLokrMix), at::ones({4, 4})},
                                                             {c10::str(kLayer, ".", kLokrBlock), at::ones({12, 20})}});
        QCOMPARE(outcome({"train.method=lokr", "train.initial_lora=" + lokr}), "initial_lokr_differs");
        QVERIFY(job.events("step").empty());

        QCOMPARE(outcome({"train.method=dora", "train.initial_lora=" + lora}), "no error");
        QCOMPARE(outcome({"train.method=dora", "train.steps=2", "train.optimizer=prodigy", "train.learning_rate=1"}),
                 "resume_setting_changed");
        const auto change = [&](const char* rule) {
            return refusal([&] { return changedJob(JobFolder(job.output()), {{"train.optimizer", rule}}); }).code;
        };
        QCOMPARE(change("prodigy"), "setting_fixed_on_resume");
        QCOMPARE(change("adamw8bit"), "no error");
    }

    static void aRateThatCannotWorkIsFlagged() {
        for (const auto& [rule, code] :
             {std::pair("prodigy", "prodigy_few_steps"), std::pair("adamw", "adamw_rate_large")}) {
            const SmallJob job;
            job.train({"train.steps=1", "parallel.devices=cpu:1", "train.learning_rate=1",
                       c10::str("train.optimizer=", rule)});
            QVERIFY(job.column("warning", "code").dump().find(code) != std::string::npos);
        }
    }

    static void aFileOnEveryLinearLayerIsContinued_data() {
        QTest::addColumn<QString>("miniature");
        for (const char* name : {"krea2", "zimage", "hunyuan", "opensora", "wan i2v", "cosyvoice 1 llm",
                                 "cosyvoice 1 flow", "cosyvoice 3 flow"})
            QTest::newRow(name) << name;
    }
    static void aFileOnEveryLinearLayerIsContinued() {
        QFETCH(const QString, miniature);
        SmallJob job;
        Assignments settings = describe(miniature.toStdString(), job) +
                               Assignments{"train.steps=1",        "train.weight_decay=0", "train.learning_rate=1e-3",
                                           "train.warmup_steps=0", "train.precision=bf16", "parallel.devices=cpu:1"};
        const std::unique_ptr<Model> model = JobSetup::from(job.settings(settings)).model;
        TensorMap given;
        for (const Unit& unit : model->trainable().network) {
            for (const WeightSpec& spec : unit.weights) {
                if (spec.linear || spec.adaptable) given.merge(randomLora(moduleOf(spec.name), spec.shape, 4));
            }
        }
        QVERIFY(given.size() > 2 * targetedModules(*model, {}).size());
        const fs::path file = saveWeights(job.scratch() / "theirs.safetensors", given);
        settings.push_back("train.initial_lora=" + file.string());
        job.train(settings);
        // The job resumes with the same layers, though the file that chose them is gone.
        fs::remove(file);
        job.train(settings + Assignments{"train.steps=2"});

        const TensorMap trained = adapterTensorsIn(job.output() / "checkpoints/step-2", *model);
        QCOMPARE(trained.size(), given.size());
        std::vector<std::string> idle;
        for (const auto& [name, value] : given) {
            VERIFY_AT_MOST(largestError(trained.at(name), value), 3e-3);
            if (trained.at(name).allclose(value)) idle.push_back(name);
        }
        QVERIFY2(idle.empty(), Json(idle).dump().c_str());
    }

    static void prodigysRateIsChartedAndResumed() {
        const Assignments settings{"train.optimizer=prodigy", "train.steps=100", "train.save_every=0",
                                   "train.batch=2",           "data.frames=1",   "train.lora_alpha=16",
                                   "parallel.devices=cpu:1"};
        const SmallJob whole;
        whole.train(settings);
        const auto rates = whole.column("step", "learning_rate").get<std::vector<double>>();
        QCOMPARE(rates.front(), 1e-6);
        QVERIFY(rates[79] > 2 * rates.front() && std::ranges::is_sorted(rates));

        const SmallJob resumed;
        resumed.train(settings + Assignments{"train.steps=80"});
        resumed.train(settings + Assignments{"parallel.devices=cpu:2", "parallel.stage=3"});
        VERIFY_AT_MOST(std::abs(resumed.column("step", "learning_rate").back().get<double>() / rates.back() - 1), 1e-4);
        VERIFY_AT_MOST(distance(resumed.state(100), whole.state(100)), kParityTolerance);
    }
};

const Suite<AdapterJobsTests> kAdapterJobsSuite;

}  // namespace danlu::test

#include "adapter_jobs_test.moc"
