#include <QTest>
#include <fstream>

#include "dataset/cache_folders.h"
#include "dataset/file_memo.h"
#include "dataset/media/probe.h"
#include "dataset/quality/quality_flags.h"
#include "helpers/clips.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class DatasetCacheTests : public QObject {
    Q_OBJECT

    /// A file that has only just changed is not remembered.
    static void letFilesSettle(const Scratch& folder) {
        const auto haveSettled = [&] {
            return std::ranges::all_of(fs::directory_iterator(folder.path()), FileMemo::canRemember);
        };
        if (!QTest::qWaitFor(haveSettled, 60'000)) throw std::runtime_error("The files keep changing");
    }

private Q_SLOTS:
    void aFileIsAskedAgainOnlyWhenItHasChanged() {
        Scratch folder;
        const fs::path file = folder.write("a", "one");
        int asked = 0;
        const auto answer = [&]() -> std::string {
            letFilesSettle(folder);
            return FileMemo(folder.path(), "text").recall(file, [&] {
                ++asked;
                return readFile(file);
            });
        };
        QCOMPARE(answer(), "one");
        QCOMPARE(answer(), "one");
        QCOMPARE(asked, 1);

        // In place, at the same size, and with its time put back.
        const fs::file_time_type time = fs::last_write_time(file);
        std::ofstream(file) << "two";
        fs::last_write_time(file, time);
        QCOMPARE(answer(), "two");
        QCOMPARE(asked, 2);

        for (const fs::directory_entry& memo : fs::directory_iterator(memoFolder()))
            std::ofstream(memo.path()) << "[[1,";
        QCOMPARE(answer(), "two");
        QCOMPARE(asked, 3);
    }

    void aRescanOpensOnlyTheClipsThatChanged() {
        clearCache();
        Scratch folder;
        for (const char* name : {"a.mp4", "b.mp4"}) makeNumberedClip(folder / name, 9, 16);
        letFilesSettle(folder);
        QCOMPARE(scanned(folder / "a.mp4").picture.value().frames, 9);

        // A memo that was damaged is not believed.
        const fs::path memo = cachedFiles().at(0);
        writeFileAtomically(memo,
                            QByteArray::fromStdString(readFile(memo)).replace("32,32,9,", "32,32,77,").toStdString());
        QCOMPARE(scanned(folder / "a.mp4").picture.value().frames, 9);

        // A length that only the memo holds shows that the clip was not opened.
        fs::remove(memo);
        FileMemo(folder.path(), "facts-" + probeVersion()).recall(folder / "a.mp4", [] {
            return Json(MediaFacts{32, 32, 77, 1});
        });
        fs::remove(folder / "b.mp4");
        makeNumberedClip(folder / "b.mp4", 5, 16);
        QCOMPARE(scanned(folder / "a.mp4").picture.value().frames, 77);
        folder.write("a.txt", "new");
        QCOMPARE(scanDataset(folder.path()).items.at(0).caption, "new");
        QCOMPARE(scanned(folder / "b.mp4").picture.value().frames, 5);
    }

    void whatTheCheckOfQualityRemembersIsClearedToo() {
        Scratch folder;
        const ScopedVariable cache("XDG_CACHE_HOME", (folder / ".cache").c_str());
        makeNumberedClip(folder / "a.mp4", 9, 16);
        folder.write("a.txt", "a caption");
        letFilesSettle(folder);
        Dataset dataset = scanDataset(folder.path());
        flagQuality(dataset, {});
        QCOMPARE(cachedFiles().size(), 2);
        clearCache();
        QVERIFY(fs::is_empty(memoFolder()));
    }

    void aScanNeedsNoCache() {
        Scratch folder;
        makeNumberedClip(folder / "a.mp4", 9, 16);
        letFilesSettle(folder);
        const ScopedVariable unwritable("XDG_CACHE_HOME", folder.write("file", "").c_str());
        QCOMPARE(scanned(folder / "a.mp4").picture.value().frames, 9);
    }

    void clearingSparesOtherFilesAndWhatIsBeingWritten() {
        Scratch home;
        const ScopedVariable cache("XDG_CACHE_HOME", home.path().c_str());
        QCOMPARE(cacheBytes(), 0);
        home.write("danlu/encoded/media-" + std::string(32, 'a') + ".safetensors", std::string(1000, 'x'));
        home.write("danlu/scans/12345678901234567890-checksums.json", std::string(100, 'x'));
        const fs::path leftByAKill = home.write("danlu/encoded/.1-1.partial", std::string(10, 'x'));
        fs::last_write_time(leftByAKill, fs::last_write_time(leftByAKill) - std::chrono::hours(1));
        std::vector<fs::path> foreign;
        for (const char* name : {"environments/libtorch.so", "encoded/wedding.mp4", "encoded/text-lora.safetensors",
                                 "encoded/film.partial", "scans/1.json"})
            foreign.push_back(home.write(fs::path("danlu") / name, "x"));
        AtomicFile inWork(encodedFolder() / ("text-" + std::string(32, 'b') + ".safetensors"));
        inWork.append("x");
        QCOMPARE(cacheBytes(), 1111);
        clearCache();
        inWork.commit();
        QCOMPARE(cacheBytes(), 1);
        for (const fs::path& file : foreign) QVERIFY2(fs::exists(file), file.c_str());
        makeCacheFolder(encodedFolder());
        QCOMPARE(fs::status(encodedFolder()).permissions(), fs::perms::owner_all);
    }
};

const Suite<DatasetCacheTests> kDatasetCacheSuite;

}  // namespace danlu::test

#include "dataset_cache_test.moc"
