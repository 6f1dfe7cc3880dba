#include <QTest>

#include "base/files.h"
#include "job/settings.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class ManualTests : public QObject {
    Q_OBJECT

    static std::string rowOf(const Setting& setting) {
        std::string choices;
        for (const std::string& choice : setting.choices) choices += (choices.empty() ? "`" : ", `") + choice + "`";
        const std::string fallback = setting.fallback.is_null() ? "" : "`" + setting.fallback.dump() + "`";
        return "| `" + setting.key + "` | " + fallback + " | " + choices + " | " +
               setting.help().text(Language::English) + " |\n";
    }

private Q_SLOTS:
    /// With DANLU_UPDATE_DOCS set, this writes the table anew.
    static void theTableOfKeysIsCurrent() {
        std::string table = "<!-- settings -->\n| Key | Default | Choices | Meaning |\n|---|---|---|---|\n";
        for (const Setting& setting : allSettings()) table += rowOf(setting);
        const fs::path file = sourceFolder() / "docs/job-file.md";
        std::string page = readFile(file);
        const std::size_t begin = page.find("<!-- settings -->");
        page.replace(begin, page.find("<!-- /settings -->") - begin, table);
        if (qEnvironmentVariableIsSet("DANLU_UPDATE_DOCS")) writeFileAtomically(file, page);
        QVERIFY2(page == readFile(file), "Run: DANLU_UPDATE_DOCS=1 build/bin/test-core manual");
    }
};

const Suite<ManualTests> kManualSuite;

}  // namespace danlu::test

#include "manual_test.moc"
