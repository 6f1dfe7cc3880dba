#include <QTest>

#include "helpers/encoder_checks.h"
#include "helpers/weight_fixtures.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/safetensors.h"
#include "weights/stored_weights.h"

namespace danlu::test {

/// The files in golden/pickles are torch.save's, from tests/reference/weight_files.py.
class PickleTests : public QObject {
    Q_OBJECT

    static Message refusalOf(const fs::path& file) {
        return refusal([&] { return loadSafetensors(file); });
    }

    /// A file in the format before PyTorch 1.6 around a pickle, with one storage "0" of two floats.
    static std::string oldFileWith(const std::string& pickle) {
        using namespace std::string_literals;
        return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N."s + pickle +
               ".]U\x01"
               "0a.\x02\0\0\0\0\0\0\0"s +
               std::string(8, '\0');
    }

    /// Each argument is a pickled integer.
    static std::string view(const std::string& offset, const std::string& side, const std::string& stride) {
        return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x01"
               "0NK\x02tQ" +
               offset + side + "\x85" + stride + "\x85tR";
    }

private Q_SLOTS:
    static void readsViewsTypesAndNesting_data() {
        QTest::addColumn<QString>("file");
        for (const char* file : {"usual.pt", "protocol5.pt", "zip64.pth", "before_1.6.bin"})
            QTest::newRow(file) << file;
    }

    static void readsViewsTypesAndNesting() {
        QFETCH(QString, file);
        const Tensor numbers = at::arange(24, at::kFloat).view({4, 6});
        TensorMap expected{{"module.weight", numbers.slice(0, 0, 2).slice(1, 0, 3)},
                           {"module.bias", numbers[3].slice(0, 0, 2)},
                           {"parameter", numbers[3].slice(0, 0, 2)},
                           {"marked", numbers[0]},
                           {"views.whole", numbers},
                           {"views.rows", numbers.slice(0, 1, 3)},
                           {"views.columns", numbers.slice(1, 1, 6, 2)},
                           {"views.turned", numbers.t()},
                           {"views.scalar", numbers[2][2]},
                           {"views.empty", numbers.slice(0, 0, 0)},
                           {"views.repeated", numbers[1].expand({2, 6})},
                           {"list.1.3", numbers[3]}};
        std::map<std::string, at::ScalarType> types{
            {"bool", at::kBool},     {"uint8", at::kByte},    {"int8", at::kChar},    {"int16", at::kShort},
            {"int32", at::kInt},     {"int64", at::kLong},    {"float16", at::kHalf}, {"bfloat16", at::kBFloat16},
            {"float32", at::kFloat}, {"float64", at::kDouble}};
        if (!file.startsWith("before")) {
            types.insert(
                {{"uint16", at::kUInt16}, {"float8_e4m3fn", at::kFloat8_e4m3fn}, {"float8_e5m2", at::kFloat8_e5m2}});
        }
        for (const auto& [name, type] : types) expected["types." + name] = numbers[0].to(type);

        const auto source = openSafetensors(goldenFile("pickles") / file.toStdString());
        QCOMPARE(source->names(), keysOf(expected));
        for (const auto& [name, tensor] : expected) {
            const Tensor read = source->tensor(name);
            QVERIFY2(read.is_contiguous() && read.scalar_type() == tensor.scalar_type(), name.c_str());
            QVERIFY2(read.to(at::kFloat).equal(tensor.to(at::kFloat)), name.c_str());
        }
    }

    static void mapsTheDataInsteadOfCopyingThem() {
        const auto source = openSafetensors(goldenFile("pickles/usual.pt"));
        QCOMPARE(source->tensor("views.rows").const_data_ptr<float>(),
                 source->tensor("views.whole").const_data_ptr<float>() + 6);
    }

    static void saysWhyItRefusesAFile() {
        const Message code = refusalOf(goldenFile("pickles/calls_code.pt"));
        QCOMPARE(code.code, "weights.pickle_refused");
        QCOMPARE(code.arguments.at("name"), "posix.getcwd");
        QCOMPARE(refusalOf(goldenFile("pickles/compressed.pt")).code, "weights.pickle_compressed");

        Scratch scratch;
        std::string archive = readFile(goldenFile("pickles/usual.pt"));
        archive.replace(archive.rfind("data.pkl"), 8, "note.txt");
        QCOMPARE(refusalOf(scratch.write("other.zip", archive)).code, "weights.archive");
    }

    static void aFileCutAnywhereIsRefusedAndLateCutsAreStillListed() {
        const Scratch scratch;
        for (const char* name : {"usual.pt", "before_1.6.bin"}) {
            const std::string whole = readFile(goldenFile("pickles") / name);
            const std::size_t tensors = parseWeightFile(whole, name).tensors.size();
            for (std::size_t size = 0; size < whole.size(); size += size < 64 ? 1 : 37) {
                QVERIFY2(parseWeightFile(std::string_view(whole).substr(0, size), name).cutOff,
                         qPrintable(QString::number(size)));
            }
            writeFileAtomically(scratch / name, whole.substr(0, whole.size() - 30));
            QCOMPARE(listSafetensors(scratch / name).tensors.size(), tensors);
            QCOMPARE(refusalOf(scratch / name).code, "weights.cut_off");
        }
    }

    static void refusesViewsOutsideTheirStorageAndPicklesThatUnfoldWithoutEnd() {
        using namespace std::string_literals;
        Scratch scratch;
        const auto codeOf = [&](const std::string& pickle) {
            return refusalOf(scratch.write("a.bin", oldFileWith(pickle))).code;
        };
        const std::string zero = "K\0"s;
        const std::string huge = "\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f";
        QCOMPARE(codeOf(view(zero, "K\x02", "K\x01")), "no error");
        for (const std::string& outside :
             {view("K\x01", "K\x02", "K\x01"), view(zero, "K\x02", "K\x02"), view(huge, "K\x01", "K\x01"),
              view(zero, "K\x03", huge), view("J\xff\xff\xff\xff", "K\x01", "K\x01"),
              view(zero, "J\0\0\0\x70"s, zero)}) {
            QCOMPARE(codeOf(outside), "weights.damaged");
        }
        QCOMPARE(codeOf("]q\x01h\x01"
                        "a"),
                 "weights.damaged");  // A list that holds itself.
        std::string doubling = "]q\x01";
        for (int level = 0; level < 15; ++level) doubling += "(h\x01h\x01h\x01h\x01h\x01h\x01tq\x01";
        QCOMPARE(codeOf(doubling), "weights.damaged");
    }

    /// tests/reference/check_layouts.py gives such files to torch.load.
    static void writesWhatItReads() {
        const Scratch scratch;
        const TensorMap tensors = loadSafetensors(goldenFile("types.safetensors"));
        const StoredWeights written({{saveWeights(scratch / "权重.pt", tensors, "module")}});
        QCOMPARE(written.names().size(), tensors.size());
        for (const auto& [name, tensor] : tensors) {
            const Tensor read = written.tensor("module." + name);
            QVERIFY2(read.scalar_type() == tensor.scalar_type() && read.to(at::kFloat).equal(tensor.to(at::kFloat)),
                     name.c_str());
        }
        QCOMPARE(written.files()[0].contents.tensors[0].keys, (std::vector<std::string>{"module", "bfloat16"}));
    }
};

const Suite<PickleTests> kPickleSuite;

}  // namespace danlu::test

#include "pickle_test.moc"
