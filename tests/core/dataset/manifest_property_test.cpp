#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRandomGenerator>
#include <QStringEncoder>
#include <QTest>
#include <fstream>

#include "base/error.h"
#include "dataset/edit/captions.h"
#include "dataset/manifest/listing.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

struct Entry {
    QString path;
    QString caption;
};

/// Writes random manifests in random ways, with Qt's encoders and JSON writer rather than anything the readers use.
class Author {
public:
    explicit Author(quint32 seed) : m_random(seed) {}

    std::vector<Entry> entries() {
        std::vector<Entry> all(m_random.bounded(1, 8));
        for (Entry& entry : all) {
            entry.path = "c" + words({"clip", " ", "猫", ",", ";", "é", "7", "'", "%d"}) + pick({".mp4", ".PNG"});
            entry.caption =
                "a" + words({"cat", " ", ",", ";", "\t", "\"", "\n", "\\", "|", "猫", "😀", "é", "{", "video"}) + ".";
        }
        return all;
    }

    QString csv(const std::vector<Entry>& entries) {
        const QString delimiter = pick({",", ";", "\t"});
        const bool quoteAll = chance();
        std::array<int, 3> order{0, 1, 2};
        std::shuffle(order.begin(), order.end(), m_random);
        const auto row = [&](const QStringList& fields) {
            QStringList cells;
            for (const int column : order) {
                QString cell = fields[column];
                const bool needsQuotes = cell.contains(delimiter) || cell.contains('"') || cell.contains('\n');
                cells << (quoteAll || needsQuotes ? '"' + cell.replace("\"", "\"\"") + '"' : cell);
            }
            return cells.join(delimiter) + "\n" + pick({"", "", "\n", delimiter + delimiter + "\n"});
        };
        QString text = pick({"", "My clips, March\n", "sep=" + delimiter + "\n", "\n\n"});
        text += row({pick({"video", " Video", "PATH ", "file_name"}), pick({"prompt", "Text", " caption "}), "fps"});
        for (const Entry& entry : entries) text += row({entry.path, entry.caption, pick({"16", "", "23,976"})});
        return chance() ? text : text.chopped(1);
    }

    QString json(const std::vector<Entry>& entries, bool asLines) {
        QJsonArray list;
        QString lines;
        for (const Entry& entry : entries) {
            const QJsonObject object{
                {pick({"video", "path", "video_path"}), entry.path},
                {pick({"prompt", "cap", "Caption"}), chance() ? QJsonValue(entry.caption) : QJsonArray{entry.caption}},
                {"fps", 16}};
            list.append(object);
            lines += QJsonDocument(object).toJson(QJsonDocument::Compact) + pick({"\n", "\n\n", " \n"});
        }
        return asLines ? lines
                       : QJsonDocument(list).toJson(chance() ? QJsonDocument::Compact : QJsonDocument::Indented);
    }

    QByteArray saved(QString text) {
        text.replace("\n", pick({"\n", "\r\n", "\r"}));
        const QString encoding = pick({"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE"});
        return QStringEncoder(qPrintable(encoding),
                              chance() ? QStringEncoder::Flag::WriteBom : QStringEncoder::Flag::Default)(text);
    }

    QByteArray damaged(QByteArray bytes) {
        for (int count = m_random.bounded(1, 5); count > 0 && !bytes.isEmpty(); --count) {
            const qsizetype at = m_random.bounded(bytes.size());
            const QByteArray noise(1, static_cast<char>(m_random.bounded(256)));
            bytes.replace(at, m_random.bounded(4),
                          chance() ? noise : pick({"", "\"", ",", "\n", "[", "{", "1e999"}).toUtf8());
        }
        return chance() ? bytes : bytes.left(m_random.bounded(bytes.size() + 1));
    }

private:
    bool chance() { return m_random.bounded(2) == 0; }
    QString pick(const QStringList& choices) { return choices[m_random.bounded(choices.size())]; }

    QString words(const QStringList& choices) {
        QString text;
        for (int count = m_random.bounded(8); count > 0; --count) text += pick(choices);
        return text;
    }

    QRandomGenerator m_random;
};

}  // namespace

class ManifestPropertyTests : public QObject {
    Q_OBJECT

    static constexpr quint32 kSeeds = 400;

