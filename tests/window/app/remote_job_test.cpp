#include <QTest>

#include "app/format.h"
#include "app/host/engine_query.h"
#include "app/jobs/job_progress.h"
#include "app/remote/remote_host.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "helpers/ssh_server.h"
#include "job/safekeeping.h"
#include "support/local_hub.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

/// What a window knows of a job.
struct FollowedJob {
    FollowedJob(EngineHost& host, const fs::path& folder)
        : progress{.root = folder},
          link(host.follow(JobFolder(folder), [this](const JobNews& heard) { take(heard); })) {
        link->refresh();
    }

    void take(const JobNews& heard) {
        news = heard;
        for (const TimedEvent& timed : heard.events) {
            progress.apply(timed);
            if (const auto* step = std::get_if<StepFinished>(&timed.event)) losses.emplace_back(step->step, step->loss);
            if (const auto* preview = std::get_if<PreviewSaved>(&timed.event)) require(preview->file.path);
            if (const auto* saved = std::get_if<CheckpointSaved>(&timed.event))
                require(CheckpointFolder(saved->path).adapter());
            if (const auto* finished = std::get_if<RunFinished>(&timed.event)) require(finished->path);
        }
        if (heard.engine == JobNews::Engine::Starting) progress.beginRun();
        if (heard.launchFailure) progress.error = heard.launchFailure;
    }

    void require(const fs::path& name) {
        if (!nameIsTaken(progress.root / name)) toldTooEarly << toQString(name);
    }

    [[nodiscard]] bool isAtRest() const {
        return news.engine == JobNews::Engine::Absent && !news.isBehind && news.remote.value_or(RemoteNews()).isSettled;
    }

    /// These give the job's failure, or else nothing.
    QString until(const std::function<bool()>& reached) const {
        const auto isOver = [&] { return reached() || (isAtRest() && progress.error); };
        if (!QTest::qWaitFor(isOver, kPatience)) return "It was never reached";
        return progress.error ? QString::fromStdString(progress.error->text(Language::English)) : QString();
    }
    [[nodiscard]] QString toRest() const {
        return until([this] { return isAtRest(); });
    }
    [[nodiscard]] QString run() const {
        link->launch();
        return toRest();
    }
    /// Lets it take a few more steps.
    [[nodiscard]] QString resumeAndPause() const {
        const int before = progress.step;
        link->launch();
        if (QString failure = until([&] { return progress.step > before; }); !failure.isEmpty()) return failure;
        link->send({Command::Kind::Stop});
        return toRest();
    }

    JobNews news;
    JobProgress progress;
    std::vector<std::pair<int, double>> losses;
    QStringList toldTooEarly;
    std::unique_ptr<JobLink> link;
};

/// A dataset and a model that only this computer has, under names that a shell would trip over.
class JobsHere {
public:
    JobsHere() {
        fs::copy(starterModelFolder(), model(), fs::copy_options::recursive);
        makeFolder(dataset());
        for (const auto& [from, to] : std::map<std::string, std::string>{{"blue_circle_down", "蓝色 圆形"},
                                                                         {"blue_square_up", "it's \"up\""},
                                                                         {"blue_square_left", "-rf $(touch x)"}}) {
            fs::copy(starterDatasetFolder() / (from + ".mp4"), dataset() / (to + ".mp4"));
            writeFileAtomically(dataset() / (to + ".txt"), from + " `id`; 白色");
        }
    }

    [[nodiscard]] fs::path dataset() const { return m_scratch / "数据 'set'"; }
    [[nodiscard]] fs::path model() const { return m_scratch / "my 模型"; }
    [[nodiscard]] fs::path place(const char* name) const { return m_scratch / name; }

    fs::path write(const std::string& name, const Json& settings, const char* machine = nullptr) const {
        const JobFolder folder(m_scratch / name);
        JobFile job;
        job.fill(settings);
        job.fill({{"output", folder.root()},
                  {"model.path", model()},
                  {"data.path", dataset()},
                  {"data.width", 32},
                  {"data.height", 32},
                  {"data.frames", 5},
                  {"train.batch", 1},
                  {"train.schedule", "constant"},
                  {"train.warmup_steps", 0},
                  {"train.learning_rate", 0.001},
                  {"train.save_every", 0},
                  {"parallel.devices", "cpu:1"},
                  {"preview.prompts", Json::array()},
                  {"preview.steps", 1},
                  {"preview.frames", 5}});
        makeFolder(folder.root());
        writeFileAtomically(folder.jobFile(), job.toToml());
        if (machine != nullptr) remote::assignMachine(folder, machine, machine);
        return folder.root();
    }

private:
    Scratch m_scratch;
    /// So that no test asks the desktop's systemd for a scope.
    ScopedVariable m_runtime{"XDG_RUNTIME_DIR", m_scratch.path().c_str()};
};

}  // namespace

