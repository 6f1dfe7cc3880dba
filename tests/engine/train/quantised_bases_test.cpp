#include "base/installation.h"
#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "nn/autograd.h"
#include "nn/device.h"
#include "nn/linear.h"
#include "nn/quantisation/fp8_rows.h"
#include "nn/quantisation/gguf_blocks.h"
#include "nn/quantisation/int8_rows.h"
#include "nn/quantisation/nf4_blocks.h"
#include "plan/report.h"
#include "runner/acceptance/outcome.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/suite.h"
#include "weights/fp8_scales.h"
#include "weights/gguf/gguf.h"
#include "weights/renamed_weights.h"
#include "weights/safetensors.h"

namespace danlu::test {

/// Bases in int8, NF4 and GGUF's blocks, and 8-bit products. tests/reference/quantised.py wrote the expected values.
class QuantisedBasesTests : public QObject {
    Q_OBJECT

    static TensorMap results() { return loadSafetensors(goldenFile("quantised/results.safetensors")); }
    static double errorOf(const Tensor& values, const Tensor& reference) {
        return acceptance::relativeDistance(values, reference);
    }

    static std::shared_ptr<const TensorSource> open(const fs::path& file) {
        return withScalesApplied(std::make_shared<StoredWeights>(WeightSet{{file}}));
    }

    /// One layer of a file, as a job on that base would load it.
    static TensorMap loaded(const fs::path& file, const std::string& module, BaseFormat base) {
        const auto weights = open(file);
        const std::string name = module + ".weight";
        const Component component{{{.name = module, .weights = {{name, weights->header(name).shape, false, true}}}},
                                  weights};
        return piecesOf(pretrained(component, {}, {at::kFloat, base}, false));
    }

    static TensorMap piecesOf(const Trainee& trainee) {
        TensorMap pieces;
        for (const Parameter& piece : trainee.parameters.front())
            pieces[piece.name] =
                piece.derive ? piece.derive()(0, piece.shape[0], at::kCPU).contiguous() : trainee.source(piece.name);
        return pieces;
    }

    static TensorMap quantised(const Quantisation& format, const Tensor& matrix) {
        const Quantisation& form = *format.formFor(matrix.sizes().vec(), {});
        TensorMap pieces;
        for (std::size_t index = 0; const Quantisation::Piece& piece : form.declare(matrix.sizes().vec()))
            pieces[piece.name] = form.quantise(index++, matrix);
        return pieces;
    }

    /// With the starter's matrices in Q8_0 where their rows allow it. Returns the values that the file stands for.
    static TensorMap writeStarterAsGguf(const fs::path& file) {
        TensorMap tensors = loadSafetensors(starterModelFolder() / "transformer");
        std::string header = "GGUF";
        std::string data;
        const auto put = [&](auto number) { header.append(reinterpret_cast<const char*>(&number), sizeof(number)); };
        put(3);
        put(tensors.size());
        put(std::uint64_t{0});
        for (auto& [name, tensor] : tensors) {
            tensor = tensor.to(at::kFloat);
            const bool isPacked = tensor.dim() == 2 && tensor.size(1) % 32 == 0;
            const Tensor bytes = isPacked ? quantised(ggufBlocks(), tensor).begin()->second : tensor;
            if (isPacked) tensor = gguf::unpack(bytes, gguf::Type::Q8_0).view(tensor.sizes());
            put(name.size());
            header += name;
            put(static_cast<int>(tensor.dim()));
            for (std::int64_t dimension = tensor.dim(); dimension-- > 0;) put(tensor.size(dimension));
            put(isPacked ? 8 : 0);
            put(data.size());
            data.append(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes());
            data.resize((data.size() + 31) / 32 * 32);
        }
        header.resize((header.size() + 31) / 32 * 32);
        writeFileAtomically(file, header + data);
        return tensors;
    }

private Q_SLOTS:
    static void convRotFilesAreReadAsTheyAre() {
        const TensorMap expected = results();
        const fs::path file = goldenFile("quantised/convrot.safetensors");
        QCOMPARE(open(file)->names().size(), 2U);
        for (const std::string module : {"by256", "by64"}) {
            const Tensor firstRows = expected.at(module + ".first_rows");
            VERIFY_AT_MOST(errorOf(open(file)->tensor(module + ".weight").slice(0, 0, 2), firstRows), 1e-6);
            const TensorMap pieces = loaded(file, module, BaseFormat::Int8Rows);
            QVERIFY(pieces.at(module + ".weight").equal(loadSafetensors(file).at(module + ".weight")));
            const Weights weights = Weights(pieces).in(module);
            VERIFY_AT_MOST(errorOf(LinearWeight(weights, &int8Rows()).to(at::kFloat).slice(0, 0, 2), firstRows), 1e-6);
            const Linear layer(weights, {.quantisation = &int8Rows(), .multipliesInEightBits = true});
            VERIFY_AT_MOST(errorOf(layer(expected.at("x")), expected.at(module + ".y")), 1e-5);
        }
    }

