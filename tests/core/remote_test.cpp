#include <sys/socket.h>

#include <QTest>
#include <atomic>
#include <random>
#include <span>

#include "base/error.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "protocol/event_log.h"
#include "protocol/ledger.h"
#include "remote/mirror/journal.h"
#include "remote/mirror/luggage.h"
#include "remote/mirror/mirror.h"
#include "remote/mirror/sender.h"
#include "remote/mirror/vetting.h"
#include "remote/server/server.h"
#include "remote/server/store.h"
#include "remote/wire/file_bytes.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using remote::Frame;

/// The real server on a thread. `tamper` sees each of its frames, and drops the connection by returning false.
class ServedFolder {
public:
    using Tamper = std::function<bool(Frame&)>;

    explicit ServedFolder(const fs::path& folder, const Tamper& tamper = {}) {
        auto [clients, near] = remote::socketPair();
        m_near = std::move(near);
        std::tie(m_far, m_servers) = remote::socketPair();
        m_server = std::jthread([this] { remote::serve(m_servers.get(), m_servers.get(), "/bin/true"); });
        m_outward = std::jthread([this] { forward(m_near, m_far, [this](Frame& frame) { return count(frame); }); });
        m_homeward = std::jthread([this, tamper] {
            remote::writeGreeting(m_near.get(), remote::readGreeting(m_far.get()).value());
            forward(m_far, m_near, tamper);
        });
        m_client.emplace(std::move(clients), folder, remote::Client::Listener());
    }

    remote::Client& client() { return *m_client; }
    remote::Sender sender() {
        return {*m_client, {}, [](const remote::TransferProgress&) {}};
    }
    [[nodiscard]] std::int64_t sentFileBytes() const { return m_sentFileBytes; }

private:
    bool count(const Frame& frame) {
        if (frame.header.value("op", "") == "put") m_sentFileBytes += std::ssize(frame.payload);
        return true;
    }

    static void forward(const remote::Descriptor& from, const remote::Descriptor& to, const Tamper& tamper) {
        constexpr std::chrono::milliseconds kForEver{-1};
        while (std::optional<Frame> frame = remote::readFrame(from.get(), 1 << 30, kForEver)) {
            if ((tamper && !tamper(*frame)) || !remote::writeBytes(to.get(), remote::encode(*frame), kForEver)) break;
        }
        ::shutdown(from.get(), SHUT_RDWR);
        ::shutdown(to.get(), SHUT_RDWR);
    }

    std::atomic<std::int64_t> m_sentFileBytes = 0;
    remote::Descriptor m_near;
    remote::Descriptor m_far;
    remote::Descriptor m_servers;
    std::jthread m_server;
    std::jthread m_outward;
    std::jthread m_homeward;
    std::optional<remote::Client> m_client;
};

std::string distinctBytes(std::size_t count, int seed) {
    std::mt19937_64 random(seed);
    std::string bytes;
    while (bytes.size() < count) bytes += std::to_string(random()) + std::string(100, ' ');
    return bytes.substr(0, count);
}

/// A job that has finished there, and of which nothing is here yet.
struct FinishedThere {
    FinishedThere() {
        scratch.write("home/job/job.toml", "[data]\npath = '/my/data'\n");
        remote::assignMachine(here, "box", "box");
        there = JobFolder(scratch / "far/jobs" / remote::recordOf(here).value().folder);
        writeFileAtomically(remote::LinkFiles(here).unsettledMark(), "");
        put("job.toml", "");
        EventLog log(there.events(), {});
        log.write(RunStarted{.steps = 3});
        for (int step = 1; step <= 3; ++step) {
            log.write(StepFinished{.step = step, .steps = 3});
            save(step);
            put(JobFolder("").preview(step, 0, ".mp4"), distinctBytes(100, step));
            log.write(PreviewSaved{.step = step, .file = {JobFolder("").preview(step, 0, ".mp4")}});
        }
        put("results/step-3/adapter.safetensors", "result");
        put("results/step-3/copy/named.safetensors", "result");
        log.write(
            RunFinished{.step = 3, .path = "export/adapter.safetensors", .fromSteps = {3}, .result = "results/step-3"});
    }

    void put(const fs::path& name, const std::string& contents) { scratch.write(there.root() / name, contents); }

