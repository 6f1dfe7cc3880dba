#include <unistd.h>

#include <QProcess>
#include <QTest>
#include <csignal>
#include <set>

#include "base/installation.h"
#include "models/catalogue.h"
#include "runner/acceptance/outcome.h"
#include "runner/acceptance/report.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// `selftest --full`, in its short form on CPU ranks.
class AcceptanceTests : public QObject {
    Q_OBJECT

    static void start(QProcess& process, const fs::path& report) {
        process.start(QString::fromStdString(programFolder() / "danlu-cli"),
                      {"selftest", "--full", "--short", "--json", "--devices", "cpu:2", "--report", report.c_str()});
    }

    static bool awaitChecks(const fs::path& report, std::size_t count) {
        return QTest::qWaitFor([&] { return fs::exists(report) && readJsonFile(report).at("checks").size() >= count; },
                               240'000);
    }

private Q_SLOTS:
    static void everyFamilyAndKindPasses() {
        const Scratch scratch;
        QProcess process;
        start(process, scratch / "report.json");
        process.waitForFinished(-1);
        const Json report = Json::parse(process.readAllStandardOutput().toStdString());
        std::set<std::string> families;
        std::set<std::string> sharded;
        std::set<std::string> kinds;
        for (const Json& check : report.at("checks")) {
            QVERIFY2(check.at("passed") == true, check.dump().c_str());
            if (check.at("kind") == "model") families.insert(check.at("family").get<std::string>());
            if (check.at("kind") == "sharding") sharded.insert(check.at("family").get<std::string>());
            kinds.insert(check.at("kind").get<std::string>());
        }
        QCOMPARE(process.exitCode(), 0);
        for (const Family& family : allFamilies()) QVERIFY2(families.contains(family.name), family.name.c_str());
        QCOMPARE(sharded, families);
        QCOMPARE(kinds, (std::set<std::string>{"kernels", "rates", "model", "sharding", "link", "memory", "recovery"}));
        QVERIFY(readJsonFile(scratch / "report.json").at("checks") == report.at("checks"));
    }

    static void aCrashFailsOneCheckAndAStopLeavesOnlyTheReport() {
        const Scratch scratch;
        const Scratch temporary;
        const ScopedVariable variable("TMPDIR", temporary.path().c_str());
        const fs::path file = scratch / "report.json";
        QProcess process;
        start(process, file);
        QVERIFY(awaitChecks(file, 2));
        const std::string id = std::to_string(process.processId());
        QFile children(QString::fromStdString("/proc/" + id + "/task/" + id + "/children"));
        QVERIFY(children.open(QIODevice::ReadOnly));
        const int worker = children.readAll().trimmed().toInt();
        QVERIFY(worker > 0);
        ::kill(worker, SIGKILL);
        QVERIFY(awaitChecks(file, readJsonFile(file).at("checks").size() + 4));
        process.terminate();
        process.waitForFinished(-1);

        QCOMPARE(process.exitCode(), 1);
        const Json checks = readJsonFile(file).at("checks");
        QCOMPARE(std::ranges::count_if(checks, [](const Json& check) { return check.at("passed") == false; }), 1);
        QVERIFY(checks.back().at("passed") == true);
        QVERIFY(fs::is_empty(temporary.path()));
    }

    static void anotherFileIsNotReplacedByTheReport() {
        Scratch scratch;
        QProcess process;
        start(process, scratch.write("notes.json", "{}"));
        process.waitForFinished(-1);
        QCOMPARE(process.exitCode(), 2);
        QCOMPARE(readFile(scratch / "notes.json"), "{}");
    }

    static void aWrongGradientOfOneWeightFails() {
        acceptance::Outcome right{
            .preview = at::ones({4}), .trajectory = {{1}, {1}, {{"0", at::ones({4})}}}, .nextLoss = 1};
        for (int weight = 0; weight < 100; ++weight) right.gradients[std::to_string(weight)] = at::ones({4});
        const acceptance::Testbed testbed("cpu:1", true, {});
        const auto passes = [&](const Tensor& gradient) {
            acceptance::Outcome outcome = right;
            outcome.gradients["7"] = gradient;
            return verdictOn(distancesBetween(outcome, right), at::kBFloat16, testbed).at("passed") == true;
        };
        QVERIFY(passes(at::ones({4})));
        QVERIFY(!passes(at::full({4}, 1.2)));
        QVERIFY(!passes(at::full({4}, std::nan(""))));
    }

    static void errorsNameNoFolderHostOrCard() {
        std::array<char, 256> host{};
        ::gethostname(host.data(), host.size() - 1);
        const ScopedVariable home("HOME", "/home/li wei");
        const Json error{{"detail", c10::str("'/home/li wei/torch/a.cpp':3 and /data/client/b.so on ", host.data(),
                                             " at 192.0.2.7, GPU-01234567-89ab-cdef-0123-456789abcdef, 1/2")}};
        QCOMPARE(acceptance::withoutPrivateData(error).at("detail").get<std::string>(),
                 "'…/a.cpp':3 and …/b.so on … at …, …, 1/2");
    }
};

const Suite<AcceptanceTests> kAcceptanceSuite;

}  // namespace danlu::test

#include "acceptance_test.moc"
