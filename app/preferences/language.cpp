#include "app/preferences/language.h"

#include <QLibraryInfo>
#include <QLocale>
#include <QTranslator>

namespace danlu {

void installLanguage(Language language) {
    QCoreApplication* application = QCoreApplication::instance();
    qDeleteAll(application->findChildren<QTranslator*>(Qt::FindDirectChildrenOnly));
    QLocale::setDefault(language == Language::Chinese ? QLocale("zh_CN") : QLocale("en_GB"));
    if (language == Language::English) return;

    const QString qtFolder = QLibraryInfo::path(QLibraryInfo::TranslationsPath);
    for (const QString& file : {qtFolder + "/qtbase_zh_CN.qm", QString(":/i18n/danlu_zh_CN.qm")}) {
        auto* translator = new QTranslator(application);
        if (translator->load(file)) QCoreApplication::installTranslator(translator);
    }
}

QString say(const Message& message) {
    const bool chinese = QLocale().language() == QLocale::Chinese;
    return QString::fromStdString(message.text(chinese ? Language::Chinese : Language::English));
}

QString sayAll(const std::vector<Message>& messages) {
    QStringList lines;
    for (const Message& message : messages) lines << say(message);
    return lines.join('\n');
}

}  // namespace danlu
