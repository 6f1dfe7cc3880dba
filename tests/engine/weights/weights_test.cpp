#include <QTest>

#include "helpers/encoder_checks.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/checksum.h"
#include "weights/safetensors.h"

namespace danlu::test {

class WeightsTests : public QObject {
    Q_OBJECT

    static std::string fileWith(const std::string& header, const std::string& data) {
        std::string length(8, '\0');
        length[0] = static_cast<char>(header.size());
        return length + header + data;
    }

    static std::string refusalOf(const fs::path& path) {
        return refusal([&] { return openSafetensors(path); }).code;
    }

    static void compareWithEveryType(const TensorMap& tensors) {
        const std::map<std::string, at::ScalarType> types{{"bool", at::kBool},
                                                          {"uint8", at::kByte},
                                                          {"int8", at::kChar},
                                                          {"uint16", at::kUInt16},
                                                          {"int16", at::kShort},
                                                          {"uint32", at::kUInt32},
                                                          {"int32", at::kInt},
                                                          {"uint64", at::kUInt64},
                                                          {"int64", at::kLong},
                                                          {"float8_e4m3fn", at::kFloat8_e4m3fn},
                                                          {"float8_e5m2", at::kFloat8_e5m2},
                                                          {"float16", at::kHalf},
                                                          {"bfloat16", at::kBFloat16},
                                                          {"float32", at::kFloat},
                                                          {"float64", at::kDouble}};
        const Tensor numbers = at::arange(6, at::kFloat).view({2, 3});
        for (const auto& [name, type] : types) {
            QVERIFY2(tensors.at(name).scalar_type() == type, name.c_str());
            QVERIFY2(tensors.at(name).to(at::kFloat).equal(numbers.to(type).to(at::kFloat)), name.c_str());
        }
        QVERIFY(tensors.at("scalar").equal(at::full({}, 2.5)));
        QCOMPARE(tensors.at("empty").sizes().vec(), Shape({0, 3}));
    }

private Q_SLOTS:
    void readsAndWritesEveryType() {
        const TensorMap fromLibrary = loadSafetensors(goldenFile("types.safetensors"));
        compareWithEveryType(fromLibrary);
        const Scratch scratch;
        saveSafetensors(scratch / "副本.safetensors", fromLibrary, {{"note", "kept"}});
        compareWithEveryType(loadSafetensors(scratch.path()));
        QVERIFY(readFile(scratch / "副本.safetensors").find(R"({"format":"pt","note":"kept"})") != std::string::npos);
    }

    void aTensorOutlivesItsSourceAndItsFile() {
        const Scratch scratch;
        saveSafetensors(scratch / "a.safetensors", {{"a", at::arange(5)}});
        const Tensor mapped = openSafetensors(scratch.path())->tensor("a");
        fs::remove(scratch / "a.safetensors");
        QVERIFY(mapped.equal(at::arange(5)));
    }