    static void aRotationIsNeverGuessed() {
        const Scratch scratch;
        TensorMap stored = loadSafetensors(goldenFile("quantised/convrot.safetensors"));
        stored.erase("by64.comfy_quant");
        const auto headerWith = [&](const std::string& description) {
            std::vector<TensorHeader> headers;
            for (const auto& [name, tensor] : stored)
                headers.push_back({"model." + name, tensor.sizes().vec(), tensor.scalar_type()});
            SafetensorsWriter writer(scratch / "a.safetensors", headers,
                                     {{"_quantization_metadata", R"({"layers": {)" + description + "}}"}});
            for (const auto& [name, tensor] : stored) writer.write("model." + name, tensor);
            writer.commit();
            return open(scratch / "a.safetensors")->header("model.by64.weight");
        };
        QCOMPARE(headerWith(R"("by64": {"format": "int8_tensorwise", "convrot": true, "convrot_groupsize": 64})")
                     .packing.variant,
                 64);
        QCOMPARE(headerWith(R"("by64": {"params": {"convrot": true, "convrot_groupsize": 16}})").packing.variant, 16);
        QCOMPARE(headerWith(R"("by64": {"format": "int8_tensorwise"})").packing.variant, 1);
        // The strict check refuses integers.
        for (const char* unknown : {"", R"("by64": {"format": "convrot_w4a4"})"})
            QCOMPARE(headerWith(unknown).type, at::kChar);
        for (const std::string size : {"32", "1024", "-4", "\"64\""}) {
            const auto read = [&] {
                return headerWith(R"("by64": {"convrot": true, "convrot_groupsize": )" + size + "}");
            };
            QCOMPARE(refusal(read).code, "weights.damaged");
        }
    }

    static void weightsAreRoundedAsTheReferencesRoundThem() {
        const TensorMap expected = results();
        const Tensor weight = expected.at("weight").to(at::kFloat);
        const TensorMap comfy = loadSafetensors(goldenFile("quantised/convrot.safetensors"));
        const TensorMap int8 = quantised(int8Rows(), weight);
        VERIFY_AT_MOST(errorOf(int8.at("weight_scale_256"), comfy.at("by256.weight_scale")), 1e-6);
        // Sums in another order may tip a tie.
        VERIFY_AT_MOST((int8.at("weight") - comfy.at("by256.weight")).abs().sum().item<int>(), 2);

        const TensorMap nf4 = quantised(nf4Blocks(), weight.slice(0, 0, 4));
        QVERIFY(nf4.at("weight_nf4").flatten().equal(expected.at("nf4.codes").flatten()));
        QVERIFY(nf4.at("weight_absmax").flatten().equal(expected.at("nf4.scales")));
        QVERIFY(LinearWeight(Weights(nf4), &nf4Blocks()).to(at::kFloat).equal(expected.at("nf4.values")));
        QVERIFY(quantised(ggufBlocks(), weight.slice(0, 0, 2)).begin()->second.equal(expected.at("q8_0.bytes")));
    }

