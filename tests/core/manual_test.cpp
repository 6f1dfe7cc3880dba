#include <QRegularExpression>
#include <QTest>
#include <QUrl>
#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/message.h"
#include "job/settings.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class ManualTests : public QObject {
    Q_OBJECT

    /// The users' pages in one language.
    struct Edition {
        Language language;
        const char* folder;
        const char* keyColumns;
    };

    static constexpr std::array kEditions{
        Edition{Language::English, "docs", "| Key | Default | Choices | Meaning |"},
        Edition{Language::Chinese, "docs/zh-CN", "| 设置项 | 默认值 | 可选值 | 含义 |"},
    };

    static std::string rowOf(const Setting& setting, Language language) {
        std::string choices;
        for (const std::string& choice : setting.choices) choices += (choices.empty() ? "`" : ", `") + choice + "`";
        const std::string fallback = setting.fallback.is_null() ? "" : "`" + setting.fallback.dump() + "`";
        return "| `" + setting.key + "` | " + fallback + " | " + choices + " | " + setting.help().text(language) +
               " |\n";
    }

    static std::vector<fs::path> pagesIn(const fs::path& folder) {
        std::vector<fs::path> pages;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
            if (entry.path().extension() == ".md") pages.push_back(entry.path());
        }
        std::ranges::sort(pages);
        return pages;
    }

    static std::vector<fs::path> everyPage() {
        std::vector<fs::path> pages;
        for (const char* folder : {".", "docs", "docs/zh-CN", "docs/contributing", "tests/bench", "tests/reference"})
            std::ranges::copy(pagesIn(sourceFolder() / folder), std::back_inserter(pages));
        return pages;
    }

    /// Without its blocks of code, in which nothing is a link or a heading.
    static QString proseOf(const fs::path& page) {
        return QString::fromStdString(readFile(page)).remove(QRegularExpression("(?ms)^```.*?^```"));
    }

    /// The first group of each match.
    static QStringList capturesIn(const QString& text, const QString& pattern) {
        QStringList captures;
        for (const QRegularExpressionMatch& match : QRegularExpression(pattern).globalMatch(text))
            captures << match.captured(1);
        return captures;
    }

    /// One for each heading, by GitHub's rule.
    static QStringList anchorsOf(const fs::path& page) {
        const QRegularExpression punctuation(R"([^\p{L}\p{N}_ -])");
        QStringList anchors = capturesIn(proseOf(page), "(?m)^#+ (.+)$");
        for (QString& anchor : anchors) anchor = anchor.toLower().remove(punctuation).replace(' ', '-');
        return anchors;
    }

    static QStringList brokenLinksIn(const fs::path& page) {
        QStringList broken;
        for (const QString& link : capturesIn(proseOf(page), R"(\]\(([^)\s]+)\))")) {
            const QUrl url(link);
            if (!url.isRelative()) continue;
            const fs::path target = url.path().isEmpty() ? page : page.parent_path() / url.path().toStdString();
            const QString anchor = url.fragment(QUrl::FullyDecoded);
            if (!fs::exists(target) || (url.hasFragment() && !anchorsOf(target).contains(anchor))) broken << link;
        }
        return broken;
    }

    static QString placeOf(const fs::path& page, const QString& fault) {
        return QString::fromStdString(fs::relative(page, sourceFolder()).string()) + ": " + fault;
    }

private Q_SLOTS:
    /// With DANLU_UPDATE_DOCS set, this writes the tables anew.
    static void theTablesOfKeysAreCurrent() {
        for (const Edition& edition : kEditions) {
            std::string table = std::string("<!-- settings -->\n") + edition.keyColumns + "\n|---|---|---|---|\n";
            for (const Setting& setting : allSettings()) table += rowOf(setting, edition.language);
            const fs::path file = sourceFolder() / edition.folder / "job-file.md";
            std::string page = readFile(file);
            const std::size_t begin = page.find("<!-- settings -->");
            page.replace(begin, page.find("<!-- /settings -->") - begin, table);
            if (qEnvironmentVariableIsSet("DANLU_UPDATE_DOCS")) writeFileAtomically(file, page);
            QVERIFY2(page == readFile(file), "Run: DANLU_UPDATE_DOCS=1 build/bin/test-core manual");
        }
    }

    static void brokenLinksAreFound() {
        Scratch scratch;
        scratch.write("other.md", "# Open-Sora's files\n\n```sh\n# a comment\n```\n\n## 缓存\n");
        const fs::path page = scratch.write("page.md",
                                            "# Top\n"
                                            "[a](#top) [b](other.md#open-soras-files) [c](other.md#缓存)\n"
                                            "[d](https://example.org/page.md)\n"
                                            "[e](gone.md) ![f](gone.png) [g](#bottom) [h](other.md#a-comment)\n");
        QCOMPARE(brokenLinksIn(page).join(' '), "gone.md gone.png #bottom other.md#a-comment");
    }

    static void everyLinkAndPictureIsThere() {
        QStringList faults;
        for (const fs::path& page : everyPage()) {
            for (const QString& link : brokenLinksIn(page)) faults << placeOf(page, link);
        }
        QVERIFY2(faults.isEmpty(), qUtf8Printable(faults.join('\n')));
    }

    static void everySourceThatIsCitedIsThere() {
        const QString sourcePath = R"(`((?:engine|app|ui|tests|scripts|packaging|translations)/[\w./-]*)[` ])";
        QStringList faults;
        for (const fs::path& page : everyPage()) {
            for (const QString& path : capturesIn(proseOf(page), sourcePath)) {
                if (!fs::exists(sourceFolder() / path.toStdString())) faults << placeOf(page, path);
            }
        }
        QVERIFY2(faults.isEmpty(), qUtf8Printable(faults.join('\n')));
    }

    static void everyUsersPageHasItsTwin() {
        for (const Edition& edition : kEditions) {
            for (const fs::path& page : pagesIn(sourceFolder() / edition.folder)) {
                for (const Edition& other : kEditions) {
                    const fs::path twin = sourceFolder() / other.folder / page.filename();
                    QVERIFY2(fs::exists(twin), qUtf8Printable(placeOf(twin, "is missing")));
                    QVERIFY2(anchorsOf(twin).size() == anchorsOf(page).size(),
                             qUtf8Printable(placeOf(twin, "has another number of sections than its twin")));
                }
            }
        }
    }

    /// Users search that page for the words that they were shown.
    static void theRemediesQuoteTheirMessages() {
        const QRegularExpression remedy(R"((?m)^\| ([^|]+) \| `([\w.]+)` \|)");
        for (const Edition& edition : kEditions) {
            const fs::path page = sourceFolder() / edition.folder / "troubleshooting.md";
            QVERIFY(proseOf(page).contains(remedy));
            for (const QRegularExpressionMatch& row : remedy.globalMatch(proseOf(page))) {
                const std::string message = messageTemplate(row.captured(2).toStdString(), edition.language);
                QVERIFY2(QString::fromStdString(message).contains(row.captured(1)),
                         qUtf8Printable(placeOf(page, row.captured())));
            }
        }
    }
};

const Suite<ManualTests> kManualSuite;

}  // namespace danlu::test

#include "manual_test.moc"
