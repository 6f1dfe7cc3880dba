#include <ATen/CPUGeneratorImpl.h>

#include "families/images/image_family.h"
#include "helpers/adapter_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "models/catalogue.h"
#include "support/suite.h"
#include "train/export/adapter_file.h"
#include "train/helper_lora.h"

namespace danlu::test {

/// The networks of Z-Image and Krea 2 against diffusers and transformers.
class ImageModelsTests : public QObject {
    Q_OBJECT

    /// Of the root mean square. A value in bf16 is off by up to 0.4%, and five blocks round some dozens of times.
    static constexpr double kBf16Tolerance = 0.02;

    /// The row's miniature, with three samples whose captions differ in length.
    struct Case {
        const ImageFamily& family = currentImageFamily();
        std::unique_ptr<Model> model = openModel({.path = family.golden("model"), .variant = family.base});
        Json config = model->files().config(kTransformer);
        TensorMap golden = loadSafetensors(family.golden("results.safetensors"));

        [[nodiscard]] Batch batch() const {
            const auto load = [this](std::span<const int> own, const Rank& rank) {
                const Tensor chosen = at::tensor(std::vector(own.begin(), own.end()));
                const auto pick = [&](const char* name) { return golden.at(name).index_select(0, chosen); };
                std::vector<TensorMap> texts;
                for (const int slot : own) texts.push_back({{"text", golden.at(c10::str("text.", slot))}});
                return family.inputs(config, pick("latents"), pick("noise"), pick("sigma"), texts, {rank.device});
            };
            return {std::vector<Bucket>(3), std::vector<int>(3), std::vector<std::string>(3), load};
        }

        [[nodiscard]] double errorOfVelocity(Session& session, const char* expected, bool generates = false) const {
            Tensor patches;
            session.run([&](Rank& rank, Trainer& trainer) {
                const TensorMap result = trainer.executor().infer(
                    {.inputs = batch().load(std::array{0, 1, 2}, rank), .generates = generates}, model->result());
                if (rank.index() == 0) patches = result.at("prediction");
            });
            return largestError(family.fromPatches(config, patches, golden.at(expected).sizes()), golden.at(expected));
        }
    };

    /// As the reference script draws it.
    static Tensor seeded(const std::string& name, at::IntArrayRef shape) {
        std::uint64_t seed = 0;
        for (std::uint64_t place = 0; const unsigned char byte : name) seed += ++place * byte;
        const Tensor values = at::randn(shape, at::detail::createCPUGenerator(seed));
        return shape.size() == 2 ? values.div_(std::sqrt(static_cast<double>(shape[1]))) : values.mul_(0.5);
    }

private Q_SLOTS:
    static void captionsAndPicturesEncodeAsInDiffusers_data() { addImageFamilyRows(); }
    static void captionsAndPicturesEncodeAsInDiffusers() {
        const Case test;
        std::vector<std::string> captions{"A red circle.", "雪地里的狐狸, ", ""};
        for (int i = 0; i < 9; ++i) captions[1] += "and a kite ";
        for (int index = 0; const TensorMap& text : videoModel(*test.model).encodeTexts(captions, {}))
            VERIFY_AT_MOST(largestError(text.at("text"), test.golden.at(c10::str("text.", index++))), kParityTolerance);

        const Tensor pixels = test.golden.at("pixels");
        const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
        const TensorMap encoded = videoModel(*test.model).encodeMedia({1, 48, 80, 0, {bytes.begin(), bytes.end()}}, {});
        QCOMPARE(encoded.size(), under(test.golden, "encoded.").size());
        for (const auto& [name, expected] : under(test.golden, "encoded."))
            VERIFY_AT_MOST(largestError(encoded.at(name), expected), kParityTolerance);
    }

    static void outputLossAndGradientsEqualDiffusers_data() { addImageFamilyRows(); }
    static void outputLossAndGradientsEqualDiffusers() {
        const Case test;
        for (const auto& [ranks, checkpointing] : {std::pair(1, 0), std::pair(2, 1), std::pair(4, 2)}) {
            Strategy strategy{.sequence = ranks, .microBatch = 3};
            strategy.checkpointAll(static_cast<Checkpointing>(checkpointing));
            Session session(cpuRanks(ranks), strategy);
            session.load(pretrained(test.model->trainable(), test.model->loss(), {}, true), {});
            VERIFY_AT_MOST(
                std::abs(session.step(test.batch(), 0).loss() / test.golden.at("loss").mean().item<double>() - 1),
                kParityTolerance);
            VERIFY_AT_MOST(test.errorOfVelocity(session, "velocity"), kParityTolerance);

            TensorMap gradients;
            session.run([&](Rank& rank, Trainer& trainer) {
                if (rank.index() != 0) return;
                for (const StateShard& part : trainer.optimizer().state().shards())
                    part.segment->addViews(trainer.executor().gradients().updatedPart(part.group, part.index),
                                           gradients);
            });
            QCOMPARE(gradients.size(), under(test.golden, "grad.").size());
            for (const auto& [name, gradient] : gradients) {
                // The file has the norm and then some of the elements, for the sum of the three losses.
                const Tensor some =
                    gradient.flatten().slice(0, 0, {}, std::max<std::int64_t>(1, gradient.numel() / 48) | 1);
                const Tensor expected = test.golden.at("grad." + test.family.nameInDiffusers(name)) / 3;
                const double error = largestError(at::cat({gradient.norm().view(1), some}), expected);
                QVERIFY2(error <= kParityTolerance * expected[0].item<double>(),
                         c10::str(name, " is off by ", error).c_str());
            }
        }
    }