class RemoteJobTests : public QObject {
    Q_OBJECT

    static EngineAnswer<Json> answerTo(EngineHost& host, const EngineCall& call) {
        std::optional<EngineAnswer<Json>> answer;
        const auto process = host.start(call, {.ended = [&](const EngineAnswer<Json>& given) { answer = given; }});
        if (!QTest::qWaitFor([&] { return answer.has_value(); }, kPatience)) throw std::runtime_error("No answer");
        return *answer;
    }

    static QString codeOf(const std::optional<Message>& message) {
        return QString::fromStdString(message.value_or(Message()).code);
    }

    static QString failureOf(const std::function<void(const RemoteHost::Done&)>& ask) {
        std::optional<QString> code;
        ask([&](const std::optional<Message>& failure) { code = codeOf(failure); });
        return QTest::qWaitFor([&] { return code.has_value(); }, kPatience) ? *code : "No answer";
    }

private Q_SLOTS:
    void aWholeJobEqualsTheOneAtHome() {
        const JobsHere jobs;
        const Json settings{
            {"train.steps", 4}, {"train.save_every", 2}, {"preview.every", 2}, {"preview.prompts", "a 'red' 方块"}};
        LocalHost home;
        const FollowedJob local(home, jobs.write("here", settings));
        QCOMPARE(local.run(), "");

        SshServer server;
        RemoteHost host(server.machine());
        const JobFolder folder(jobs.write("任务 \"there\"", settings, "box"));
        const FollowedJob job(host, folder.root());
        QCOMPARE(host.state(), RemoteHost::State::Idle);
        QCOMPARE(job.run(), "");
        QCOMPARE(job.progress.outcome, JobProgress::Outcome::Finished);
        QVERIFY(job.progress.warnings == local.progress.warnings);
        QCOMPARE(job.toldTooEarly, QStringList());
        QVERIFY(job.losses.size() == 4 && job.losses == local.losses);
        const JobFolder twin(local.progress.root);
        QVERIFY(haveSameContents(folder.checkpoint(4).state(), twin.checkpoint(4).state()));
        QVERIFY(!folder.checkpoint(2).adapters().empty());
        QCOMPARE(visibleFilesIn(folder.previews()), visibleFilesIn(twin.previews()));
        QVERIFY(haveSameContents(folder.preview(4, 0, ".mp4"), twin.preview(4, 0, ".mp4")));
        const JobFolder there = server.folderThere(folder.root());
        QVERIFY(haveSameContents(folder.root() / job.progress.exported, there.root() / job.progress.exported));
        QVERIFY(nameIsTaken(resultAt(folder, 4, {})) && !visibleFilesIn(folder.tensorBoard()).empty());
        QCOMPARE(readFile(folder.engineLog()), readFile(there.engineLog()));
        Json resolved = JobFile::read(twin.jobFile()).values();
        resolved["output"] = folder.root();
        QCOMPARE(toLine(JobFile::read(folder.jobFile()).values()), toLine(resolved));
        QCOMPARE(readFile(folder.root() / ".automatic.json"), readFile(there.root() / ".automatic.json"));

        // A trial runs there, on that machine's copy of the model.
        fs::rename(jobs.model(), jobs.place("hidden"));
        const fs::path clip = folder.trials() / "one.mp4";
        const EngineCall trial{
            .command = "sample",
            .arguments = {toQString(jobs.model()), "--job", toQString(folder.jobFile()), "--prompt=a 'red' 方块",
                          "--lora", toQString(folder.checkpoint(4).adapter()), "--output", toQString(clip)},
            .jobFolder = folder.root(),
            .fetched = clip};
        const EngineAnswer<Json> sampled = answerTo(host, trial);
        QCOMPARE(codeOf(sampled.error), "");
        QVERIFY(sampled.report.value().at("path") == clip.string() && sizeOfFile(clip) > 0);
        const EngineCall exporting{
            .command = "export",
            .arguments = {toQString(folder.root()), "--step", "2", "--output", toQString(jobs.place("out"))},
            .jobFolder = folder.root(),
            .fetched = jobs.place("out")};
        QCOMPARE(codeOf(answerTo(host, exporting).error), "");
        QVERIFY(!CheckpointFolder(jobs.place("out")).adapters().empty());

        // A job that is all here needs no machine, and its commands then run at home.
        fs::rename(jobs.place("hidden"), jobs.model());
        fs::remove_all(jobs.place("out"));
        server.network().cut();
        RemoteHost reopened(server.machine());
        QCOMPARE(FollowedJob(reopened, folder.root()).progress.outcome, JobProgress::Outcome::Finished);
        QCOMPARE(reopened.state(), RemoteHost::State::Idle);
        QCOMPARE(codeOf(answerTo(reopened, exporting).error), "");
        QVERIFY(!CheckpointFolder(jobs.place("out")).adapters().empty());

        server.network().restore();
        QCOMPARE(failureOf([&](const auto& done) { reopened.removeJob(remote::recordOf(folder).value(), this, done); }),
                 "");
        QCOMPARE(visibleFilesIn(server.home() / ".danlu/jobs"), std::vector<fs::path>());
        QCOMPARE(visibleFilesIn(server.home() / ".danlu/store"), std::vector<fs::path>{"lock"});
        QCOMPARE(failureOf([&](const auto& done) { reopened.shutDown(this, done); }), "");
        QVERIFY(server.wasShutDown());
    }