    void alignsMisalignedData() {
        Scratch scratch;
        const std::string header = R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}} )";
        QVERIFY(header.size() % 4 != 0);
        const Tensor one = openSafetensors(scratch.write("a", fileWith(header, {"\0\0\x80\x3F", 4})))->tensor("a");
        QCOMPARE(std::bit_cast<std::uintptr_t>(one.const_data_ptr()) % 4, 0U);
        QCOMPARE(one.item<float>(), 1.0F);
    }

    void writesInAnyOrderAndOnlyWhole() {
        const Scratch scratch;
        const fs::path file = scratch / "a.safetensors";
        const Tensor transposed = at::arange(6, at::kFloat).view({2, 3}).t();
        SafetensorsWriter writer(
            file, {{"first", {3, 2}, at::kBFloat16}, {"second", {1}, at::kFloat}, {"third", {}, at::kByte}});
        writer.write("third", at::ones({}));
        writer.write("first", transposed.to(simulator::device(0)));
        QVERIFY_THROWS_EXCEPTION(c10::Error, writer.write("first", transposed));
        QVERIFY_THROWS_EXCEPTION(c10::Error, writer.write("second", at::ones({2})));
        QVERIFY_THROWS_EXCEPTION(c10::Error, writer.commit());
        writer.write("second", at::ones({1}));
        QVERIFY(!fs::exists(file));
        writer.commit();
        QCOMPARE(largestError(loadSafetensors(file).at("first"), transposed.to(at::kBFloat16)), 0.0);
    }

    void joinsShardsAndNoticesWhatIsMissing() {
        Scratch scratch;
        fs::copy(goldenFile("wan/model/transformer"), scratch.path());
        const fs::path index = scratch / "diffusion_pytorch_model.safetensors.index.json";
        const Json shardOfTensor = readJsonFile(index).at("weight_map");
        const auto source = openSafetensors(scratch.path());
        QCOMPARE(source->names().size(), shardOfTensor.size());
        QVERIFY(source->contains("proj_out.bias") && !source->contains("proj_out"));
        QCOMPARE(refusal([&] { return source->tensor("proj_out"); }).code, "weights.tensor_missing");
        QVERIFY(listSafetensors(scratch.path()).complete);

        const fs::path shard = scratch / "diffusion_pytorch_model-00002-of-00003.safetensors";
        fs::remove(shard);
        QCOMPARE(refusalOf(scratch.path()), "weights.shard_missing");
        const SafetensorsListing listing = listSafetensors(scratch.path());
        QVERIFY(!listing.complete && !listing.tensors.empty());
        fs::copy(scratch / "diffusion_pytorch_model-00001-of-00003.safetensors", shard);
        QCOMPARE(refusalOf(scratch.path()), "weights.tensor_twice");
    }

    void shardsNeedNoIndexAndAnyOfThemStandsForAll() {
        const Scratch scratch;
        fs::copy(goldenFile("wan/model/transformer"), scratch.path());
        const fs::path index = scratch / "diffusion_pytorch_model.safetensors.index.json";
        const std::size_t count = readJsonFile(index).at("weight_map").size();
        writeFileAtomically(index, R"({"weight_map": {"a": "../a.safetensors"}})");
        QCOMPARE(openSafetensors(scratch.path())->names().size(), count);
        fs::remove(index);
        QCOMPARE(openSafetensors(scratch.path())->names().size(), count);
        QCOMPARE(openSafetensors(scratch / "diffusion_pytorch_model-00002-of-00003.safetensors")->names().size(),
                 count);
    }

    void findsTheWeightsInAFolder() {
        Scratch scratch;
        QCOMPARE(refusalOf(scratch / "absent"), "file_unreadable");
        scratch.write("._model.safetensors", "left by macOS");
        QCOMPARE(refusalOf(scratch.path()), "weights.none");
        saveSafetensors(scratch / "one.safetensors", {{"variant", at::ones({1})}});
        saveSafetensors(scratch / "other.safetensors", {{"other", at::ones({1})}});
        QCOMPARE(refusalOf(scratch.path()), "weights.several");
        saveSafetensors(scratch / "model.fp16.safetensors", {{"half", at::ones({1})}});
        QVERIFY(openSafetensors(scratch.path())->contains("half"));
        saveSafetensors(scratch / "model.safetensors", {{"plain", at::ones({1})}});
        QVERIFY(openSafetensors(scratch.path())->contains("plain"));
    }

    void aFileCutAnywhereIsRefusedButListed() {
        const Scratch scratch;
        const fs::path file = scratch / "a.safetensors";
        saveSafetensors(file, {{"a", at::ones({2, 3})}});
        const auto size = static_cast<std::int64_t>(fs::file_size(file));
        for (std::int64_t missing = 1; missing <= size; ++missing) {
            fs::resize_file(file, size - missing);
            QCOMPARE(refusalOf(file), "weights.cut_off");
            const SafetensorsListing listing = listSafetensors(file);
            QVERIFY(!listing.complete);
            QCOMPARE(std::ssize(listing.tensors), missing <= 24 ? 1 : 0);
        }
    }

    void refusesOtherFiles() {
        Scratch scratch;
        const auto codeOf = [&](const std::string& contents) { return refusalOf(scratch.write("a", contents)); };
        QCOMPARE(codeOf("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n"), "weights.lfs_pointer");
        QCOMPARE(codeOf("<!DOCTYPE html><title>Sign in</title>"), "weights.not_safetensors");
        QCOMPARE(codeOf(fileWith(R"({"a":{"dtype":"F4","shape":[8],"data_offsets":[0,4]}})", "1234")),
                 "weights.unknown_type");
        for (
            const char* header : {
                R"({"a":)",
                R"({"a":5})",
                R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4],"x":[[[[[[[[]]]]]]]]}})",
                R"({"a":{"shape":[4],"data_offsets":[0,4]}})",
                R"({"a":{"dtype":"U8","shape":[5],"data_offsets":[0,4]}})",
                R"({"a":{"dtype":"U8","shape":[-2,-2],"data_offsets":[0,4]}})",
                R"({"a":{"dtype":"U8","shape":[4611686018427387905,4],"data_offsets":[0,4]}})",
                R"({"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}})",
                R"({"a":{"dtype":"U8","shape":[3],"data_offsets":[1,4]}})",
                R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},"b":{"dtype":"U8","shape":[2],"data_offsets":[2,4]}})",
            }) {
            QVERIFY2(codeOf(fileWith(header, "1234")) == "weights.damaged", header);
        }
    }

    /// The expected values are from Python's xxhash package.
    void checksumsAreXxh3() {
        Scratch scratch;
        QCOMPARE(checksumOf("Danlu"), "76790c3e60397bc3bace683c6db05781");
        QCOMPARE(checksumOfFile(scratch.write("empty", "")), "99aa06d3014798d86001c324468d497f");
        std::string digits;
        for (int copy = 0; copy < 100'000; ++copy) digits += "0123456789";
        QCOMPARE(checksumOfFile(scratch.write("digits", digits)), "e409166af5d8c7c739e1c4f4008ba0e6");
        QCOMPARE(refusal([&] { return checksumOfFile(scratch.path()); }).code, "file_unreadable");
    }
};

const Suite<WeightsTests> kWeightsSuite;

}  // namespace danlu::test

#include "weights_test.moc"
