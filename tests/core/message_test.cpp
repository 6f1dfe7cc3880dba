#include <QRegularExpression>
#include <QSet>
#include <QTest>

#include "base/error.h"
#include "base/files.h"
#include "job/settings.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class MessageTests : public QObject {
    Q_OBJECT

    static QSet<QString> captures(const QString& pattern, const std::string& text) {
        QSet<QString> found;
        for (const auto& match : QRegularExpression(pattern).globalMatch(QString::fromStdString(text))) {
            found.insert(match.captured(1));
        }
        return found;
    }

private Q_SLOTS:
    void everySentenceHasBothLanguagesWithTheSamePlaceholders() {
        QVERIFY(!messageCodes().empty());
        for (const std::string& code : messageCodes()) {
            const std::string english = messageTemplate(code, Language::English);
            const std::string chinese = messageTemplate(code, Language::Chinese);
            QVERIFY2(!english.empty() && !chinese.empty(), code.c_str());
            QVERIFY2(captures(R"(\{(.*?)\})", english) == captures(R"(\{(.*?)\})", chinese), code.c_str());
        }
    }

    void everyCodeInTheEngineHasASentence() {
        int checked = 0;
        for (const auto& entry : fs::recursive_directory_iterator(sourceFolder() / "engine")) {
            if (!entry.is_regular_file()) continue;
            const QString use = R"re(\b(?:InputError|Error|Message)[({]\s*"([\w.]+)"\s*[,)}])re";
            for (const QString& code : captures(use, readFile(entry.path()))) {
                QVERIFY2(!messageTemplate(code.toStdString(), Language::English).empty(), qPrintable(code));
                ++checked;
            }
        }
        QVERIFY(checked > 5);
    }

    /// The catalogues are joined into one, where a family's entry could silently replace another.
    void everyCodeIsEmbeddedFromOneCatalogue() {
        QSet<QString> defined;
        for (const char* folder : {"translations/messages", "engine/models/families"}) {
            for (const auto& entry : fs::recursive_directory_iterator(sourceFolder() / folder)) {
                if (entry.path().extension() != ".toml") continue;
                for (const QString& code :
                     captures(R"re((?m)^\[\x22?([^\x22\]]+)\x22?\]$)re", readFile(entry.path()))) {
                    QVERIFY2(!defined.contains(code), qPrintable(code));
                    defined.insert(code);
                }
            }
        }
        QCOMPARE(defined.size(), std::ssize(messageCodes()));
    }

    void everyMessageHasACategory() {
        for (const std::string& code : messageCodes())
            QVERIFY2(Message{code}.category() != MessageCategory::Unknown, code.c_str());
        QCOMPARE(Message{"from_the_future"}.category(), MessageCategory::Unknown);
    }

    /// Where a message is thrown says what it can be about.
    void whatIsThrownHasACategoryThatSuitsItsLayer_data() {
        using enum MessageCategory;
        QTest::addColumn<QString>("layer");
        QTest::addColumn<QList<MessageCategory>>("categories");
        QTest::newRow("dataset") << "dataset" << QList{Dataset, Encoding, Settings, File, Disk, Machine};
        QTest::newRow("hardware") << "hardware" << QList{Machine, Settings};
        QTest::newRow("weights") << "weights" << QList{Weights, Download, File, Disk, Model, Config};
        QTest::newRow("importers") << "importers" << QList{Settings, File};
        QTest::newRow("job") << "job" << QList{Settings, File, Disk, JobFolder};
    }

    void whatIsThrownHasACategoryThatSuitsItsLayer() {
        QFETCH(QString, layer);
        QFETCH(QList<MessageCategory>, categories);
        int checked = 0;
        for (const auto& entry : fs::recursive_directory_iterator(sourceFolder() / "engine" / layer.toStdString())) {
            if (!entry.is_regular_file()) continue;
            for (const QString& code : captures(R"re(Error\(\s*"([\w.]+)"\s*[,)])re", readFile(entry.path()))) {
                QVERIFY2(categories.contains(Message{code.toStdString()}.category()), qPrintable(code));
                ++checked;
            }
        }
        QVERIFY(checked > 0);
    }

    void everySettingHasALabelAndHelp() {
        for (const Setting& setting : allSettings()) {
            QVERIFY2(!messageTemplate(setting.label().code, Language::English).empty(), setting.key.c_str());
            QVERIFY2(!messageTemplate(setting.help().code, Language::English).empty(), setting.key.c_str());
        }
    }

    void argumentsStayText() {
        const Message message{"setting_unknown", {{"key", "{nearest}"}, {"nearest", "seed"}}};
        QCOMPARE(message.text(Language::English), R"(There is no setting "{nearest}"; did you mean "seed"?)");
    }

    void nestedMessagesAreTranslatedAfterARoundTripThroughJson() {
        const Message sent{"folder_unwritable", {{"path", "/a"}, {"reason", systemReason(ENOSPC)}}};
        const auto received = Json::parse(toLine(sent)).get<Message>();
        QCOMPARE(received.text(Language::Chinese), "无法写入文件夹 /a（磁盘已满），请选择一个可写入的文件夹。");
    }

    void unexpectedFailuresLoseTheirStackTrace() {
        const Message message = describe(std::runtime_error("shapes differ\nframe #0: at::mm"));
        QCOMPARE(message.arguments.value("detail", ""), "shapes differ");
    }

    void sizes() {
        QCOMPARE(formatBytes(1000), "1000 B");
        QCOMPARE(formatBytes(3 << 29), "1.5 GB");
        QCOMPARE(formatBytes(230 << 20), "230 MB");
    }
};

const Suite<MessageTests> kMessageSuite;

}  // namespace danlu::test

#include "message_test.moc"
