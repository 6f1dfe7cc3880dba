#include "runner/lora_tools/lora_tools.h"

#include "adapters/dora.h"
#include "adapters/lokr.h"
#include "adapters/lora.h"
#include "helpers/adapter_checks.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "job/job_folder.h"
#include "models/catalogue.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class LoraToolsTests : public QObject {
    Q_OBJECT

    static constexpr const char* kLayer = "blocks.0.ffn.net.2";
    static constexpr const char* kWeight = "blocks.0.ffn.net.2.weight";
    static constexpr const char* kExported = "diffusion_model.blocks.0.ffn.2";

    static Tensor random(int seed, const Shape& shape) { return Random(seed).normal(shape) / 8; }

    static fs::path saveLayer(const fs::path& file, const std::string& module, const TensorMap& layer) {
        TensorMap tensors;
        for (const auto& [ending, value] : layer) tensors[c10::str(module, ".", ending)] = value;
        return saveWeights(file, tensors);
    }

    static LoraToolRequest on(const fs::path& model, LoraToolRequest request) {
        request.settings.set("model.path", model.string());
        return request;
    }

    static Tensor productIn(const fs::path& file, const std::string& module = kExported) {
        const TensorMap layer = under(loadSafetensors(file), module + ".");
        return layer.at(kLoraUp).to(at::kFloat).mm(layer.at(kLoraDown).to(at::kFloat));
    }