    static void aHelperLoraActsExceptWhileGenerating_data() { addImageFamilyRows(); }
    static void aHelperLoraActsExceptWhileGenerating() {
        const Case test;
        for (const std::optional<AdapterSettings>& adapter :
             {std::optional(AdapterSettings{.rank = 4, .alpha = 1}), {}}) {
            Job job;
            job.adapter = adapter;
            // A route adds units between the helper's blocks. This batch has no keys, so it takes all tokens.
            if (adapter) job.routing = {.skipping = 0.5, .margin = 0};
            job.helperLora = test.family.golden("adapter.safetensors");
            const Trainee trainee = traineeFor(job, *test.model, {});
            job.helperLora.reset();
            QCOMPARE(trainee.trainable().size(), traineeFor(job, *test.model, {}).trainable().size());
            Session session(cpuRanks(2), {.stage = 3, .microBatch = 3});
            session.load(trainee, {});
            const Tensor target = test.golden.at("noise") - test.golden.at("latents");
            const auto loss = (test.golden.at("adapted_velocity") - target).square().mean().item<double>();
            VERIFY_AT_MOST(std::abs(session.step(test.batch(), 0).loss() / loss - 1), kParityTolerance);
            VERIFY_AT_MOST(test.errorOfVelocity(session, "velocity", true), kParityTolerance);
            VERIFY_AT_MOST(test.errorOfVelocity(session, "adapted_velocity"), kParityTolerance);
        }
    }

    /// ai-toolkit adapts every layer that has "blocks" in its name.
    static void aHelperLoraMayAdaptTheBlocksOfKreasCaptions() {
        const Case test{imageFamilies()[1]};
        TensorMap helper = loadSafetensors(test.family.golden("adapter.safetensors"));
        TensorMap changes;
        for (const Unit& unit : test.model->trainable().network) {
            for (const WeightSpec& spec : unit.weights) {
                if (!unit.isBlock || !spec.name.starts_with("txtfusion.") || spec.shape.size() != 2) continue;
                const std::string module = "diffusion_model." + moduleOf(spec.name);
                const Tensor down = helper[module + ".lora_A.weight"] = seeded(module + "A", {2, spec.shape[1]});
                const Tensor up = helper[module + ".lora_B.weight"] = seeded(module + "B", {spec.shape[0], 2});
                changes[spec.name] = up.mm(down);
            }
        }
        QCOMPARE(changes.size(), 16U);
        const Scratch scratch;
        Job job;
        job.adapter = AdapterSettings{.rank = 4, .alpha = 1};
        job.helperLora = scratch / "helper.safetensors";
        saveSafetensors(*job.helperLora, helper);
        // The weights lack just what these layers of the helper add, so the whole is what diffusers ran.
        Trainee trainee = traineeFor(job, *test.model, {});
        trainee.source = [changes, source = trainee.source](const std::string& name) {
            return changes.contains(name) ? source(name).to(at::kFloat) - changes.at(name) : source(name);
        };
        Session session(cpuRanks(2), {.stage = 3, .microBatch = 3});
        session.load(trainee, {});
        const Tensor target = test.golden.at("noise") - test.golden.at("latents");
        const auto loss = (test.golden.at("adapted_velocity") - target).square().mean().item<double>();
        VERIFY_AT_MOST(std::abs(session.step(test.batch(), 0).loss() / loss - 1), kParityTolerance);
        VERIFY_AT_MOST(test.errorOfVelocity(session, "adapted_velocity"), kParityTolerance);
    }

