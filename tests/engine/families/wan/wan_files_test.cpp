#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "helpers/weight_fixtures.h"
#include "models/api/video_model.h"
#include "models/catalogue.h"
#include "models/families/wan/layouts.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "train/export/adapter_file.h"
#include "train/trainee.h"

namespace danlu::test {

/// Wan's released files, as sparse ones with the right headers.
class WanFilesTests : public QObject {
    Q_OBJECT

    static Json shapes(const std::string& list) { return readJsonFile(goldenFile("shapes/" + list + ".json")); }

    /// As ComfyUI keeps them, with the tiny model's tokenizer.
    struct Comfy {
        Comfy() {
            add("text_encoders/umt5", "wan-umt5-xxl-transformers");
            add("vae/a", "wan2.1-vae");
            add("vae/b", "wan2.2-vae");
            add("clip_vision/clip", "wan-clip-xlm-roberta");
        }

        fs::path add(const std::string& name, const std::string& list) {
            return writeSparseFile(scratch / ("models/" + name + ".safetensors"), shapes(list));
        }

        static ModelSource source(const fs::path& transformer, const std::string& variant = {}) {
            return {.path = transformer,
                    .components = {{kTokenizer, goldenFile("wan/model/tokenizer")}},
                    .variant = variant};
        }

        Scratch scratch;
    };

    Scratch m_hub;
    ScopedVariable m_cache{"HF_HUB_CACHE", m_hub.path().c_str()};

private Q_SLOTS:
    static void imageToVideoNamesArePairedAsDiffusersPairsThem() {
        const Json pairs = readJsonFile(goldenFile("wan/original_names.json")).at("wan2.1-i2v-14b");
        const Renaming renaming = wan::originalTransformer();
        for (const auto& pair : pairs.items()) {
            QCOMPARE(renaming.locate(pair.key()).front().name, pair.value().get<std::string>());
        }
    }

    /// ComfyUI takes "diffusion_model." and the name of a weight in the makers' layout.
    static void everyReleaseOpensFromSingleFilesAsItIsOutlined_data() {
        QTest::addColumn<QString>("list");
        QTest::newRow("Wan-AI/Wan2.1-T2V-1.3B") << "wan2.1-t2v-1.3b";
        QTest::newRow("Wan-AI/Wan2.1-T2V-14B") << "wan-t2v-14b";
        QTest::newRow("Wan-AI/Wan2.1-I2V-14B-480P") << "wan2.1-i2v-14b";
        QTest::newRow("Wan-AI/Wan2.2-TI2V-5B") << "wan2.2-ti2v-5b";
        QTest::newRow("Wan-AI/Wan2.2-T2V-A14B") << "wan-t2v-14b";
        QTest::newRow("Wan-AI/Wan2.2-I2V-A14B") << "wan2.2-i2v-a14b";
    }

    static void everyReleaseOpensFromSingleFilesAsItIsOutlined() {
        QFETCH(const QString, list);
        const std::string name = QTest::currentDataTag();
        Comfy comfy;
        ModelSource source =
            Comfy::source(comfy.add("diffusion_models/x", list.toStdString()), findRelease(name)->variant);
        if (name.ends_with("A14B"))
            source.components["transformer_2"] = comfy.add("diffusion_models/y", list.toStdString());
        const std::unique_ptr<Model> model = openModel(source);
        const std::unique_ptr<Model> outline = openOrOutlineModel({name});
        QVERIFY(declaredShapes(model->trainable().network) == declaredShapes(outline->trainable().network));
        QCOMPARE(model->defaults(false), outline->defaults(false));
        QCOMPARE(videoModel(*model).noiseShape({9, 64, 64}), videoModel(*outline).noiseShape({9, 64, 64}));

        const Json original = shapes(list.toStdString());
        for (const auto& [module, shape] : adaptableModules(model->trainable().network)) {
            const std::string exported = exportedModuleName(*model, module);
            QVERIFY(exported.starts_with("diffusion_model."));
            QCOMPARE(original.at(exported.substr(exported.find('.') + 1) + ".weight").get<Shape>(), shape);
        }
    }

    static void theExpertsAreAskedFor() {
        Comfy comfy;
        const fs::path first = comfy.add("diffusion_models/x", "wan-t2v-14b");
        const Assembly unclear = inspectModel(Comfy::source(first));
        QCOMPARE(unclear.problem.value().code, "model_variant_needed");
        QCOMPARE(Json(unclear.variants),
                 Json({"2.1-T2V-14B", "2.2-T2V-A14B", "2.2-T2V-A14B-high-noise", "2.2-T2V-A14B-low-noise"}));

        ModelSource source = Comfy::source(first, "2.2-T2V-A14B");
        const auto code = [&] { return refusal([&] { openModel(source); }).code; };
        QCOMPARE(code(), "model_part_missing");
        source.components["transformer_2"] = first;
        QCOMPARE(code(), "wan.same_expert_twice");
        source.components["transformer_2"] = comfy.add("diffusion_models/y", "wan2.2-i2v-a14b");
        QCOMPARE(code(), "model_parts_differ");
    }

    static void theMakersFoldersNeedNoSettings() {
        const Scratch scratch;
        const auto variantOf = [&](const std::string& name, const std::vector<std::string>& transformers) {
            const fs::path root = scratch / name;
            for (const std::string& folder : transformers) {
                writeSparseFile(root / folder / "diffusion_pytorch_model.safetensors", shapes("wan-t2v-14b"));
            }
            writeSparseFile(root / "t5.safetensors", shapes("wan-umt5-xxl"));
            writeSparseFile(root / "vae.safetensors", shapes("wan2.1-vae"));
            makeFolder(root / "google");
            fs::copy(goldenFile("wan/model/tokenizer"), root / "google/umt5-xxl");
            return openModel({root})->files().variant;
        };
        QCOMPARE(variantOf("one", {""}), "2.1-T2V-14B");
        QCOMPARE(variantOf("two", {"high_noise_model", "low_noise_model"}), "2.2-T2V-A14B");
    }

    static void aFullFinetuneOfTi2vAtItsOwnSizeFitsTwo48GbCards() {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings({"model.path=Wan-AI/Wan2.2-TI2V-5B", "train.method=full",
                                                      "preview.every=200", "preview.width=1280", "preview.height=704",
                                                      "parallel.devices=2x48GiB", "parallel.host_memory=128GiB"}),
                                        JobSetup::Purpose::Planning);
        SampleSet samples = collectSamples(setup.job, *setup.model);
        for (Sample& sample : samples.training) sample.bucket = {121, 704, 1280};
        QVERIFY(setup.plan(samples).chosen.fits);
    }

    static void relativesAreNamed() {
        const Scratch scratch;
        Json vace = shapes("wan2.1-t2v-1.3b");
        vace["vace_patch_embedding.weight"] = {1536, 96, 1, 2, 2};
        Json firstAndLast = shapes("wan2.1-i2v-14b");
        firstAndLast["img_emb.emb_pos"] = {1, 514, 1280};
        for (const auto& [list, model] : {std::pair(vace, "Wan VACE"), std::pair(firstAndLast, "Wan FLF2V")}) {
            const fs::path file = writeSparseFile(scratch / "x.safetensors", list);
            const Message message = refusal([&] { openModel({file}); });
            QCOMPARE(message.code, "wan.relative");
            QCOMPARE(message.arguments.at("model"), Json(model));
        }
    }
};

const Suite<WanFilesTests> kWanFilesSuite;

}  // namespace danlu::test

#include "wan_files_test.moc"