    Dataset list(const QString& name, const QByteArray& bytes) {
        const fs::path file = m_folder / name.toStdString();
        fs::remove(file);  // Overwriting would make the file system wait for the disk.
        std::ofstream(file, std::ios::binary).write(bytes.data(), bytes.size());
        return listDataset(file);
    }

    Scratch m_folder;

private Q_SLOTS:
    void howeverAManifestIsSavedItReadsTheSame() {
        for (quint32 seed = 0; seed < kSeeds; ++seed) {
            Author author(seed);
            const std::vector<Entry> entries = author.entries();
            const std::map<QString, QString> files{{"a.csv", author.csv(entries)},
                                                   {"a.json", author.json(entries, false)},
                                                   {"a.jsonl", author.json(entries, true)}};
            for (const auto& [name, text] : files) {
                const QByteArray context = QString("seed %1, %2:\n%3").arg(seed).arg(name, text).toUtf8();
                const Dataset dataset = list(name, author.saved(text));
                QVERIFY2(dataset.items.size() == entries.size(), context);
                for (std::size_t index = 0; index < entries.size(); ++index) {
                    QVERIFY2(dataset.items[index].path == m_folder / entries[index].path.toStdString(), context);
                    QVERIFY2(dataset.items[index].caption == entries[index].caption.toStdString(), context);
                    QVERIFY2(dataset.items[index].problems.empty(), context);
                }
            }
        }
    }

    void howeverAManifestIsSavedAnEditChangesOneCaptionAndIsUndone() {
        for (quint32 seed = 0; seed < kSeeds / 4; ++seed) {
            Author author(seed);
            const std::vector<Entry> entries = author.entries();
            const std::size_t chosen = seed % entries.size();
            const std::string caption = author.entries().front().caption.toStdString();
            const std::map<QString, QString> files{{"a.csv", author.csv(entries)},
                                                   {"a.json", author.json(entries, false)},
                                                   {"a.jsonl", author.json(entries, true)}};
            for (const auto& [name, text] : files) {
                const QByteArray context = QString("seed %1, %2:\n%3").arg(seed).arg(name, text).toUtf8();
                const QByteArray bytes = author.saved(text);
                const DatasetItem item = list(name, bytes).items.at(chosen);
                EditHistory history;
                history.perform(changesFor(std::vector<CaptionEdit>{{item.captionPlace, item.caption, caption}}));
                const Dataset edited = listDataset(item.captionPlace.file);
                QVERIFY2(edited.items.size() == entries.size(), context);
                for (std::size_t index = 0; index < entries.size(); ++index) {
                    const std::string wanted = index == chosen ? caption : entries[index].caption.toStdString();
                    QVERIFY2(edited.items[index].caption == wanted, context);
                }
                history.undo();
                QVERIFY2(readFile(item.captionPlace.file) == bytes.toStdString(), context);
            }
        }
    }

    void aDamagedManifestGivesItemsOrASentence() {
        int read = 0;
        int refused = 0;
        for (quint32 seed = 0; seed < kSeeds; ++seed) {
            Author author(seed);
            const std::vector<Entry> entries = author.entries();
            list("good.json", author.json(entries, false).toUtf8());
            const std::map<QString, QString> files{
                {"a.csv", author.csv(entries)},
                {"a.json", author.json(entries, false)},
                {"a.jsonl", author.json(entries, true)},
                {"merge.txt", "clips,good.json\nmore clips,good.json\n"},
                {"a.toml", "[general]\nnum_repeats = 2\n[[datasets]]\nvideo_jsonl_file = \"good.json\"\n"}};
            for (const auto& [name, text] : files) {
                try {
                    for (const DatasetItem& item : list(name, author.damaged(text.toUtf8())).items) {
                        QVERIFY2(!item.problems.empty() || (!item.path.empty() && !item.caption.empty()),
                                 qPrintable(QString::number(seed)));
                        QCOMPARE(QString::fromStdString(item.caption).toStdString(), item.caption);
                    }
                    ++read;
                } catch (const InputError& error) {
                    QVERIFY2(!messageTemplate(error.message().code, Language::Chinese).empty(), error.what());
                    ++refused;
                }
            }
        }
        QVERIFY(read > 100 && refused > 100);
    }
};

const Suite<ManifestPropertyTests> kManifestPropertySuite;

}  // namespace danlu::test

#include "manifest_property_test.moc"
