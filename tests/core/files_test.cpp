#include "base/files.h"

#include <QTest>

#include "base/installation.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class FilesTests : public QObject {
    Q_OBJECT

    static int entriesIn(const Scratch& folder) {
        return static_cast<int>(std::distance(fs::directory_iterator(folder.path()), {}));
    }

    static std::string reasonOf(const Message& message) { return message.arguments.at("reason").at("code"); }

private Q_SLOTS:
    void theOldContentsStayUntilTheCommit() {
        Scratch folder;
        const fs::path file = folder.write("weights", "old");
        AtomicFile output(file);
        output.append("....body");
        output.writeAt(0, "head");
        output.append("!");
        QCOMPARE(readFile(file), "old");
        output.commit();
        QCOMPARE(readFile(file), "headbody!");
        QCOMPARE(entriesIn(folder), 1);
    }

    void anAbandonedFileLeavesNothing() {
        const Scratch folder;
        AtomicFile(folder / "weights").append("half");
        QCOMPARE(entriesIn(folder), 0);
    }

    void aFailedCommitLeavesNothing() {
        Scratch folder;
        const fs::path kept = folder.write("taken/file", "kept");
        QVERIFY_THROWS_EXCEPTION(Error, writeFileAtomically(folder / "taken", "new"));
        QCOMPARE(readFile(kept), "kept");
        QCOMPARE(entriesIn(folder), 1);
    }

    void readingKeepsEveryByteUpToTheLimit() {
        Scratch folder;
        const std::string bytes("\r\n\0\xFF", 4);
        const fs::path file = folder.write("名 字", bytes);
        QVERIFY(readFile(file, 4) == bytes);
        QCOMPARE(refusal([&] { readFile(file, 3); }).code, "file_too_large");
        QCOMPARE(readFile(folder.write("empty", "")), "");
    }

    void refusalsGiveTheReason() {
        Scratch folder;
        QCOMPARE(reasonOf(refusal([&] { readFile(folder / "absent"); })), "reason.missing");
        QCOMPARE(reasonOf(refusal([&] { readFile(folder.path()); })), "reason.is_a_folder");
        QCOMPARE(reasonOf(refusal([&] { makeFolder(folder.write("file", "")); })), "reason.not_a_folder");
    }

    void jsonFilesHoldAnObject() {
        Scratch folder;
        QCOMPARE(readJsonFile(folder.write("a.json", "\xEF\xBB\xBF{\"a\": 1}\r\n")).value("a", 0), 1);
        for (const char* text : {"", "[1]", "{\"a\": 1"}) {
            QCOMPARE(refusal([&] { readJsonFile(folder.write("a.json", text)); }).code, "json_damaged");
        }
    }

    void theCacheFollowsXdg() {
        const ScopedVariable home("HOME", "/home/li");
        const ScopedVariable absolute("XDG_CACHE_HOME", "/big");
        QCOMPARE(cacheFolder().string(), "/big/danlu");
        const ScopedVariable empty("XDG_CACHE_HOME", "");
        QCOMPARE(cacheFolder().string(), "/home/li/.cache/danlu");
    }
};

const Suite<FilesTests> kFilesSuite;

}  // namespace danlu::test

#include "files_test.moc"
