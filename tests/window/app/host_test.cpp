#include <QTest>

#include "app/host/engine_query.h"
#include "helpers/fixtures.h"
#include "support/suite.h"

namespace danlu::test {

class HostTests : public QObject {
    Q_OBJECT

    template <class Report>
    static EngineAnswer<Report> answerTo(const EngineCall& call) {
        LocalHost host;
        EngineQuery query;
        std::optional<EngineAnswer<Report>> answer;
        query.ask<Report>(host, call, [&](const EngineAnswer<Report>& given) { answer = given; });
        if (answer) throw std::runtime_error("The answer came before the call returned");
        if (!QTest::qWaitFor([&] { return answer.has_value(); }, kPatience)) throw std::runtime_error("No answer");
        return *answer;
    }

private Q_SLOTS:
    void aCommandsEndIsExplained_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<bool>("hasReport");
        QTest::addColumn<QString>("code");
        QTest::newRow("a report without a line break") << R"(echo noise; printf '{"fits": true}')" << true << "";
        QTest::newRow("a refusal") << R"(echo '{"error": {"code": "model_missing"}}')" << false << "model_missing";
        QTest::newRow("both") << R"(echo '{"fits": false, "error": {"code": "nothing_fits"}}')" << true
                              << "nothing_fits";
        QTest::newRow("a damaged report") << R"(echo '{"fits": "yes"}')" << false << "unexpected";
        QTest::newRow("a crash after an event")
            << R"(echo '{"event": "progress"}'; exit 1)" << false << "engine_silent";
    }

    void aCommandsEndIsExplained() {
        QFETCH(QString, script);
        QFETCH(bool, hasReport);
        QFETCH(QString, code);
        const ScriptedEngine engine(script.toStdString());
        const auto answer = answerTo<PlanReport>({"plan"});
        QCOMPARE(answer.report.has_value(), hasReport);
        QCOMPARE(answer.error.value_or(Message()).code, code.toStdString());
    }

    void aMissingEngineIsAnAnswerToo() {
        const Scratch scratch;
        const ScopedVariable engine("DANLU_CLI", (scratch / "absent").c_str());
        QCOMPARE(answerTo<PlanReport>({"plan"}).error.value().code, "engine_missing");
    }

    void aJobWithoutAFileReachesTheEngineAndLeavesNothingBehind() {
        const ScriptedEngine engine(
            R"(cp "$2" "$here/copy"; echo "$1 $3 $4 $WORD" > "$here/call"; printf %s "$2" > "$here/path")");
        JobFile job;
        job.set("train.steps", 7);
        answerTo<PlanReport>({"plan", {"--queued"}, job, {{"WORD", "two words"}}});
        QVERIFY(JobFile::read(engine.file("copy")).at("train.steps") == 7);
        QCOMPARE(readFile(engine.file("call")), "plan --queued --json two words\n");
        QVERIFY(!fs::exists(fs::path(readFile(engine.file("path"))).parent_path()));
    }

    void aListenerMayDropItsProcessAndThenHearsNoMore() {
        const ScriptedEngine engine(R"(read line; printf '%s\n{"n": 2}\n' "$line"; exec sleep 600)");
        LocalHost host;
        std::vector<Json> heard;
        std::unique_ptr<EngineProcess> process;
        const auto hear = [&](const Json& object) {
            process.reset();
            heard.push_back(object);
        };
        process = host.start({"count-tokens"}, {hear, [&](const EngineAnswer<Json>&) { heard.emplace_back("ended"); }});
        process->write({{"n", 1}});
        QTRY_VERIFY_WITH_TIMEOUT(host.children().isEmpty(), kPatience);
        QCOMPARE(toLine(heard), R"([{"n":1}])");
    }

    void eachAskerHearsOfTheMachineOnceUnlessItIsGone() {
        LocalHost host;
        int answers = 0;
        const auto count = [&](const Machine& machine) { answers += machine.totalRamBytes > 0 ? 1 : 100; };
        host.askMachine(this, count);
        host.askMachine(std::make_unique<QObject>().get(), count);
        QVERIFY(!host.knownMachine());
        QTRY_COMPARE_WITH_TIMEOUT(answers, 1, kPatience);
        QVERIFY(host.knownMachine());
        host.askMachine(this, count);
        QTRY_COMPARE_WITH_TIMEOUT(answers, 2, kPatience);
    }
};

const Suite<HostTests> kHostSuite;

}  // namespace danlu::test

#include "host_test.moc"