private Q_SLOTS:
    static void resizingKeepsTheLargestSingularValuesAndSaysWhatItLost() {
        const Scratch scratch;
        const Tensor left = std::get<0>(at::linalg_qr(random(1, {48, 4})));
        const Tensor right = std::get<0>(at::linalg_qr(random(2, {80, 4}))).t();
        const Tensor values = at::tensor({2.0F, 8.0F, 4.0F, 1.0F});
        const Tensor mixing = random(3, {4, 4}) + at::eye(4);
        const fs::path file =
            saveLayer(scratch / "a.safetensors", kExported,
                      {{kLoraUp, (left * values).mm(mixing)}, {kLoraDown, mixing.inverse().mm(right)}});
        const LoraReport report = combineLoras({.inputs = {file}, .output = scratch / "b.safetensors", .rank = 2});
        const Tensor best = (left * at::tensor({0.0F, 8.0F, 4.0F, 0.0F})).mm(right);
        VERIFY_AT_MOST(relativeError(productIn(scratch / "b.safetensors"), best), 1e-5);
        VERIFY_AT_MOST(std::abs(report.error - std::sqrt(5.0 / 85)), 1e-5);

        QCOMPARE(combineLoras({.inputs = {file}, .output = scratch / "c.safetensors", .largestError = 0.2}).rank, 3);
        const LoraReport rounded =
            combineLoras({.inputs = {file}, .output = scratch / "d.safetensors", .rank = 9, .precision = "bf16"});
        QCOMPARE(rounded.rank, 4);
        VERIFY_AT_MOST(
            std::abs(rounded.error / relativeError(productIn(scratch / "d.safetensors"), productIn(file)) - 1), 0.01);
    }

    static void combiningIsExactWhateverTheSpelling() {
        const Scratch scratch;
        const fs::path first =
            saveLayer(scratch / "a.safetensors", kExported,
                      {{kLoraUp, random(1, {48, 2})}, {kLoraDown, random(2, {2, 80})}, {"diff_b", at::ones({48})}});
        const TensorMap kohyas{{"lora_up.weight", random(3, {48, 3})},
                               {"lora_down.weight", random(4, {3, 80})},
                               {"alpha", at::full({}, 6.0)}};
        const Tensor expected = 0.5 * productIn(first) - 2 * random(3, {48, 3}).mm(random(4, {3, 80}));
        LoraToolRequest request{
            .inputs = {first, saveLayer(scratch / "b.safetensors", "lora_unet_blocks_0_ffn_2", kohyas)},
            .strengths = {0.5, -1},
            .output = scratch / "c.safetensors"};
        QCOMPARE(combineLoras(request).rank, 5);
        VERIFY_AT_MOST(relativeError(productIn(request.output), expected), 1e-5);
        QVERIFY(loadSafetensors(request.output).at(c10::str(kExported, ".diff_b")).equal(at::full({48}, 0.5F)));

        // Only the model knows that diffusers' name is the same layer's.
        request.inputs[1] = saveLayer(scratch / "d.safetensors", c10::str("transformer.", kLayer), kohyas);
        request.output = scratch / "e.safetensors";
        QCOMPARE(refusal([&] { return combineLoras(request); }).code, "lora_tool.layers_differ");
        combineLoras(on(goldenFile("wan/model"), request));
        VERIFY_AT_MOST(relativeError(productIn(request.output), expected), 1e-5);
    }

    static void whatIsMergedCanBeExtractedAgain() {
        const Scratch scratch;
        const fs::path model = goldenFile("wan/model");
        const Tensor base = openModel({model})->trainable().weights->tensor(kWeight);
        const Tensor up = random(1, {48, 2});
        const Tensor down = random(2, {2, 80});
        const Tensor magnitude = 1 + random(3, {48});
        const fs::path dora = saveLayer(scratch / "dora.safetensors", kLayer,
                                        {{kLoraUp, up}, {kLoraDown, down}, {kDoraMagnitude, magnitude}});
        const fs::path lokr = saveLayer(
            scratch / "lokr.safetensors", kLayer,
            {{kLokrMix, random(4, {4, 8})}, {kLokrBlock, random(5, {12, 10})}, {"diff_b", at::full({48}, 0.1F)}});
        const Tensor sum = base + up.mm(down);
        const Tensor change = 0.5 * (sum * (magnitude / sum.norm(2, 1)).unsqueeze(1) - base) +
                              at::kron(random(4, {4, 8}), random(5, {12, 10}));

        const LoraToolRequest both{.inputs = {dora, lokr}, .strengths = {0.5, 1}, .output = scratch / "merged"};
        QCOMPARE(mergeLoras(on(model, both)).layers, 2);
        VERIFY_AT_MOST(relativeError(openModel({both.output})->trainable().weights->tensor(kWeight) - base, change),
                       1e-5);

        const LoraReport report =
            extractLora(on(model, {.inputs = {both.output}, .output = scratch / "a.safetensors", .rank = 6}));
        const Tensor values = at::linalg_svdvals(change);
        const auto least = (values.slice(0, 6).norm() / values.norm()).item<double>();
        VERIFY_AT_MOST(std::abs(report.error - relativeError(productIn(scratch / "a.safetensors"), change)), 1e-5);
        VERIFY_AT_MOST(report.error, 1.001 * least);
        VERIFY_AT_MOST(
            std::abs(report.outside.value() - std::sqrt(0.48 / (0.48 + change.square().sum().item<double>()))), 1e-5);

        LoraToolRequest plain = both;
        plain.output = scratch / "b.safetensors";
        QCOMPARE(refusal([&] { return combineLoras(plain); }).code, "lora_tool.dora_needs_model");
        combineLoras(on(model, plain));
        VERIFY_AT_MOST(relativeError(productIn(plain.output), change), 1e-5);
    }

    static void mergingSaysWhatSixteenBitsRoundAway() {
        const Scratch scratch;
        fs::copy(goldenFile("text_model"), scratch / "model");
        TensorMap weights = loadSafetensors(scratch / "model");
        for (auto& [name, weight] : weights) weight = weight.to(at::kBFloat16);
        saveSafetensors(scratch / "model/model.safetensors", weights);
        const std::string module = "model.layers.0.mlp.up_proj";
        const Tensor base = weights.at(module + ".weight").to(at::kFloat);
        const fs::path file =
            saveLayer(scratch / "a.safetensors", "base_model.model." + module,
                      {{kLoraUp, random(1, {base.size(0), 2}) / 100}, {kLoraDown, random(2, {2, base.size(1)})}});
        const LoraReport report = mergeLoras(on(scratch / "model", {.inputs = {file}, .output = scratch / "merged"}));
        const Tensor change = loadSafetensors(scratch / "merged").at(module + ".weight").to(at::kFloat) - base;
        VERIFY_AT_MOST(std::abs(report.error - relativeError(change, productIn(file, "base_model.model." + module))),
                       1e-3);
        QCOMPARE(report.warnings.at(0).code, "lora_tool.rounded_away");
    }

    static void peftsFoldersAndPairsOfExpertsKeepTheirForm() {
        const Scratch scratch;
        const fs::path peft = goldenFile("text_training/adapter");
        combineLoras({.inputs = {peft}, .output = scratch / "peft"});
        const std::unique_ptr<Model> text = openModel({goldenFile("text_model")});
        const StoredAdapters given = readAdapters(peft, *text);
        const std::string name = given.layers.begin()->first;
        const Tensor nothing = at::zeros(text->trainable().weights->header(name).shape);
        VERIFY_AT_MOST(relativeError(readAdapters(scratch / "peft", *text).appliedTo(name, nothing, 1),
                                     given.appliedTo(name, nothing, 1)),
                       1e-5);
        QCOMPARE(readJsonFile(scratch / "peft/adapter_config.json").at("peft_type"), Json("LORA"));

        for (const int expert : {0, 1}) {
            saveLayer(CheckpointFolder(scratch / "pair").adapter(expert == 0 ? "high_noise" : "low_noise"), kExported,
                      {{kLoraUp, random(expert, {48, 2})}, {kLoraDown, random(2, {2, 80})}});
        }
        const LoraReport report = combineLoras({.inputs = {scratch / "pair"}, .output = scratch / "b.safetensors"});
        QCOMPARE(report.paths,
                 (std::vector{scratch / "b_high_noise.safetensors", scratch / "b_low_noise.safetensors"}));
        VERIFY_AT_MOST(relativeError(productIn(report.paths[1]), random(1, {48, 2}).mm(random(2, {2, 80}))), 1e-5);
    }

    static void nothingIsReplacedOrLeftBehind() {
        Scratch scratch;
        const fs::path model = goldenFile("wan/model");
        const fs::path lora = scratch.write("lora.safetensors", readFile(goldenFile("wan/adapter.safetensors")));
        const std::string before = readFile(lora);
        const auto outcome = [](auto tool, const LoraToolRequest& request) {
            return refusal([&] { return tool(request); }).code;
        };
        QCOMPARE(outcome(combineLoras, {.inputs = {lora}, .output = lora, .rank = 1}), "lora_tool.output_taken");
        QCOMPARE(outcome(mergeLoras, on(model, {.inputs = {lora}, .output = scratch.path()})), "export.output_taken");
        QCOMPARE(outcome(mergeLoras, on(model, {.inputs = {lora}, .output = model / "new"})), "output_inside_input");

        QCOMPARE(outcome(combineLoras, {.inputs = {lora}, .output = scratch / "new.pt"}), "lora_tool.other_format");
        QCOMPARE(outcome(mergeLoras, on(model, {.inputs = {lora}, .output = scratch / "new.GGUF"})),
                 "lora_tool.needs_folder");

        LoraToolRequest request = on(model, {.inputs = {fs::relative(model)}, .output = scratch / "new"});
        QCOMPARE(outcome(extractLora, request), "lora_tool.no_change");
        QCOMPARE(outcome(combineLoras, {.inputs = {model / "vae"}, .output = request.output}), "lora_tool.not_a_lora");
        request.inputs = {lora};
        request.progress = [](std::int64_t done, std::int64_t /*total*/) {
            if (done == 5) throw InputError("lora_tool.stopped");
        };
        for (const auto tool : {mergeLoras, combineLoras}) QCOMPARE(outcome(tool, request), "lora_tool.stopped");
        request.strengths = {1, 1};
        QCOMPARE(outcome(mergeLoras, request), "lora_tool.strengths_differ");
        QCOMPARE(readFile(lora), before);
        QCOMPARE(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
    }

    static void theCommandPrintsItsReport() {
        const Scratch scratch;
        const std::string lora = goldenFile("wan/adapter.safetensors");
        const Json report = askCommandLine({"lora", "combine", lora, "--strength", "-0.5", lora, "--strength", "1",
                                            "--max-error", "0.001", "--output", scratch / "half.safetensors"});
        QCOMPARE(report.at("rank"), Json(4));
        VERIFY_AT_MOST(relativeError(2 * productIn(scratch / "half.safetensors"), productIn(lora)), 1e-5);
        QCOMPARE(askCommandLine({"lora", "resize", lora, "--output", scratch / "b"}).at("error").at("code"),
                 Json("lora_tool.needs_size"));
    }
};

const Suite<LoraToolsTests> kLoraToolsSuite;

}  // namespace danlu::test

#include "lora_tools_test.moc"