    static void otherTrainersLorasAreRead() {
        const Scratch scratch;
        const auto check = [&](const Case& test, const std::string& theirs, const std::vector<std::string>& ours) {
            const Shape matrix = test.model->trainable().weights->header(ours.front() + ".weight").shape;
            const Tensor down = seeded("down", {2, matrix[1]});
            const Tensor up = seeded("up", {matrix[0] * std::ssize(ours), 2});
            const fs::path file = scratch / (theirs + ".safetensors");
            saveSafetensors(file, {{theirs + ".lora_down.weight", down},
                                   {theirs + ".lora_up.weight", up},
                                   {theirs + ".alpha", at::full({}, 6.0)}});
            const TensorMap read = adapterTensorsIn(file, *test.model);
            std::vector<Tensor> products;
            products.reserve(ours.size());
            for (const std::string& module : ours)
                products.push_back(read.at(module + ".lora_B.weight").mm(read.at(module + ".lora_A.weight")));
            VERIFY_AT_MOST(largestError(at::cat(products), 3 * up.mm(down)), kParityTolerance);
        };
        const Case zimage{imageFamilies()[0]};
        const std::string attention = "layers.1.attention.to_";
        for (const std::string layer : {"diffusion_model.layers.1.attention.", "lora_unet_layers_1_attention_"}) {
            check(zimage, layer + "qkv", {attention + "q", attention + "k", attention + "v"});
            check(zimage, layer + "out", {attention + "out.0"});
        }
        const Case krea{imageFamilies()[1]};
        for (const char* theirs : {"base_model.model.blocks.1.attn.wk", "lora_unet_blocks_1_attn_wk",
                                   "transformer.transformer_blocks.1.attn.to_k", "transformer_blocks.1.attn.to_k",
                                   "diffusion_model.transformer_blocks.1.attn.to_k"}) {
            check(krea, theirs, {"blocks.1.attn.wk"});
        }
    }

    static void releasedNamesAndShapesAreDiffusers_data() { addImageFamilyRows(); }
    static void releasedNamesAndShapesAreDiffusers() {
        const ImageFamily& family = currentImageFamily();
        const Json released = readJsonFile(family.golden("released.json"));
        const Json declared = declaredShapes(family.network(Json::object()));
        Json shapes;
        std::int64_t parameters = 0;
        for (const auto& [name, shape] : declared.items()) {
            shapes[family.nameInDiffusers(name)] = shape;
            parameters += c10::multiply_integers(shape.get<Shape>());
        }
        QVERIFY(released.at("tensors") == shapes.size());
        QVERIFY(released.at("parameters") == parameters);
        for (const auto& [name, shape] : released.at("shapes").items()) QVERIFY2(shapes[name] == shape, name.c_str());
    }

    static void twoBlocksAtTheReleasedWidthEqualDiffusers_data() { addImageFamilyRows(); }
    static void twoBlocksAtTheReleasedWidthEqualDiffusers() {
        const ImageFamily& family = currentImageFamily();
        const bool isKrea = family.name == "krea2";
        const Json config =
            isKrea ? Json{{"num_layers", 2}, {"num_layerwise_text_blocks", 1}, {"num_refiner_text_blocks", 1}}
                   : Json{{"n_layers", 2}, {"n_refiner_layers", 1}};
        const Network network = family.network(config);
        TensorMap weights;
        for (const Unit& unit : network) {
            for (const WeightSpec& spec : unit.weights)
                weights[spec.name] = seeded(family.nameInDiffusers(spec.name), spec.shape);
        }
        const Tensor noisy = seeded("noisy", {1, 16, 1, 4, 6});
        const std::vector<TensorMap> texts{{{"text", seeded("text", {7, isKrea ? 12 : 1, 2560})}}};
        const Tensor expected = loadSafetensors(family.golden("wide.safetensors")).at("velocity");
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
            const TensorMap inputs = family.inputs(config, noisy, noisy, at::full({1}, 0.6), texts, {at::kCPU, type});
            const Tensor patches = runUnits(network, weights, inputs, type).at("prediction").to(at::kFloat);
            const Tensor error = family.fromPatches(config, patches, noisy.sizes()) - expected;
            if (type == at::kFloat) VERIFY_AT_MOST(error.abs().max().item<double>(), kParityTolerance);
            VERIFY_AT_MOST((error.norm() / expected.norm()).item<double>(), kBf16Tolerance);
        }
    }

    static void aPlanWithoutADatasetAllowsForEveryResolution() {
        JobFile file("/");
        file.fill({{"output", "out"}, {"model.path", "Tongyi-MAI/Z-Image"}, {"parallel.devices", "2x24GiB"}});
        std::map<int, int> samples;
        for (const Sample& sample : JobSetup::from(file, JobSetup::Purpose::Planning).scan().training)
            ++samples[sample.bucket.width];
        QCOMPARE(samples.size(), 3);
        QVERIFY(samples.at(512) == samples.at(1024) && samples.at(768) == samples.at(1024));
    }

    static void releasesGetPlansOnConsumerCards() {
        for (const Assignments& settings :
             {Assignments{"model.path=Tongyi-MAI/Z-Image", "train.method=full", "parallel.devices=2x24GiB",
                          "parallel.host_memory=128GiB"},
              Assignments{"model.path=krea/Krea-2-Raw", "parallel.devices=2x16GiB", "parallel.host_memory=64GiB"}}) {
            const Json plan = planByName(settings);
            QVERIFY2(plan.at("fits") == true && plan.contains("whole_step_bytes"), plan.dump().c_str());
        }
    }
};

const Suite<ImageModelsTests> kImageModelsSuite;

}  // namespace danlu::test

#include "image_models_test.moc"