    void cutsAndMovesChangeNothing() {
        const JobsHere jobs;
        SshServer server;
        Relay& network = server.network();
        const JobFolder folder(jobs.write("job", {{"train.steps", 1'000'000}}, "box"));
        const JobFolder there = server.folderThere(folder.root());
        auto host = std::make_unique<RemoteHost>(server.machine());
        auto job = std::make_unique<FollowedJob>(*host, folder.root());
        const auto isSilent = [&] { return network.isCut() && job->news.remote->silentSince.has_value(); };

        const std::int64_t bytes = bytesIn(jobs.model());
        network.cutAfterSending(bytes * 6 / 10);
        job->link->launch();
        QCOMPARE(job->until(isSilent), "");
        QCOMPARE(job->news.engine, JobNews::Engine::Starting);
        network.restore();
        QCOMPARE(job->until([&] { return job->progress.step > 0; }), "");
        QVERIFY2(network.sentBytes() < bytes * 14 / 10, "The sending began again");
        QCOMPARE(failureOf([&](const auto& done) { host->shutDown(this, done); }), "remote.still_busy");
        QCOMPARE(failureOf([&](const auto& done) { host->removeJob(remote::recordOf(folder).value(), this, done); }),
                 "job_running");

        // Training goes on unheard, and a command waits for the connection.
        network.cut();
        QCOMPARE(job->until(isSilent), "");
        QCOMPARE(job->news.engine, JobNews::Engine::Running);
        QVERIFY(job->news.remote->problem);
        job->link->send({Command::Kind::Save});
        const std::int64_t written = sizeOfFile(there.events());
        QTRY_VERIFY_WITH_TIMEOUT(sizeOfFile(there.events()) > written, kPatience);
        job.reset();
        host.reset();

        // Two windows open.
        network.restore();
        host = std::make_unique<RemoteHost>(server.machine());
        job = std::make_unique<FollowedJob>(*host, folder.root());
        QCOMPARE(job->news.engine, JobNews::Engine::Running);
        RemoteHost secondHost(server.machine());
        const FollowedJob second(secondHost, folder.root());
        QCOMPARE(job->until([&] { return job->progress.savedStep > 0 && hasCheckpoint(folder); }), "");
        const int saved = job->progress.savedStep;
        QCOMPARE(job->until([&] { return job->progress.step > saved; }), "");
        network.cutAfterFetching(sizeOfFile(folder.checkpoint(saved).state()) * 3 / 4);
        second.link->send({Command::Kind::Stop});
        QCOMPARE(job->until(isSilent), "");
        QVERIFY(!remote::isSettled(folder));
        network.restore();
        QCOMPARE(job->toRest(), "");
        QCOMPARE(second.toRest(), "");
        QCOMPARE(job->progress.outcome, JobProgress::Outcome::Stopped);
        QVERIFY(job->losses == second.losses);
        const int paused = job->progress.step;
        QVERIFY(haveSameContents(folder.checkpoint(paused).state(), there.checkpoint(paused).state()));
        QVERIFY(!nameIsTaken(folder.checkpoint(saved).state()) && nameIsTaken(folder.checkpoint(saved).adapter()));

        // It goes on there though no state is here, and nothing is sent twice.
        fs::remove(folder.checkpoint(paused).state());
        const std::int64_t sent = network.sentBytes();
        QCOMPARE(job->resumeAndPause(), "");
        QCOMPARE(job->progress.resumedAt, paused);
        QVERIFY(network.sentBytes() - sent < bytes / 4);

        const SshServer otherServer;
        RemoteHost otherHost(otherServer.machine("other"));
        remote::assignMachine(folder, "other", "other");
        const FollowedJob moved(otherHost, folder.root());
        QCOMPARE(moved.toRest(), "");
        QCOMPARE(moved.resumeAndPause(), "");

        remote::bringHome(folder);
        LocalHost home;
        const FollowedJob back(home, folder.root());
        const int steps = moved.progress.step + 1;
        back.link->amend({{"train.steps", steps}});
        QCOMPARE(back.run(), "");
        const FollowedJob straight(home, jobs.write("straight", {{"train.steps", steps}}));
        QCOMPARE(straight.run(), "");
        QVERIFY(std::ssize(back.losses) == steps && back.losses == straight.losses);
        QVERIFY(haveSameContents(folder.checkpoint(steps).state(),
                                 JobFolder(straight.progress.root).checkpoint(steps).state()));
        QCOMPARE(job->toldTooEarly + moved.toldTooEarly, QStringList());
    }

