#include "helpers/encoder_checks.h"
#include "helpers/released_models.h"
#include "helpers/token_checks.h"
#include "helpers/training_checks.h"
#include "models/families/cosyvoice/hyper_yaml.h"
#include "models/families/cosyvoice/language/sentences.h"
#include "models/families/cosyvoice/language/tokenizers.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// What CosyVoice reads as text: its config, its vocabularies and what it is to say.
class CosyVoiceTextTests : public QObject {
    Q_OBJECT

    static constexpr std::int64_t kSmallWhisperVocabulary = 2110;

    const Json m_golden = readJsonFile(goldenFile("cosyvoice/language.json"));

    static std::unique_ptr<Tokenizer> smallWhisper() {
        return cosyvoice::whisperTokenizer(goldenFile("cosyvoice/v1"), 100, kSmallWhisperVocabulary);
    }

private Q_SLOTS:
    void tokensEqualTheMakers() {
        QCOMPARE(mistokenized(*smallWhisper(), m_golden.at("tokens.v1")), Json::array());
        const auto qwen = cosyvoice::qwenTokenizer(goldenFile("cosyvoice/v2/CosyVoice-BlankEN"), 2, 1000);
        QCOMPARE(mistokenized(*qwen, m_golden.at("tokens.v2")), Json::array());
        const auto third = cosyvoice::qwenTokenizer(goldenFile("cosyvoice/v3/CosyVoice-BlankEN"), 3, 1000);
        QCOMPARE(mistokenized(*third, m_golden.at("tokens.v3")), Json::array());
    }

    void whispersVocabularyOnTheHubEqualsItsTiktokenFile() {
        const fs::path folder = releasedModel("openai/whisper-tiny", {"vocab.json", "tokenizer.json", "merges.txt"});
        if (folder.empty()) QSKIP(kHubOutOfReach);
        const auto tokenizer = cosyvoice::whisperTokenizer(folder, 100, 51866);
        QCOMPARE(mistokenized(*tokenizer, m_golden.at("tokens.whisper")), Json::array());
    }

    static void otherVocabulariesAreRefused() {
        const fs::path qwen = goldenFile("cosyvoice/v2/CosyVoice-BlankEN");
        const auto asWhispers = [](const fs::path& path) {
            return refusal([&] { return cosyvoice::whisperTokenizer(path, 100, kSmallWhisperVocabulary); }).code;
        };
        QCOMPARE(asWhispers(qwen), "cosyvoice_vocabulary_wrong");
        QCOMPARE(asWhispers(qwen / "merges.txt"), "tokenizer.unusable");
        QCOMPARE(refusal([&] { return cosyvoice::qwenTokenizer(qwen, 2, 300); }).code, "tokenizer.unusable");
    }

    void passagesEqualTheMakers() {
        const auto tokenizer = smallWhisper();
        for (const Json& each : m_golden.at("passages"))
            QCOMPARE(Json(cosyvoice::spokenPassages(each.at("text"), *tokenizer)), each.at("passages"));
        QVERIFY(cosyvoice::spokenPassages(" \n", *tokenizer).empty());
    }

    static void numbersAreReadAloud() {
        for (const auto& [written, spoken] : std::map<std::string, std::string>{
                 {"3.14 is 12,000 or 5%.", "three point one four is twelve thousand or five percent."},
                 {"the 1st, 12th, 20th and 23rd", "the first, twelfth, twentieth and twenty-third"},
                 {"agent 007", "agent zero zero seven"},
                 {"2024年12月5日", "二零二四年十二月五日"},
                 {"有10、110、205、2200和10010个", "有十、一百一十、两百零五、两千二百和一万零一十个"},
                 {"涨了3.5%到100000001元", "涨了百分之三点五到一亿零一元"}}) {
            QCOMPARE(cosyvoice::normaliseForSpeech(written), spoken);
        }
    }

    static void theConfigIsReadAsData() {
        const Json config = cosyvoice::parseHyperYaml(R"(
seed: !apply:os.system [exit 1]
size: 25
ratio: 2
sizes: {inner: [4, 8]}
net: !new:a.b.C
    chunk: !ref <size> * <ratio>  # a comment
    sum: !ref (<size> + 2) // <ratio> - <sizes[inner][1]> / 16
    path: !ref out/<size>.pt
    bare: !name:a.f
    values: [1e-06, True, null, '7', -1]
steps: [
    !ref <net.bare>,
]
)",
                                                      "a.yaml");
        QCOMPARE(config.at("seed"), Json({{"_class", "os.system"}, {"_args", {"exit 1"}}}));
        const Json function{{"_class", "a.f"}};
        QCOMPARE(config.at("net"), Json({{"_class", "a.b.C"},
                                         {"chunk", 50},
                                         {"sum", 12.5},
                                         {"path", "out/25.pt"},
                                         {"bare", function},
                                         {"values", {1e-6, true, nullptr, "7", -1}}}));
        QVERIFY(config.at("net").at("chunk").is_number_integer());
        QCOMPARE(config.at("steps"), Json::array({function}));
    }

    static void aDamagedConfigIsRefusedByItsLine() {
        std::string unfolding = "a0: &a0 [x, x]\n";
        for (int level = 1; level < 40; ++level)
            unfolding += c10::str("a", level, ": &a", level, " [*a", level - 1, ", *a", level - 1, "]\n");
        for (const auto& [text, line] : std::map<std::string, int>{{"a: 1\nb: !ref <c>", 2},
                                                                   {"a: 1\nb: !ref <a[0]>", 2},
                                                                   {"a: !ref <a>", 1},
                                                                   {"a: 1\nb: 2\n c: 3", 3},
                                                                   {"", 1},
                                                                   {unfolding, 0}}) {
            const Message message = refusal([source = text] { return cosyvoice::parseHyperYaml(source, "a.yaml"); });
            QCOMPARE(message.code, "config.yaml_damaged");
            if (line > 0) QCOMPARE(message.arguments.at("line"), line);
        }
    }
};

const Suite<CosyVoiceTextTests> kCosyVoiceTextSuite;

}  // namespace danlu::test

#include "cosyvoice_text_test.moc"
