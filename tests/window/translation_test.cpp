#include <QDialogButtonBox>
#include <QProcess>
#include <QPushButton>
#include <QTest>
#include <QXmlStreamReader>

#include "app/format.h"
#include "app/preferences/language.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class TranslationTests : public QObject {
    Q_OBJECT

    /// Found afresh in the sources, so that a string missing from the .ts file is noticed.
    static QStringList stringsInTheSources() {
        const Scratch scratch;
        const QString root = toQString(sourceFolder());
        const fs::path list = scratch / "strings.ts";
        QProcess::execute(DANLU_LUPDATE, {"-silent", "-I", root, root + "/app", root + "/ui", "-ts", toQString(list)});
        QStringList strings;
        for (QXmlStreamReader xml(QByteArray::fromStdString(readFile(list))); !xml.atEnd(); xml.readNext()) {
            if (xml.isStartElement() && xml.name() == u"source") strings << xml.readElementText();
        }
        return strings;
    }

    static QStringList placeholders(const QString& text) {
        QStringList found;
        for (const auto& match : QRegularExpression(R"(%\d)").globalMatch(text)) found << match.captured();
        found.sort();
        return found;
    }

private Q_SLOTS:
    void init() { installLanguage(Language::Chinese); }
    void cleanup() { installLanguage(Language::English); }

    void everyStringIsTranslatedInTheProgram() {
        const QStringList strings = stringsInTheSources();
        QVERIFY(strings.size() > 100);
        for (const QString& english : strings) {
            const QString chinese = Tr::tr(english.toUtf8().constData());
            QVERIFY2(chinese != english, qPrintable(english));
            QCOMPARE(placeholders(chinese), placeholders(english));
        }
    }

    void noSentenceGoesAroundTheTranslator() {
        // Not raw strings, whose lone quotes would make moc lose this class.
        // NOLINTBEGIN(modernize-raw-string-literal)
        const QRegularExpression sentence(
            "([lL]abel|paragraph|Text|ToolTip|Title)\\(\\s*\"\\w.*|Tone::\\w+,\\s*\"\\w.*");
        // NOLINTEND(modernize-raw-string-literal)
        for (const auto& entry : fs::recursive_directory_iterator(sourceFolder() / "ui")) {
            if (entry.path().extension() != ".cpp") continue;
            QCOMPARE(sentence.match(QString::fromStdString(readFile(entry.path()))).captured(), "");
        }
    }

    void qtsOwnDialogsFollow() {
        const auto cancel = [] { return QDialogButtonBox(QDialogButtonBox::Cancel).buttons().first()->text(); };
        QVERIFY(cancel().contains("取消"));
        installLanguage(Language::English);
        QVERIFY(cancel().contains("Cancel"));
    }
};

const Suite<TranslationTests> kTranslationSuite;

}  // namespace danlu::test

#include "translation_test.moc"
