#include <arpa/inet.h>
#include <unistd.h>

#include <QProcess>
#include <csignal>

#include "base/installation.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {

/// danlu-cli as scripts and people meet it.
class CommandLineTests : public QObject {
    Q_OBJECT

    using Words = std::vector<std::string>;

    struct Outcome {
        int exitCode = 0;
        std::string output;
        std::string errors;

        [[nodiscard]] Json json() const { return Json::parse(output); }
    };

    /// `prelude` is shell code that runs first, to set a limit.
    static void launch(QProcess& process, const Words& words, const std::string& prelude = {}) {
        QStringList arguments{"-c", QString::fromStdString(prelude + R"(exec "$0" "$@")"),
                              QString::fromStdString(programFolder() / "danlu-cli")};
        for (const std::string& word : words) arguments << QString::fromStdString(word);
        process.start("/bin/sh", arguments);
    }

    static Outcome finish(QProcess& process) {
        process.waitForFinished(-1);
        return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
                process.readAllStandardOutput().toStdString(), process.readAllStandardError().toStdString()};
    }

    static Outcome cli(const Words& words, const std::string& prelude = {}) {
        QProcess process;
        launch(process, words, prelude);
        return finish(process);
    }

    static int freeLoopbackPort() {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t length = sizeof address;
        const int descriptor = ::socket(AF_INET, SOCK_STREAM, 0);
        std::ignore = ::bind(descriptor, reinterpret_cast<sockaddr*>(&address), length);
        ::getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &length);
        ::close(descriptor);
        return ntohs(address.sin_port);
    }

    /// As a launcher would start them. `variables` has %1 for the rank.
    static std::array<Outcome, 2> runAsTwo(const QString& variables, const Words& first, const Words& second) {
        const QString prelude = "export MASTER_PORT=" + QString::number(freeLoopbackPort()) + " " + variables + "; ";
        std::array<QProcess, 2> processes;
        launch(processes[0], first, prelude.arg(0).toStdString());
        launch(processes[1], second, prelude.arg(1).toStdString());
        return {finish(processes[0]), finish(processes[1])};
    }

    static bool awaitSteps(const SmallJob& job, std::size_t count) {
        return QTest::qWaitFor([&] { return job.events("step").size() >= count; }, 120'000);
    }

    static void sendSignal(const QProcess& process, int signal) {
        ::kill(static_cast<pid_t>(process.processId()), signal);
    }

    static fs::path copyOfModel(Scratch& scratch) {
        fs::copy(goldenFile("wan/model"), scratch / "model", fs::copy_options::recursive);
        return scratch / "model";
    }

private Q_SLOTS:
    static void sampleEqualsWanPipeline_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"starter", "random", "lora"}) QTest::newRow(name) << name;
    }

    static void sampleEqualsWanPipeline() {
        QFETCH(const QString, name);
        const Scratch scratch;
        const fs::path golden = goldenFile("wan/sample_" + name.toStdString() + ".safetensors");
        Words words{"sample",   name == "starter" ? "starter" : goldenFile("wan/model").string(),
                    "--noise",  golden,
                    "--output", scratch / "video.safetensors"};
        if (name == "lora") words.insert(words.end(), {"--lora", goldenFile("wan/adapter.safetensors")});
        const Json options = readJsonFile(goldenFile("wan/samples.json")).at(name.toStdString());
        for (const auto& [key, value] : options.items()) {
            words.insert(words.end(), {"--" + key, value.is_string() ? value.get<std::string>() : value.dump()});
        }
        const Outcome outcome = cli(words);
        QCOMPARE(outcome.errors, "");
        const double error = largestError(loadSafetensors(scratch / "video.safetensors").at("video"),
                                          loadSafetensors(golden).at("video"));
        qInfo() << "off by" << error;
        VERIFY_AT_MOST(error, 2e-3);
    }

    static void badInputGivesOneSentenceAndExitCodeTwo() {
        SmallJob job;
        const fs::path model = copyOfModel(job.scratch());
        const fs::path cut = model / "vae/diffusion_pytorch_model.safetensors";
        fs::resize_file(cut, fs::file_size(cut) - 10);
        fs::create_directory(job.scratch() / "empty");
        const std::map<std::string, std::string> sentences{
            {"model.path=nowhere", "There is no model at"},
            {"model.path=model", "download"},
            {"data.path=empty", "holds no clips or images; add some"},
            {"train.learning_rat=1", R"(did you mean "train.learning_rate"?)"},
            {"output=job.toml/out", "choose a folder that you can write to"},
            {"parallel.devices=2x48GiB", "only describes hardware"},
        };
        for (const auto& [assignment, sentence] : sentences) {
            const Outcome outcome = cli({"train", job.file(), "--lang", "en", "--set", assignment});
            QCOMPARE(outcome.exitCode, 2);
            QVERIFY2(outcome.errors.find(sentence) != std::string::npos, outcome.errors.c_str());
            QCOMPARE(std::ranges::count(outcome.errors, '\n'), 1);
        }
        QVERIFY(cli({"inspect", "nowhere", "--lang", "zh"}).errors.find("没有模型") != std::string::npos);
        const Json event = cli({"train", job.file(), "--json", "--set", "model.path=nowhere"}).json();
        QCOMPARE(event.at("event"), "error");
        QCOMPARE(event.at("code"), "model_missing");
        QCOMPARE(cli({"plan", "--json"}).json().at("error").at("code"), "usage_invalid");
        QCOMPARE(cli({"inspect", model, "--json"}).json().at("complete"), false);
    }

    static void jsonAnswersHaveTheirKeys() {
        const SmallJob job;
        const Outcome refused = cli({"plan", job.file(), "--json", "--set", "parallel.devices=cpu:2x16KiB"});
        QCOMPARE(refused.exitCode, 2);
        const Json plan = refused.json();
        QCOMPARE(plan.at("fits"), false);
        QCOMPARE(plan.at("peak_bytes").size(), 2U);
        for (const char* key : {"error", "devices", "stage", "checkpointing", "offload", "sequence", "micro_batch",
                                "precision", "base_precision", "host_bytes", "disk_bytes", "step_seconds"}) {
            QVERIFY2(plan.contains(key), key);
        }
        QVERIFY(!fs::exists(job.output()));
        QCOMPARE(cli({"dataset", job.data(), "--json"}).json().at("items").size(), 4U);
        QVERIFY(cli({"devices", "--json"}).json().contains("gpus"));

        const fs::path file = starterModelFolder() / "transformer/diffusion_pytorch_model.safetensors";
        const Json inspection = cli({"inspect", file, "--json"}).json();
        std::int64_t parameters = 0;
        for (const auto& entry : loadSafetensors(file)) parameters += entry.second.numel();
        QCOMPARE(inspection.at("family"), "wan");
        QCOMPARE(inspection.at("parameters"), parameters);
        QCOMPARE(inspection.at("missing"), Json::array());
    }

    static void selfTestPassesOnCpuRanks() {
        const Outcome outcome = cli({"selftest", "--devices", "cpu:2", "--json"});
        QVERIFY2(outcome.exitCode == 0, outcome.output.c_str());
        QCOMPARE(outcome.json().at("checks").size(), 12U);
    }

    static void aClosedTerminalIsIgnoredAndAnInterruptSaves() {
        const SmallJob job;
        QProcess process;
        launch(process, {"train", job.file(), "--json", "--set", "train.steps=100000", "--set", "train.save_every=0"});
        QVERIFY(awaitSteps(job, 1));
        sendSignal(process, SIGHUP);
        QVERIFY(awaitSteps(job, job.events("step").size() + 3));
        sendSignal(process, SIGINT);
        const Outcome outcome = finish(process);
        QCOMPARE(outcome.exitCode, 0);
        QCOMPARE(outcome.output, readFile(JobFolder(job.output()).events()));
        QCOMPARE(job.column("stopped", "step"), Json({job.events("step").size()}));
        QCOMPARE(job.column("checkpoint", "step"), job.column("stopped", "step"));
    }

    static void aSignalThatArrivesTwiceAtOnceSaves() {
        const SmallJob job;
        QProcess process;
        launch(process, {"train", job.file(), "--set", "train.steps=100000", "--set", "train.save_every=0"});
        QVERIFY(awaitSteps(job, 1));
        // Two of one kind might merge into one.
        for (const int signal : {SIGTERM, SIGINT}) sendSignal(process, signal);
        QCOMPARE(finish(process).exitCode, 0);
        QCOMPARE(job.column("checkpoint", "step"), Json({job.events("step").size()}));
    }

    static void closedStreamsLeaveTheEventsWhole() {
        const SmallJob job;
        QCOMPARE(cli({"train", job.file(), "--set", "train.steps=1"}, "exec <&- >&- 2>&-; ").exitCode, 0);
        std::istringstream events(readFile(JobFolder(job.output()).events()));
        for (std::string line; std::getline(events, line);) QVERIFY2(Json::accept(line), line.c_str());
    }

    static void chineseIsPrintedInTheLocalesEncoding() {
        const Scratch scratch;
        if (QProcess::execute("localedef", {"-i", "zh_CN", "-f", "GBK", (scratch / "zh_CN.GBK").c_str()}) != 0)
            QSKIP("The sources of locales are not installed.");
        const std::string locale = "export LANGUAGE= LC_ALL=zh_CN.GBK LOCPATH=" + scratch.path().string() + "; ";
        // 没有模型, as iconv gives it in GBK.
        QVERIFY(cli({"inspect", "nowhere"}, locale).errors.find("\xc3\xbb\xd3\xd0\xc4\xa3\xd0\xcd") !=
                std::string::npos);
    }

    static void outputsNeverJoinOrReplaceInputs() {
        SmallJob job;
        const fs::path model = copyOfModel(job.scratch());
        for (const char* output : {"output=model/finetune", "output=data"}) {
            const Json refused =
                cli({"train", job.file(), "--json", "--set", "model.path=model", "--set", output}).json();
            QCOMPARE(refused.at("code"), "output_inside_input");
        }
        QVERIFY(!fs::exists(model / "finetune"));
        const auto sampleTo = [&](const fs::path& file) {
            return cli({"sample", model, "--job", job.file(), "--prompt", "a", "--output", file}).exitCode;
        };
        QCOMPARE(sampleTo(job.data() / "a.mp4"), 2);
        QCOMPARE(sampleTo(model / "vae/diffusion_pytorch_model.safetensors"), 2);
        for (int time = 0; time < 2; ++time) QCOMPARE(sampleTo(job.scratch() / "sample.mp4"), 0);
        QCOMPARE(sampleTo(job.scratch().write("sample.mp4", "mine")), 2);
    }

    static void killsAtRandomMomentsLoseNoCheckpoint() {
        const int kills = qEnvironmentVariableIsSet("DANLU_LONG_TESTS") ? 100 : 4;
        const SmallJob job;
        Words words{"train", job.file(), "--set", "train.save_every=1", "--set", "train.steps=100000"};
        for (int kill = 0; kill < kills; ++kill) {
            const Json saved = job.column("checkpoint", "step");
            QProcess process;
            launch(process, words);
            QVERIFY(awaitSteps(job, job.events("step").size() + 1));
            QTest::qSleep(static_cast<int>(Random(kill).uniform() * 100));
            process.kill();
            finish(process);
            if (!saved.empty()) QVERIFY(job.column("started", "from_step").back() >= saved.back());
        }
        const int last = job.column("step", "step").back().get<int>() + 1;
        words.back() = "train.steps=" + std::to_string(last);
        QCOMPARE(cli(words).exitCode, 0);
        QCOMPARE(job.column("warning", "message"), Json::array());
        const SmallJob straight;
        QCOMPARE(cli({"train", straight.file(), "--set", words.back(), "--set", "train.save_every=0"}).exitCode, 0);
        QCOMPARE(distance(job.state(last), straight.state(last)), 0.0);
    }

    static void twoProcessesGiveTheLossesOfOne_data() {
        QTest::addColumn<QString>("variables");
        QTest::addColumn<QString>("plan");
        QTest::newRow("torchrun") << "MASTER_ADDR=127.0.0.1 WORLD_SIZE=2 RANK=%1 LOCAL_RANK=%1"
                                  << "parallel.sequence=1";
        QTest::newRow("Slurm") << "SLURM_STEP_NUM_NODES=1 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=%1"
                               << "parallel.sequence=2";
    }

    static void twoProcessesGiveTheLossesOfOne() {
        QFETCH(const QString, variables);
        QFETCH(const QString, plan);
        const SmallJob alone;
        alone.train({"parallel.devices=cpu:1"});
        const SmallJob job;
        // The second run resumes the first.
        for (const char* steps : {"train.steps=3", "train.steps=6"}) {
            const Words words{"train", job.file(),         "--set", "parallel.stage=3",
                              "--set", plan.toStdString(), "--set", steps,
                              "--set", "preview.every=6",  "--set", R"(preview.prompts=["a", "b"])"};
            for (const Outcome& outcome : runAsTwo(variables, words, words))
                QVERIFY2(outcome.exitCode == 0, outcome.errors.c_str());
        }
        QCOMPARE(job.column("step", "step"), Json({1, 2, 3, 4, 5, 6}));
        QCOMPARE(job.column("step", "peak_bytes")[0].size(), 2U);
        for (int step = 0; step < 6; ++step) {
            const double loss = job.column("step", "loss")[step];
            VERIFY_AT_MOST(std::abs(loss / alone.column("step", "loss")[step].get<double>() - 1), kParityTolerance);
        }
        VERIFY_AT_MOST(distance(job.state(6), alone.state(6)), kParityTolerance);
        QCOMPARE(job.events("preview").size(), 6U);
        for (const std::string path : job.column("preview", "path")) QVERIFY(fs::exists(job.output() / path));
    }

    static void twoProcessesEndATimedJobWithTheSameStep() {
        const SmallJob job;
        const Words words{"train", job.file(),          "--set", "train.steps=100000",
                          "--set", "train.hours=0.001", "--set", "train.save_every=0"};
        for (const Outcome& outcome : runAsTwo("MASTER_ADDR=127.0.0.1 WORLD_SIZE=2 RANK=%1", words, words))
            QVERIFY2(outcome.exitCode == 0, outcome.errors.c_str());
        QCOMPARE(job.column("finished", "step"), Json({job.events("step").size()}));
        QCOMPARE(job.column("warning", "code").back(), "time_ends_job");
    }

    static void oneProcessThatFailsEndsTheOther() {
        const SmallJob job;
        const auto outcomes = runAsTwo("MASTER_ADDR=127.0.0.1 WORLD_SIZE=2 RANK=%1", {"train", job.file()},
                                       {"train", job.file(), "--set", "data.path=nowhere"});
        for (const Outcome& outcome : outcomes) {
            QCOMPARE(outcome.exitCode, 2);
            QVERIFY2(outcome.errors.find("nowhere") != std::string::npos, outcome.errors.c_str());
        }
    }

    static void aSuspendedRunGoesOnAndHoldsNoSocket() {
        const SmallJob job;
        QProcess process;
        launch(process, {"train", job.file(), "--set", "train.steps=100000", "--set", "train.save_every=0"});
        QVERIFY(awaitSteps(job, 1));
        sendSignal(process, SIGSTOP);
        for (const auto& entry : fs::directory_iterator(c10::str("/proc/", process.processId(), "/fd"))) {
            QVERIFY(!fs::is_socket(entry));
        }
        sendSignal(process, SIGCONT);
        QVERIFY(awaitSteps(job, job.events("step").size() + 3));
        sendSignal(process, SIGTERM);
        QCOMPARE(finish(process).exitCode, 0);
    }

    static void aFailingWriteKeepsTheLastCheckpoint() {
        const SmallJob job;
        QCOMPARE(cli({"train", job.file(), "--set", "train.steps=2"}).exitCode, 0);
        // In blocks of 512 bytes: room for the events, but not for the state.
        QCOMPARE(cli({"train", job.file()}, "ulimit -f 60; ").exitCode, 1);
        QCOMPARE(job.column("error", "code"), Json({"write_failed"}));
        QCOMPARE(cli({"train", job.file()}).exitCode, 0);
        QCOMPARE(job.column("started", "from_step"), Json({0, 2, 2}));
    }

    static void aModelDriveThatDisappearsEndsTheRunWithASentence() {
        SmallJob job;
        const fs::path model = copyOfModel(job.scratch());
        QProcess process;
        launch(process, {"train", job.file(), "--set", "model.path=model", "--set", "train.steps=100000"});
        QVERIFY(awaitSteps(job, 3));
        // Reading a mapped page that is gone raises SIGBUS, whether the file was cut or its drive unplugged.
        fs::resize_file(model / "vae/diffusion_pytorch_model.safetensors", 0);
        JobFolder(job.output()).send({Command::Kind::Preview});
        QCOMPARE(finish(process).exitCode, 1);
        QCOMPARE(job.column("error", "code"), Json({"mapped_file_lost"}));
        QVERIFY(CheckpointStore(JobFolder(job.output())).latest([](const Message&) {}));
    }
};

const Suite<CommandLineTests> kCommandLineSuite;

}  // namespace danlu::test

#include "command_line_test.moc"