    void aFullDiskThereLosesNothing() {
        const JobsHere jobs;
        SshServer server;
        RemoteHost host(server.machine());
        const JobFolder folder(jobs.write("job", {{"train.steps", 1'000'000}}, "box"));
        const FollowedJob job(host, folder.root());
        server.setDiskFull(true);
        const QString failure = job.run();
        QVERIFY2(failure.startsWith("On the other machine") && failure.contains("full"), qPrintable(failure));

        server.setDiskFull(false);
        job.link->launch();
        QCOMPARE(job.until([&] { return job.progress.step > 0; }), "");
        job.link->send({Command::Kind::Save});
        QCOMPARE(job.until([&] { return job.progress.savedStep > 0; }), "");
        const int saved = job.progress.savedStep;
        QCOMPARE(job.until([&] { return job.progress.step > saved; }), "");
        // Not even the command to pause can be written there now, and still the job must stop costing money.
        server.setDiskFull(true);
        job.link->send({Command::Kind::Stop});
        QVERIFY(job.toRest().contains("full"));
        QVERIFY(canResumeFrom(folder.checkpoint(saved).root()));

        server.setDiskFull(false);
        QCOMPARE(job.resumeAndPause(), "");
        QCOMPARE(job.progress.resumedAt, saved);
    }