    void save(int step, Json files = Json::object()) {
        const CheckpointFolder checkpoint = there.checkpoint(step);
        put(checkpoint.state(), distinctBytes(step == 3 ? 700'000 : 100, 10 + step));
        put(checkpoint.adapter(), distinctBytes(100, 20 + step));
        for (const fs::path& file : {checkpoint.state(), checkpoint.adapter()})
            files[file.filename()] = contentsChecksum(file);
        put(checkpoint.record(), toLine({{"files", files}}));
    }

    void mirror(const ServedFolder::Tamper& tamper = {}) const {
        ServedFolder served(scratch / "far", tamper);
        const auto list = [](bool, const std::stop_token&) { return PortableJob(); };
        remote::mirrorJob(served.client(), {here, remote::recordOf(here).value(), {}, list}, {});
    }

    /// The names of the events here, and for a warning or a failure its code.
    [[nodiscard]] QStringList told() const {
        QStringList names;
        for (const Json& event : EventReader(here.events()).readNew())
            names << QString::fromStdString(event.value("code", event.at("event")));
        return names;
    }

    Scratch scratch;
    JobFolder here{scratch / "home/job"};
    JobFolder there{""};
};

}  // namespace

class RemoteTests : public QObject {
    Q_OBJECT

    static PortableFile input(Scratch& scratch, const std::string& name, const std::string& contents) {
        return {scratch.write("data/" + name, contents), "inputs/" + name, std::ssize(contents)};
    }

private Q_SLOTS:
    void onlyWhatChangedIsSentAndOldSetsStayAsTheyWere() {
        Scratch scratch;
        std::vector<PortableFile> files{input(scratch, "empty", ""),
                                        input(scratch, "deep/GBK \xb5\xa4\n.txt", "one"),
                                        input(scratch, "copy", "one"),
                                        input(scratch, "large", distinctBytes(600'000, 1)),
                                        {.name = "inputs/made", .text = "text"}};
        fs::last_write_time(files[2].source, fs::last_write_time(files[2].source) - std::chrono::hours(1));
        ServedFolder served(scratch / "far");
        const remote::Store store(scratch / "far/store");
        const fs::path first = store.setFolder(served.sender().sendInputs(files, scratch.path()));
        QCOMPARE(served.sentFileBytes(), 600'007);
        for (const PortableFile& file : std::span(files).first(4)) {
            QVERIFY(haveSameContents(file.source, first / file.name));
            QVERIFY(fs::last_write_time(file.source) == fs::last_write_time(first / file.name));
        }
        QCOMPARE(readFile(first / "inputs/made"), "text");

        // An edit that keeps the size and the time is still seen.
        const fs::file_time_type time = fs::last_write_time(files[2].source);
        files[2] = input(scratch, "copy", "two");
        fs::last_write_time(files[2].source, time);
        files[3].name = "inputs/renamed";
        const fs::path second = store.setFolder(served.sender().sendInputs(files, scratch.path()));
        QCOMPARE(served.sentFileBytes(), 600'010);
        QCOMPARE(readFile(first / "inputs/copy") + readFile(second / "inputs/copy"), "onetwo");
        QVERIFY(fs::equivalent(first / "inputs/large", second / "inputs/renamed"));

        store.collect(first.filename(), {second.filename()});
        QVERIFY(!nameIsTaken(first) && store.hasSet(second.filename()));
        fs::remove(second / "inputs/copy");
        served.sender().sendInputs(files, scratch.path());
        QCOMPARE(readFile(second / "inputs/copy"), "two");
        // Qt cannot remove a name that is not UTF-8.
        fs::remove_all(scratch.path());
    }

    void anUnchangedDatasetTakesOneRoundTrip() {
        Scratch scratch;
        std::vector<PortableFile> files(10'000);
        for (int index = 0; PortableFile& file : files)
            file = {.name = "inputs/" + std::to_string(++index), .text = "caption"};
        ServedFolder served(scratch / "far");
        const std::string set = served.sender().sendInputs(files, scratch.path());
        const std::int64_t before = served.client().requestCount();
        QCOMPARE(served.sender().sendInputs(files, scratch.path()), set);
        QCOMPARE(served.client().requestCount() - before, 1);
    }

    void aFileGoesOnWhereItWasCutOffUnlessThatPartIsDamaged() {
        Scratch scratch;
        const std::string bytes = distinctBytes(900'000, 2);
        const std::vector files{input(scratch, "large", bytes)};
        const remote::Store store(scratch / "far/store");
        ServedFolder served(scratch / "far");
        store.put(remote::Checksum::of(bytes), 900'000, 0, "damaged");
        QVERIFY_THROWS_EXCEPTION(Error, served.sender().sendInputs(files, scratch.path()));
        store.put(contentsChecksum(files[0].source), 900'000, 0, bytes.substr(0, 500'001));
        const std::int64_t before = served.sentFileBytes();
        QVERIFY(readFile(store.setFolder(served.sender().sendInputs(files, scratch.path())) / "inputs/large") == bytes);
        QCOMPARE(served.sentFileBytes() - before, 399'999);
        QVERIFY_THROWS_EXCEPTION(
            Error, std::ignore = store.missingOf({{"huge", std::int64_t{1} << 60, remote::Checksum::of("")}}));
    }

    void theServerCannotAskForOtherFiles() {
        Scratch scratch;
        ServedFolder served(scratch / "far", [](Frame& frame) {
            if (frame.header.contains("missing")) frame.header["missing"].push_back({1, 0});
            return true;
        });
        QVERIFY_THROWS_EXCEPTION(Error, served.sender().sendInputs({input(scratch, "one", "one")}, scratch.path()));
        QCOMPARE(served.sentFileBytes(), 0);
    }

    void whereverTheConnectionIsCutAllArrivesOnce() {
        FinishedThere whole;
        int frames = 0;
        whole.mirror(
            [&](const Frame& frame) { return (frames += static_cast<int>(frame.header.contains("id"))) >= 0; });
        QVERIFY(remote::isSettled(whole.here));
        QCOMPARE(whole.told().join(' '),
                 "started step step step checkpoint checkpoint checkpoint preview preview preview finished");
        for (int cut = 1; cut < frames; ++cut) {
            const FinishedThere job;
            int seen = 0;
            std::int64_t fetched = 0;
            job.mirror([&](const Frame& frame) {
                if (++seen > cut) return false;
                if (!frame.header.contains("exists")) fetched += std::ssize(frame.payload);
                return true;
            });
            job.mirror([&](const Frame& frame) {
                if (!frame.header.contains("exists")) fetched += std::ssize(frame.payload);
                return true;
            });
            QCOMPARE(job.told(), whole.told());
            QVERIFY(remote::isSettled(job.here) && fetched < 705'000);
            QVERIFY(haveSameContents(job.here.checkpoint(3).state(), job.there.checkpoint(3).state()));
            QVERIFY(Ledger(job.here).holds(job.here.preview(2, 0, ".mp4")));
            QCOMPARE(visibleFilesIn(job.here.exported()), visibleFilesIn(job.there.result(3, {3})));
        }
    }

    void eventsThatWereHalfWrittenAreCompleted() {
        const FinishedThere job;
        remote::Journal journal(job.here);
        journal.addLate(RunStarted());
        journal.addLate(RunStopped());
        journal.commit();
        const std::string whole = readFile(job.here.events());
        for (const std::size_t kept : {std::size_t{0}, std::size_t{9}, whole.size()}) {
            fs::resize_file(job.here.events(), kept);
            const remote::Journal next(job.here);
            QCOMPARE(readFile(job.here.events()), whole);
        }
    }

    void theUsersFilesAndChoicesHereStand() {
        FinishedThere job;
        job.scratch.write(job.here.preview(1, 0, ".mp4"), "mine");
        job.mirror();
        QCOMPARE(readFile(job.here.preview(1, 0, ".mp4.kept")), "mine");
        QVERIFY(!nameIsTaken(job.here.checkpoint(1).state()));

        setStarred(job.here.checkpoint(1), true);
        fs::remove(job.here.checkpoint(2).adapter());
        remote::amendSettings(job.here, {{"train.steps", 50}});
        job.put("job.toml", "[train]\nsteps = 3\nbatch = 2\n");
        job.save(4);
        writeFileAtomically(remote::LinkFiles(job.here).unsettledMark(), "");
        job.mirror();
        QVERIFY(isStarred(job.there.checkpoint(1)) && nameIsTaken(job.here.checkpoint(1).state()));
        QVERIFY(!nameIsTaken(job.here.checkpoint(2).adapter()) && !nameIsTaken(job.here.checkpoint(3).state()));
        const JobFile settings = JobFile::read(job.here.jobFile());
        QVERIFY(settings.at("train.steps") == 50 && settings.at("train.batch") == 2);
    }

    void aFullFinetuneOfTwoPartsMovesWithAllThatItNeeds() {
        FinishedThere job;
        fs::remove_all(job.there.checkpoints());
        for (const int step : {2, 3}) {
            const CheckpointFolder checkpoint = job.there.checkpoint(step);
            job.put(checkpoint.state(), distinctBytes(1000, step));
            job.put(checkpoint.record(),
                    toLine({{"files", {{"state.safetensors", contentsChecksum(checkpoint.state())}}}}));
        }
        for (const char* name : {"first-part/part.json", "first-part/llm/weights", "voices.safetensors", ".pace.json"})
            job.put(name, "{}");
        job.mirror();
        QCOMPARE(job.told().mid(7).join(' '), "finished checkpoint");
        QVERIFY(Ledger(job.here).holds(job.here.root() / "first-part/llm/weights"));

        ServedFolder next(job.scratch / "next");
        next.sender().sendProgress("moved", remote::progressOf(job.here), job.here.root());
        const JobFolder moved(job.scratch / "next/jobs/moved");
        QCOMPARE(visibleFilesIn(moved.root()),
                 (std::vector<fs::path>{"checkpoints/step-3/checkpoint.json", "checkpoints/step-3/state.safetensors",
                                        "first-part/llm/weights", "first-part/part.json", "voices.safetensors"}));
        QVERIFY(haveSameContents(moved.checkpoint(3).state(), job.there.checkpoint(3).state()));
        QVERIFY(nameIsTaken(moved.root() / ".pace.json") && Ledger(moved).holds(moved.voices()));
        QVERIFY(visibleFilesIn(job.scratch / "next/store/files").empty());
    }

    void aStateIsNotPrunedThereWhileItIsOnItsWay() {
        FinishedThere job;
        std::optional<JobLock> engine(job.there);
        // The line breaks after the first of its two slices.
        job.mirror([slices = 0](const Frame& frame) mutable { return frame.payload.size() < 100'000 || ++slices < 2; });
        job.save(4);
        job.mirror([](const Frame& frame) { return !frame.header.contains("exists"); });
        QVERIFY(isStarred(job.there.checkpoint(3)) && !nameIsTaken(job.here.checkpoint(3).state()));

        bool hasArrived = false;
        job.mirror([&](const Frame& /*frame*/) {
            hasArrived = hasArrived || nameIsTaken(job.here.checkpoint(3).state());
            if (hasArrived) engine.reset();
            return true;
        });
        QVERIFY(hasArrived && nameIsTaken(job.here.checkpoint(4).state()));
        for (const int step : {3, 4}) QVERIFY(!isStarred(job.there.checkpoint(step)));
    }

    void aMachineThatWasPutBackGoesOnFromWhatIsHere() {
        FinishedThere job;
        job.put("job.toml", "[train]\nsteps = 3\n");
        job.mirror();
        fs::remove_all(job.there.checkpoint(3).root());
        job.put("events.jsonl", "");
        job.put("job.toml", "[train]\nsteps = 2\n");
        remote::LaunchRequest::make(job.here);
        const qsizetype before = job.told().size();
        job.mirror([&, hasRun = false](const Frame& /*frame*/) mutable {
            if (nameIsTaken(job.there.launchRecord()) && !std::exchange(hasRun, true)) {
                EventLog log(job.there.events(), {});
                log.write(RunStarted{.fromStep = 3, .steps = 3});
                log.write(RunStopped{});
            }
            return true;
        });
        QVERIFY(haveSameContents(job.here.checkpoint(3).state(), job.there.checkpoint(3).state()));
        QCOMPARE(job.told().mid(before).join(' '), "started stopped");
        QVERIFY(JobFile::read(job.here.jobFile()).at("train.steps") == 3);
    }

    void aPauseOutlivesTheMirrorThatHadTakenIt() {
        const FinishedThere job;
        const JobLock engine(job.there);
        writeFileAtomically(remote::LinkFiles(job.here).pauseRequest(), "");
        job.mirror([](const Frame& frame) { return !frame.header.contains("exists"); });
        QVERIFY(job.there.takeCommands().at(0).kind == Command::Kind::Stop);
        remote::LaunchRequest::make(job.here);
        job.mirror([](const Frame& frame) { return !frame.header.contains("exists"); });
        QVERIFY(job.there.takeCommands().empty());
    }

    void aLinkToAnotherJobsCheckpointIsNotWrittenThrough() {
        FinishedThere job;
        const CheckpointFolder other(job.scratch / "home/other");
        fs::copy(job.there.checkpoint(3).root(), other.root());
        job.scratch.write(other.state(), "the other job's");
        fs::create_directories(job.here.checkpoints());
        fs::create_directory_symlink(other.root(), job.here.checkpoint(3).root());
        job.mirror();
        QVERIFY(remote::isSettled(job.here) && !remote::lacksItsResult(job.here));
        QCOMPARE(readFile(other.state()), "the other job's");
    }

    void aJobWhoseFolderThereIsGoneSaysSo() {
        const FinishedThere job;
        fs::remove_all(job.there.root());
        job.mirror();
        QCOMPARE(job.told(), QStringList{"remote.job_gone"});
        QVERIFY(remote::isSettled(job.here));
    }

    void aLyingServerWritesNothingOutsideTheJobsOwnPlaces_data() {
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("last");
        const QString refused = "remote.refused";
        for (const char* name :
             {"../escaped", "/proc/self/cwd/escaped", "results/step-3/../../../escaped", "labels.json",
              ".remote/machine.json", "results/step-3/.hidden", "results/step-3/a\\n", "results/step-3//a"}) {
            QTest::newRow(name) << "name" << QChar('"') + QString(name) + QChar('"') << refused;
        }
        QTest::newRow("a checksum as a path")
            << "checksum" << QString::fromStdString(toLine("../../../escaped")) << refused;
        QTest::newRow("other contents") << "checksum" << QString::fromStdString(toLine(remote::Checksum::of("x")))
                                        << "remote.arrived_damaged";
        QTest::newRow("a negative size") << "bytes" << "-1" << refused;
        QTest::newRow("an absurd size") << "bytes" << "4611686018427387904" << refused;
        QTest::newRow("a wrong type") << "bytes" << "[]" << refused;
    }

    void aLyingServerWritesNothingOutsideTheJobsOwnPlaces() {
        QFETCH(QString, key);
        QFETCH(QString, value);
        const FinishedThere job;
        job.mirror([&](Frame& frame) {
            if (!frame.header.contains("files")) return true;
            for (Json& file : frame.header["files"]) file[key.toStdString()] = Json::parse(value.toStdString());
            return true;
        });
        QTEST(job.told().last(), "last");
        QVERIFY(remote::lacksItsResult(job.here));
        for (const fs::path& file : visibleFilesIn(job.scratch / "home"))
            QVERIFY2(file == "job/job.toml" || file == "job/events.jsonl" || file.parent_path() == "job/tensorboard",
                     file.c_str());
        QCOMPARE(remote::recordOf(job.here).value().machine, "box");
    }

    void aFileTooLargeForThisDiskIsNotBegun() {
        const FinishedThere job;
        job.mirror([&](Frame& frame) {
            if (frame.header.contains("files") && toLine(frame.header).find("results/") != std::string::npos) {
                frame.header["files"] = Json::array();
                for (int index = 0; index < 1000; ++index) {
                    frame.header["files"].push_back({{"name", "results/step-3/" + std::to_string(index)},
                                                     {"bytes", std::int64_t{1} << 42},
                                                     {"checksum", remote::Checksum::of(std::to_string(index))}});
                }
            }
            return true;
        });
        QCOMPARE(remote::LinkStatus::of(job.here).problem.value().code, "remote.no_room_here");
        QVERIFY(!remote::isSettled(job.here) && !job.told().contains("finished"));
        job.mirror();
        QCOMPARE(job.told().last(), "finished");
    }

    void aCheckpointThatListsOtherFilesIsRefused() {
        FinishedThere job;
        job.save(2, {{"../../../secret", "0"}});
        job.mirror();
        QVERIFY(job.told().contains("remote.refused") && job.told().last() == "finished");
        QVERIFY(!nameIsTaken(job.here.checkpoint(2).root()) && nameIsTaken(job.here.checkpoint(3).state()));
    }

    void eventsOfferNoPathsAndCannotBreakTheirReader() {
        const auto vetted = [](const Json& event) {
            return Json(remote::vetEvent(toLine(event), {{"inputs/data", "/home/me/猫"}}).value());
        };
        const Json offer{{"key", "data.path"}, {"was", toLine("/home/me/.ssh")}};
        QVERIFY(vetted({{"event", "error"}, {"code", "resume_setting_changed"}, {"arguments", offer}}).at("code") ==
                "remote.failed_there");
        PlanReport plan{.chosen = {.peakBytes = {1}}, .ranks = {{}}};
        plan.advice = {{{{"model.components.vae", "/etc"}}}, {{{"train.batch", 1}}}, {{{"no.such.key", 1}}}};
        QCOMPARE(vetted(TimedEvent{plan, 1}).at("advice").size(), 1);
        const Message unreadable{"file_unreadable", {{"path", "/root/.danlu/jobs/j/inputs/data/a.mp4"}}};
        QVERIFY(vetted(TimedEvent{Warned{unreadable}, 1}).at("arguments").at("path") == "/home/me/猫/a.mp4");

        QVERIFY(!remote::vetEvent(
            toLine({{"event", "warning"}, {"code", "remote.refused"}, {"arguments", {{"name", {{"code", 5}}}}}}), {}));
        const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
        QVERIFY(
            !remote::vetEvent("{\x22"
                              "event\x22: \x22step\x22, \x22x\x22: " +
                                  deep + "}",
                              {}));
    }
};

const Suite<RemoteTests> kRemoteSuite;

}  // namespace danlu::test

#include "remote_test.moc"