    static void everyGgufTypeIsReadAndStaysInItsBlocks() {
        const TensorMap expected = results();
        const fs::path file = goldenFile("quantised/blocks.gguf");
        for (const std::string type :
             {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"}) {
            QVERIFY2(open(file)->tensor(type + ".weight").equal(expected.at(type)), type.c_str());
            const TensorMap pieces = loaded(file, type, BaseFormat::GgufBlocks);
            QVERIFY(pieces.begin()->second.flatten().equal(open(file)->ingredients(type + ".weight").front()));
            VERIFY_AT_MOST(
                errorOf(LinearWeight(Weights(pieces).in(type), &ggufBlocks()).to(at::kFloat), expected.at(type)), 1e-6);
        }
        const Tensor weight = expected.at("weight").to(at::kFloat);
        const Tensor small = weight[0].slice(0, 0, 24).view({2, 12});
        QVERIFY(open(file)->tensor("F32.weight").equal(small.view({2, 3, 1, 2, 2})));
        QVERIFY(loaded(file, "F16", BaseFormat::GgufBlocks).at("F16.weight").equal(small.to(at::kHalf)));
        QVERIFY(open(file)->tensor("BF16.weight").equal(small.to(at::kBFloat16)));
        VERIFY_AT_MOST(errorOf(loaded(file, "reshaped", BaseFormat::GgufBlocks).at("reshaped.weight"),
                               weight.slice(0, 0, 2).view({32, 16})),
                       0.01);
    }

    static void aDamagedGgufFileIsRefused() {
        const std::string whole = readFile(goldenFile("quantised/blocks.gguf"));
        const auto verdictOn = [](const std::string& bytes) {
            bool isCut = false;
            const Message message = refusal([&] {
                const FileContents contents = parseWeightFile(bytes, "a.gguf");
                isCut = contents.cutOff;
                for (std::size_t i = 0; !isCut && i < contents.tensors.size(); ++i)
                    tensorIn(bytes, contents.tensors[i], nullptr);
            });
            return isCut ? std::string("weights.cut_off") : message.code;
        };
        const auto changed = [&](std::size_t place, const std::string& bytes) {
            return verdictOn(std::string(whole).replace(place, bytes.size(), bytes));
        };
        QCOMPARE(verdictOn(whole), "no error");
        for (std::size_t length = 4; length + 32 < whole.size(); length += 61)
            QCOMPARE(verdictOn(whole.substr(0, length)), "weights.cut_off");
        QCOMPARE(verdictOn(whole + whole), "weights.damaged");
        QCOMPARE(changed(4, "\1"), "weights.gguf_version");
        // After its name, a matrix has its number of dimensions, two sizes, its type and its offset.
        const std::size_t entry = whole.find("Q4_K.weight") + 11;
        QCOMPARE(changed(entry + 12, "\3"), "weights.damaged");
        QCOMPARE(changed(entry + 20, "\15"), "weights.damaged");
        QCOMPARE(changed(entry + 20, "\27"), "weights.gguf_type");
        QCOMPARE(changed(entry + 24, "\1"), "weights.damaged");
        QCOMPARE(changed(entry - 10, "5"), "weights.damaged");
        // Whatever happens to the header, the file is refused or every tensor can be read: nothing else is thrown.
        for (std::size_t place = 4; place < whole.find("BF16.weight") + 40; ++place) changed(place, "\377");
    }

    /// Against autograd's products with the widened matrix, on inputs and gradients that have outliers.
    static void eightBitProductsStayCloseInBothDirections() {
        const auto withOutlier = [](int seed, const Shape& shape) {
            Tensor x = Random(seed).normal(shape);
            x.select(1, 3).mul_(30);
            return x;
        };
        // Enough rows for two chunks, which on a GPU are padded.
        const Tensor x = withOutlier(0, {1201, 256}).requires_grad_();
        const Tensor gradient = withOutlier(1, {1201, 256});
        for (const auto& [format, capability, bound] :
             {std::tuple(&int8Rows(), 0, 0.015), std::tuple(&int8Rows(), 61, 0.015), std::tuple(&int8Rows(), 86, 0.015),
              std::tuple(&fp8Rows(), 0, 0.035), std::tuple(&fp8Rows(), 89, 0.035)}) {
            const ImaginedGpu card(capability);
            TensorMap pieces =
                quantised(*format, Random(2).normal({256, 256}) * (Random(3).uniform({256, 1}, 0.5) + 1));
            const Tensor bias = pieces["bias"] = Random(4).normal({256}) * 30;
            const Tensor matrix = LinearWeight(Weights(pieces), format).to(at::kFloat);
            const Tensor y = Linear(Weights(pieces), {.quantisation = format, .multipliesInEightBits = true})(x);
            for (const double error : {errorOf(y.detach(), at::linear(x.detach(), matrix, bias)),
                                       errorOf(differentiate({y}, {gradient}, {x}).front(), gradient.mm(matrix))}) {
                VERIFY_AT_MOST(error, bound);
                QVERIFY(error > 1e-3);
            }
        }
    }

    static void aSplitMayCutThroughGroupsAndBlocks() {
        for (const Quantisation* format : {&int8Rows(), &nf4Blocks(), &ggufBlocks()}) {
            const TensorMap pieces = quantised(*format, Random(0).normal({32, 320}));
            const LinearWeight whole(Weights(pieces), format, /*multipliesInEightBits=*/true);
            for (const std::int64_t first : {64, 48}) {
                const std::vector<LinearWeight> parts = whole.split({first, 320 - first}, 1);
                QVERIFY(at::cat({parts[0].to(at::kFloat), parts[1].to(at::kFloat)}, 1)
                            .allclose(whole.to(at::kFloat), 0, 1e-6));
                QCOMPARE(parts[1].inEightBits() != nullptr, format == &int8Rows() && first == 64);
            }
        }
    }

    /// Each matrix of the network, as a job on the file's own format holds it, must be what the file stands for.
    static void packedRowsAreSplitAndJoinedButNeverRoundedAgain() {
        const auto verify = [](const fs::path& file, const Renaming& renaming,
                               const std::map<std::string, Shape>& shapes, const Quantisation& format,
                               int quantisedMatrices) {
            const auto stored = open(file);
            Component component{
                {{.name = "all"}},
                std::make_shared<RenamedWeights>(stored, StoredShapes(*stored, "", renaming, "a"), shapes)};
            for (const auto& [name, shape] : shapes) component.network[0].weights.push_back({name, shape, false, true});
            const TensorMap pieces =
                piecesOf(pretrained(component, {}, {at::kFloat, StoredBase::of(component).format}, false));
            for (const auto& entry : shapes) {
                const LinearWeight weight(Weights(pieces).in(moduleOf(entry.first)), &format);
                VERIFY_AT_MOST(errorOf(weight.to(at::kFloat), component.weights->tensor(entry.first)), 1e-6);
                quantisedMatrices -= weight.isQuantised() ? 1 : 0;
            }
            QCOMPARE(quantisedMatrices, 0);
        };
        verify(
            goldenFile("quantised/convrot.safetensors"),
            Renaming("a").split({"k", "v"}, "by64").swapHalves("by256").join("mixed", {"by64", "by256"}),
            {{"k.weight", {8, 256}}, {"v.weight", {8, 256}}, {"by256.weight", {16, 256}}, {"mixed.weight", {32, 256}}},
            int8Rows(), 3);
        verify(goldenFile("quantised/blocks.gguf"),
               Renaming("a").split({"k", "v"}, "Q6_K").join("mixed", {"Q4_K", "Q5_K"}),
               {{"k.weight", {1, 512}}, {"v.weight", {1, 512}}, {"mixed.weight", {4, 512}}}, ggufBlocks(), 2);
    }

    /// Previews put a Turbo model's weights into the trained one's places.
    static void aTwinIsRotatedAsTheWeightsThatItReplaces() {
        const Scratch scratch;
        const Tensor matrix = Random(0).normal({16, 256});
        saveSafetensors(scratch / "twin.safetensors", {{"by64.weight", matrix}});
        const Network network{{.name = "all", .weights = {{"by64.weight", {16, 256}, false, true}}}};
        const Component trained{network, open(goldenFile("quantised/convrot.safetensors"))};
        const Component twin{network, open(scratch / "twin.safetensors")};
        const TensorMap pieces = piecesOf(pretrained(twin, {}, {at::kFloat, BaseFormat::Int8Rows}, false, &trained));
        QVERIFY(pieces.contains("by64.weight_scale_64"));
        VERIFY_AT_MOST(errorOf(LinearWeight(Weights(pieces).in("by64"), &int8Rows()).to(at::kFloat), matrix), 0.01);
    }

    static void aGgufFileTrainsAsItsValuesDoAndIsExportedAsFloats() {
        SmallJob packed;
        SmallJob plain;
        const std::string config = readFile(starterModelFolder() / "transformer/config.json");
        const fs::path file = packed.scratch().write("model/config.json", config).parent_path() / "starter-Q8_0.gguf";
        const fs::path floats =
            plain.scratch().write("model/config.json", config).parent_path() / "starter.safetensors";
        saveSafetensors(floats, writeStarterAsGguf(file));
        const auto settingsOn = [](const fs::path& transformer) {
            return std::vector<std::string>{"model.path=starter",
                                            "model.components.transformer=" + transformer.string(), "train.steps=2",
                                            "parallel.stage=3"};
        };
        packed.train(settingsOn(file));
        plain.train(settingsOn(floats));
        QCOMPARE(packed.column("plan", "base_precision").at(0), Json("gguf"));
        QVERIFY(givesReason(packed.events("plan").front(), "plan.base_as_stored"));
        VERIFY_AT_MOST(distance(packed.state(2), plain.state(2)), kParityTolerance);

        std::vector<std::string> full = settingsOn(file);
        full.insert(full.end(), {"train.method=full", "train.steps=1"});
        const SmallJob whole;
        whole.train(full);
        const TensorMap exported = loadSafetensors(whole.output() / "export/transformer/starter-bf16.safetensors");
        VERIFY_AT_MOST(distance(exported, loadSafetensors(floats)), 0.01);
    }

    static void timingsChooseTheProductsAndAResumedJobKeepsThem() {
        const Scratch cache;
        const ScopedVariable home("XDG_CACHE_HOME", cache.path().c_str());
        const auto withSpeedUp = [](double factor) {
            return [factor](JobSetup& setup, PoolOptions& /*pool*/) {
                // So slow that the products are all that counts.
                for (RankDevice& device : setup.devices) {
                    device.rates.fp32.products = 1e3;
                    device.rates.int8 = {1e3 * factor, 1e9, 1e9};
                }
            };
        };
        const SmallJob faster;
        faster.train({"train.base_precision=int8", "train.steps=2"}, withSpeedUp(2));
        faster.train({"train.steps=3"}, withSpeedUp(0.5));
        QCOMPARE(faster.column("plan", "products"), Json({"8bit", "8bit"}));
        QVERIFY(givesReason(faster.events("plan").front(), "plan.products_faster"));
        QVERIFY(givesReason(faster.events("plan").back(), "plan.products_in_int8"));

        const SmallJob slower;
        slower.train({"train.base_precision=int8", "train.steps=2"}, withSpeedUp(0.5));
        slower.train({"train.steps=3"}, withSpeedUp(2));
        QCOMPARE(slower.column("plan", "products"), Json({"same", "same"}));
        QVERIFY(givesReason(slower.events("plan").front(), "plan.products_not_chosen"));
        QVERIFY(faster.column("step", "loss") != slower.column("step", "loss"));

        // A base that nobody asked for is only advised.
        const SmallJob dense;
        dense.train({"train.steps=1"}, withSpeedUp(2));
        QCOMPARE(dense.column("plan", "base_precision").at(0), Json("same"));
        QVERIFY(givesReason(dense.events("plan").front(), "plan.faster_in_int8"));

        QCOMPARE(failureOf([] { SmallJob().train({"train.base_precision=nf4", "train.products=8bit"}); }).code,
                 "products_need_8bit_base");
    }
};

const Suite<QuantisedBasesTests> kQuantisedBasesSuite;

}  // namespace danlu::test

#include "quantised_bases_test.moc"