    void aModelIsDownloadedThereWithATokenOnlyByConsent() {
        const JobsHere jobs;
        LocalHub::State state{.token = "hf_private"};
        for (const fs::path& name : visibleFilesIn(jobs.model())) state.files[name] = readFile(jobs.model() / name);
        const LocalHub hub(state);
        const ScopedVariable token("HF_TOKEN", "hf_private");
        const ScopedVariable cache("HF_HUB_CACHE", jobs.place("hub").c_str());
        LocalHost home;
        const EngineCall download{
            "download", {"owner/model"}, {}, {{"HF_ENDPOINT", QString::fromStdString(hub.address())}}};
        QCOMPARE(codeOf(answerTo(home, download).error), "");

        SshServer server;
        RemoteMachine machine = server.machine();
        machine.folder = "~/large disk";
        machine.mirror = QString::fromStdString(hub.address());
        RemoteHost host(machine);
        const FollowedJob job(host, jobs.write("job", {{"train.steps", 1}, {"model.path", "owner/model"}}, "box"));
        QCOMPARE(codeOf(answerTo(host, download).error), "download.denied");
        std::ignore = job.run();
        QCOMPARE(codeOf(job.progress.error), "download.denied");

        machine.sendsToken = true;
        host.reconfigure(machine);
        QCOMPARE(job.run(), "");
        QCOMPARE(job.progress.outcome, JobProgress::Outcome::Finished);
        QVERIFY(bytesIn(server.home() / "large disk/models") >= bytesIn(jobs.model()));
        QVERIFY(server.network().sentBytes() < bytesIn(jobs.model()) / 2);
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(server.home())) {
            if (entry.is_regular_file() && !entry.is_symlink())
                QVERIFY(readFile(entry).find("hf_private") == std::string::npos);
        }
    }

    void commandsRunThere() {
        const JobsHere jobs;
        SshServer server;
        RemoteHost host(server.machine());
        std::optional<Machine> machine;
        host.askMachine(this, [&](const Machine& found) { machine = found; });
        QTRY_VERIFY_WITH_TIMEOUT(machine, kPatience);
        QVERIFY(machine->totalRamBytes > 0 && host.deviceReport().at("disk_free_bytes") > 0);
        JobFile job;
        job.fill({{"output", "/nowhere/job"}, {"model.path", "starter"}, {"parallel.devices", "cpu:1"}});
        QVERIFY(answerTo(host, {"plan", {}, job}).report.value().at("fits") == true);
        QVERIFY(answerTo(host, {"inspect", {"a'; touch \"$HOME/x\"; '"}}).error);
        QVERIFY(!nameIsTaken(server.home() / "x"));

        std::vector<Json> heard;
        std::optional<Message> error;
        const auto counter = host.start(
            {"count-tokens", {"starter"}},
            {[&](const Json& object) { heard.push_back(object); }, [&](const auto& answer) { error = answer.error; }});
        counter->write({"a red square"});
        QTRY_VERIFY_WITH_TIMEOUT(heard.size() == 2, kPatience);
        QVERIFY(heard.back().contains("tokens"));
        server.network().cut();
        QTRY_COMPARE_WITH_TIMEOUT(codeOf(error), "ssh.lost", kPatience);
    }

    void pausingWhileItIsSentStartsNothing() {
        const JobsHere jobs;
        SshServer server;
        server.network().setDelay(std::chrono::milliseconds(200));
        RemoteHost host(server.machine());
        const FollowedJob job(host, jobs.write("job", {{"train.steps", 1}}, "box"));
        job.link->launch();
        QCOMPARE(job.until([&] { return job.news.remote->transfer != RemoteNews::Transfer::None; }), "");
        job.link->send({Command::Kind::Stop});
        QCOMPARE(job.until([&] { return job.progress.outcome == JobProgress::Outcome::Stopped && job.isAtRest(); }),
                 "");
        QVERIFY(!nameIsTaken(server.folderThere(job.progress.root).root()));
    }

    void badPathsFromThereReachNothingHere() {
        const JobsHere jobs;
        const SshServer server;
        const JobFolder folder(jobs.write("job", {{"train.steps", 1}}, "box"));
        const JobFolder there = server.folderThere(folder.root());
        makeFolder(there.previews());
        writeFileAtomically(there.jobFile(), "output = '/'\nseed = 7\n[data]\npath = '/etc'\n");
        writeFileAtomically(there.root() / "../planted.mp4", "planted");
        fs::create_symlink("../../planted.mp4", there.preview(1, 0, ".mp4"));
        std::string events;
        for (const fs::path& path :
             {fs::path("../planted.mp4"), jobs.place("planted.mp4"), fs::path("previews/../../planted.mp4"),
              fs::path("job.toml"), JobFolder("").preview(1, 0, ".mp4")}) {
            events += toLine({{"event", "preview"}, {"step", 1}, {"index", 0}, {"path", path}}) + "\n";
        }
        events +=
            toLine({{"event", "finished"}, {"step", 1}, {"from_steps", {1}}, {"path", "export"}, {"result", ".."}}) +
            "\n";
        writeFileAtomically(there.events(), events);
        writeFileAtomically(remote::LinkFiles(folder).unsettledMark(), "");

        RemoteHost host(server.machine());
        const FollowedJob job(host, folder.root());
        std::ignore = job.toRest();
        QCOMPARE(codeOf(job.progress.error), "remote.refused");
        QCOMPARE(job.progress.warnings.size(), 4);
        QVERIFY(job.progress.previews.empty() && !nameIsTaken(jobs.place("planted.mp4")));
        QCOMPARE(visibleFilesIn(folder.root()), (std::vector<fs::path>{"events.jsonl", "job.toml"}));
        const JobFile settings = JobFile::read(folder.jobFile());
        QVERIFY(settings.at("seed") == 7 && settings.at("data.path") == jobs.dataset().string() &&
                settings.at("output") == folder.root().string());
    }
};

const Suite<RemoteJobTests> kRemoteJobSuite;

}  // namespace danlu::test

#include "remote_job_test.moc"
