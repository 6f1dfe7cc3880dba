#include "weights/hub/download.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <QTest>
#include <fstream>

#include "hardware/machine.h"
#include "helpers/encoder_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/local_hub.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/hub/hub_cache.h"

namespace danlu::test {

class DownloadTests : public QObject {
    Q_OBJECT

    using Files = std::map<std::string, std::string>;
    using enum LocalHub::Fault;

    struct Home {
        Scratch folder;
        Scratch caches;
        std::array<ScopedVariable, 10> variables{{{"HF_HOME", folder.path().c_str()},
                                                  {"XDG_CACHE_HOME", caches.path().c_str()},
                                                  {"MODELSCOPE_CACHE", std::nullopt},
                                                  {"MODELSCOPE_ENDPOINT", std::nullopt},
                                                  {"HF_HUB_CACHE", std::nullopt},
                                                  {"HUGGINGFACE_HUB_CACHE", std::nullopt},
                                                  {"HF_TOKEN", std::nullopt},
                                                  {"HF_HUB_DOWNLOAD_TIMEOUT", "2"},
                                                  {"MODELSCOPE_API_TOKEN", std::nullopt},
                                                  {"no_proxy", "127.0.0.1"}}};
    };

    static Files oneFile() {
        std::string bytes;
        for (int number = 0; bytes.size() < 40'000; ++number) bytes += std::to_string(number);
        return {{"model.safetensors", bytes.substr(0, 40'000)}};
    }

    static Files filesBelow(const fs::path& folder) {
        Files files;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
            if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = readFile(entry);
        }
        return files;
    }

    static Download from(const LocalHub& server, const std::vector<std::string>& patterns = {}) {
        return {{.endpoint = server.address(), .pause = std::chrono::milliseconds(1)}, {{"owner/model", patterns}}};
    }

    /// The code of its failure, or "done".
    static std::string outcome(const LocalHub& server, const std::vector<std::string>& patterns = {}) {
        try {
            from(server, patterns).run();
        } catch (const Error& error) {
            return error.message().code;
        }
        return "done";
    }

    static Files downloaded() { return filesBelow(findInHubCache("owner/model").at(0)); }

    static std::vector<std::string> rangesAskedOf(LocalHub& server) {
        std::vector<std::string> ranges;
        for (LocalHub::Request& request : server.takeFileRequests()) ranges.push_back(request.headers["range"]);
        return ranges;
    }

private Q_SLOTS:
    static void takesOnlyWhatIsNeededAndThenOpensByName_data() {
        QTest::addColumn<bool>("modelScope");
        QTest::newRow("Hugging Face") << false;
        QTest::newRow("ModelScope") << true;
    }

    static void takesOnlyWhatIsNeededAndThenOpensByName() {
        QFETCH(bool, modelScope);
        const Home home;
        Files needed = filesBelow(goldenFile("wan/model"));
        needed.insert({{"说明 #1.txt", "notes"}, {"empty.txt", ""}});
        Files all = needed;
        for (const char* spare :
             {"vae/diffusion_pytorch_model.bin", "text_encoder/model.fp16.safetensors", "assets/demo.mp4"}) {
            all[spare] = "not needed";
        }
        LocalHub server({.files = all});
        const ScopedVariable endpoint(modelScope ? "MODELSCOPE_DOMAIN" : "HF_ENDPOINT",
                                      (server.address() + "/").c_str());
        const std::vector<std::string> words{"download", "owner/model", "--from",
                                             modelScope ? "modelscope" : "huggingface"};
        const Json report = askCommandLine(words);
        QVERIFY2(!report.contains("error"), report.dump().c_str());
        QCOMPARE(report.at("licence"), modelScope ? "MIT" : "mit");
        QVERIFY(filesBelow(report.at("path")) == needed);
        QVERIFY(report.at("path").get<std::string>().starts_with(
            (home.folder / "hub/models--owner--model/snapshots").string()));
        QCOMPARE(askCommandLine({"inspect", "owner/model"}).at("pipeline"), true);

        server.takeFileRequests();
        QCOMPARE(askCommandLine(words).at("missing_bytes"), 0);
        QVERIFY(server.takeFileRequests().empty());
    }

    static void continuesAfterEachKindOfBreak() {
        const Home home;
        LocalHub server({oneFile(), {DropHalfway, Unavailable, Stall, DropHalfway, IgnoreRange}});
        QCOMPARE(outcome(server), "done");
        QVERIFY(downloaded() == oneFile());
        QCOMPARE(rangesAskedOf(server),
                 (std::vector<std::string>{"", "bytes=20000-", "bytes=20000-", "bytes=20000-", "bytes=30000-"}));
    }

    static void givesUpOnAServerThatStaysDownAndResumesInTheNextRun() {
        const Home home;
        std::deque faults(8, Unavailable);
        faults.push_front(DropHalfway);
        LocalHub server({oneFile(), faults});
        QCOMPARE(outcome(server), "download.failed");
        QVERIFY(findInHubCache("owner/model").empty());
        server.takeFileRequests();
        QCOMPARE(from(server).missingBytes(), 20'000);
        std::vector<std::int64_t> progress;
        from(server).run([&](const Download::Progress& now) { progress.push_back(now.doneBytes); });
        QVERIFY(std::ranges::is_sorted(progress) && progress.front() > 20'000 && progress.back() == 40'000);
        QCOMPARE(rangesAskedOf(server), std::vector<std::string>{"bytes=20000-"});
        QVERIFY(downloaded() == oneFile());
    }

    static void keepsNothingWithAWrongChecksum() {
        for (const Files& files : {oneFile(), Files{{"model.safetensors", "small, so it has Git's checksum"}}}) {
            const Home home;
            const LocalHub server({files, {FlipByte, TooLong, FlipByte}});
            QCOMPARE(outcome(server), "download.checksum");
            QVERIFY(filesBelow(from(server).folder()).empty());
            QCOMPARE(outcome(server), "done");
            QVERIFY(downloaded() == files);
        }
    }

    static void theTokenGoesToTheHubAndNotToItsStorage() {
        Home home;
        LocalHub storage({oneFile()});
        const LocalHub server({.files = oneFile(), .token = "secret", .storage = storage.address()});
        const ScopedVariable endpoint("HF_ENDPOINT", server.address().c_str());
        const auto download = [] { return Download(Hub::huggingFace(), {{"owner/model"}}); };
        QCOMPARE(refusal(download).code, "download.denied");
        home.folder.write("token", "secret\n");
        QCOMPARE(refusal(download).code, "no error");
        home.folder.write("token", "stale");
        const ScopedVariable token("HF_TOKEN", "secret");
        download().run();
        QVERIFY(downloaded() == oneFile());
        QVERIFY(!storage.takeFileRequests().at(0).headers.contains("authorization"));
    }

    static void goesThroughTheProxy() {
        const Home home;
        LocalHub server({oneFile()});
        LocalHub proxy({oneFile()});
        const ScopedVariable exceptions("no_proxy", "none");
        const ScopedVariable variable("http_proxy", proxy.address().c_str());
        QCOMPARE(outcome(server), "done");
        QVERIFY(proxy.takeFileRequests().at(0).target.starts_with(server.address()));
        QVERIFY(server.takeFileRequests().empty());
    }

    static void aFileThatAnotherRepositoryHoldsIsNotFetchedAgain() {
        const Home home;
        LocalHub server({oneFile()});
        QCOMPARE(outcome(server), "done");
        fs::rename(repositoryFolder("owner/model"), repositoryFolder("owner/other"));
        server.takeFileRequests();
        QCOMPARE(outcome(server), "done");
        fs::remove_all(repositoryFolder("owner/other"));
        QVERIFY(server.takeFileRequests().empty() && downloaded() == oneFile());
    }

    static void waitsAsLongAsTheHubAsksOrSaysHowLongThatIs() {
        const Home home;
        const LocalHub server({oneFile(), {OutOfQuota, Busy}});
        QCOMPARE(outcome(server), "download.rate_limited");
        const auto start = std::chrono::steady_clock::now();
        QCOMPARE(outcome(server), "done");
        QVERIFY(std::chrono::steady_clock::now() - start >= std::chrono::seconds(1));
    }

    static void aDamagedFileIsNeverLinkedAndIsFetchedAgainButKept() {
        const Home home;
        const LocalHub server({oneFile()});
        QCOMPARE(outcome(server), "done");
        const fs::path file = from(server).folder() / "model.safetensors";
        std::fstream(file, std::ios::in | std::ios::out) << "XXXX";
        fs::copy(repositoryFolder("owner/model"), repositoryFolder("owner/other"),
                 fs::copy_options::recursive | fs::copy_options::copy_symlinks);
        const std::vector<fs::path> kept = from(server).run();
        QVERIFY(downloaded() == oneFile());
        QCOMPARE(kept.size(), 1U);
        QVERIFY(readFile(kept[0]).starts_with("XXXX"));

        fs::remove(file);
        writeFileAtomically(file, "someone's own");
        QCOMPARE(readFile(from(server).run().at(0)), "someone's own");
        QVERIFY(downloaded() == oneFile() && from(server).run().empty());
    }

    static void weightsThatChangedAfterTheirDownloadAreRefused() {
        const Home home;
        const LocalHub server({filesBelow(goldenFile("text_model"))});
        QCOMPARE(outcome(server), "done");
        const fs::path file = from(server).folder() / "model.safetensors";
        const auto opening = [&] {
            fs::last_write_time(file, fs::last_write_time(file) + std::chrono::seconds(1));
            return refusal([] { return openModel({"owner/model"}); }).code;
        };
        QCOMPARE(opening(), "no error");
        std::fstream(file, std::ios::in | std::ios::out).seekp(-4, std::ios::end) << "XXXX";
        QCOMPARE(opening(), "download.damaged");
        QCOMPARE(outcome(server), "done");
        QCOMPARE(opening(), "no error");
    }

    static void filesOfTheSameBytesAreFetchedOnce() {
        const Home home;
        const Files files{{"a.json", "{}"}, {"b.json", "{}"}, {"c/a.json", "{}"}, {"model.safetensors", "w"}};
        LocalHub server({files});
        QCOMPARE(outcome(server), "done");
        QVERIFY(downloaded() == files);
        QCOMPARE(server.takeFileRequests().size(), 2U);
    }

    static void modelScopesOwnCachesAreFound() {
        Home home;
        const fs::path newer = home.caches.write("modelscope/models/iic--model/snapshots/master/a", "").parent_path();
        const fs::path older = home.caches.write("modelscope/hub/models/iic/model/a", "").parent_path();
        QVERIFY((findInHubCache("owner/model", "iic/model") == std::vector{newer, older}));
        const ScopedVariable endpoint("MODELSCOPE_ENDPOINT", "http://127.0.0.1:1/");
        QCOMPARE(Hub::modelScope().endpoint, "http://127.0.0.1:1");
    }

    static void saysWhatIsWrongBeforeWritingAnything() {
        const Home home;
        QCOMPARE(outcome(LocalHub({.page = "<html>Sign in to the hotel's network</html>"})), "download.bad_answer");
        QCOMPARE(outcome(LocalHub({.files = {{"../../model.safetensors", "x"}}})), "download.bad_answer");
        QCOMPARE(outcome(LocalHub({.files = oneFile(), .isGated = true})), "download.denied");
        QCOMPARE(outcome(LocalHub({.files = {{"README.md", "x"}}})), "download.no_weights");
        const LocalHub collection(
            {.files = {{"a/one.safetensors", "1"}, {"a/two.safetensors", "2"}, {"huge.bin", "3"}}});
        QCOMPARE(outcome(collection), "download.choose");
        QCOMPARE(outcome(collection, {"b/*"}), "download.no_match");
        if (freeDiskBytes(home.folder.path()) < std::int64_t{1} << 42)
            QCOMPARE(outcome(collection, {"huge*"}), "download.no_room");
        const Hub hub{.endpoint = collection.address()};
        QCOMPARE(refusal([&] { return hub.list("owner/absent"); }).code, "download.not_found");
        QCOMPARE(refusal([&] { return hub.list("owner/../x"); }).code, "download.bad_name");
        QVERIFY(fs::is_empty(home.folder.path()));
        QCOMPARE(outcome(collection, {"*two*"}), "done");
        QVERIFY((downloaded() == Files{{"a/two.safetensors", "2"}}));
    }

    static void twoDownloadsDoNotWriteOneFile() {
        Home home;
        const LocalHub server({oneFile()});
        const fs::path lock =
            home.folder.write("hub/.locks/models--owner--model/" + from(server).files()[0].digest + ".lock", "");
        const int descriptor = ::open(lock.c_str(), O_RDONLY | O_CLOEXEC);
        ::flock(descriptor, LOCK_EX);
        QCOMPARE(outcome(server), "download.busy");
        ::close(descriptor);
        QCOMPARE(outcome(server), "done");
    }
};

const Suite<DownloadTests> kDownloadSuite;

}  // namespace danlu::test

#include "download_test.moc"
