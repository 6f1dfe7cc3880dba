#include <QTest>

#include "base/installation.h"
#include "helpers/encoder_checks.h"
#include "helpers/token_checks.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "tokenizers/cleaning/caption_cleaning.h"

namespace danlu::test {

class TextTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleansLikeThePipeline() {
        const Json golden = readJsonFile(goldenFile("text/cleaning.json"));
        QVERIFY(!golden.at("cases").empty());
        for (const Json& expected : golden.at("cases")) {
            QCOMPARE(QString::fromStdString(cleanWanPrompt(expected.at("text").get<std::string>())),
                     QString::fromStdString(expected.at("cleaned")));
        }
    }

    static void tokenizesLikeTransformers_data() {
        QTest::addColumn<QString>("file");
        QTest::addRow("unigram") << goldenFile("text/tokens.json").c_str();
        QTest::addRow("byte-level, and other files") << goldenFile("text/vocabularies.json").c_str();
        // For released tokenizers; see tests/reference/README.md.
        if (const QString more = qEnvironmentVariable("DANLU_TOKEN_CASES"); !more.isEmpty())
            QTest::addRow("more") << more;
    }

    void tokenizesLikeTransformers() {
        QFETCH(const QString, file);
        const Json golden = readJsonFile(file.toStdString());
        QCOMPARE_GE(std::ssize(golden), 1);
        for (const auto& [path, cases] : golden.items()) {
            const Json wrong = mistokenized(*openTokenizer(sourceFolder() / path), cases);
            QVERIFY2(wrong.empty(), c10::str(path, ": ", wrong.size(), " texts, ", wrong.dump(-1, ' ', true)).c_str());
        }
    }

    void takesAVocabularySavedOnWindows() {
        Scratch scratch;
        const fs::path original = goldenFile("text/clip");
        scratch.write("vocab.json", "\xEF\xBB\xBF" + readFile(original / "vocab.json"));
        scratch.write(
            "merges.txt",
            "\xEF\xBB\xBF" +
                QByteArray::fromStdString(readFile(original / "merges.txt")).replace("\n", "\r\n").toStdString());
        const std::string text = "A red fox runs through the snow";
        QCOMPARE(openTokenizer(scratch / "merges.txt")->encode(text, 77), openTokenizer(original)->encode(text, 77));
    }

    void takesTheContentsOfEitherKindOfFile() {
        for (const char* name : {"tokenizer.json", "spiece.model"}) {
            const fs::path file = starterModelFolder() / "tokenizer" / name;
            QCOMPARE(parseTokenizer(readFile(file), "embedded")->encode("a red circle", 512),
                     openTokenizer(file)->encode("a red circle", 512));
        }
    }

    void refusesDamagedVocabularies() {
        const auto code = [](const std::string& contents) {
            return refusal([&] { return parseTokenizer(contents, "file"); }).code;
        };
        const std::string pieces = readFile(starterModelFolder() / "tokenizer/spiece.model");
        for (const std::string& contents :
             {std::string(), pieces.substr(0, 100), pieces.substr(0, pieces.size() - 1), std::string(40, '\xFF')}) {
            QCOMPARE(code(contents), "tokenizer.unusable");
        }
        const std::map<std::string, Json> faults{{"/model/merges/0", "nowhere"},
                                                 {"/model/merges/1", {"a", "absent"}},
                                                 {"/model/byte_fallback", true},
                                                 {"/pre_tokenizer/pretokenizers/0/pattern/Regex", "(["},
                                                 {"/pre_tokenizer/pretokenizers/0/behavior", "MergedWithNext"},
                                                 {"/pre_tokenizer", nullptr},
                                                 {"/normalizer", {{"type", "StripAccents"}}}};
        for (const auto& [place, value] : faults) {
            Json file = readJsonFile(goldenFile("text/llama_tokenizer.json"));
            file.at(Json::json_pointer(place)) = value;
            QVERIFY2(code(file.dump()) == "tokenizer.unusable", place.c_str());
        }
    }

    void takesBytesThatAreNotUtf8AsUnknownCharacters() {
        QCOMPARE(cleanWanPrompt("red \xFF fox \xE4\xB8"), "red \uFFFD fox \uFFFD\uFFFD");
        const auto tokenizer = openTokenizer(starterModelFolder() / "tokenizer");
        QCOMPARE(tokenizer->encode("red \xFF", 512), tokenizer->encode("red \uFFFD", 512));
    }

    void refusesUnusableTokenizers() {
        Scratch scratch;
        const auto code = [&] { return refusal([&] { return openTokenizer(scratch.path()); }).code; };
        QCOMPARE(code(), "file_unreadable");
        scratch.write("tokenizer.json", R"({"version": "1.0",)");
        QCOMPARE(code(), "json_damaged");

        const std::map<std::string, Json> faults{{"/model/vocab", {{"a", 0}}},
                                                 {"/pre_tokenizer/type", "ByteLevel"},
                                                 {"/normalizer/normalizers/0/type", "Lowercase"},
                                                 {"/normalizer/normalizers/0/precompiled_charsmap", "//8AAAAA"},
                                                 {"/added_tokens/0/content", ""},
                                                 {"/post_processor", nullptr}};
        for (const auto& [place, value] : faults) {
            Json file = readJsonFile(goldenFile("wan/model/tokenizer/tokenizer.json"));
            file.at(Json::json_pointer(place)) = value;
            scratch.write("tokenizer.json", file.dump());
            QVERIFY2(code() == "tokenizer.unusable", place.c_str());
        }
    }
};

const Suite<TextTests> kTextSuite;

}  // namespace danlu::test

#include "text_test.moc"
