#include <QTest>
#include <cmath>
#include <set>

#include "protocol/event_log.h"
#include "protocol/model_report.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class ProtocolTests : public QObject {
    Q_OBJECT

    static fs::path releasedLog(const char* job) {
        return sourceFolder() / "tests/formats/jobs-1" / job / "events.jsonl";
    }

private Q_SLOTS:
    void everyReleasedEventIsWrittenAgainWithAllItsKeysAndValues() {
        std::set<std::size_t> kinds;
        for (const char* job : {"video", "voice", "text"}) {
            for (const Json& line : EventReader(releasedLog(job)).readNew()) {
                const std::optional<TimedEvent> timed = parseEvent(line);
                QVERIFY2(timed, toLine(line).c_str());
                kinds.insert(timed->event.index());
                for (const Json& change : Json::diff(line, *timed))
                    QVERIFY2(change.at("op") == "add", (toLine(line) + toLine(change)).c_str());
            }
        }
        QVERIFY(kinds.size() >= 8);
    }

    void aReleasedLogGivesTheValuesThatItShows() {
        const StepFinished step = lastEventIn<StepFinished>(releasedLog("voice")).value();
        QCOMPARE(step.loss, 4.466478586196899);
        QCOMPARE(step.gradNorm, 0.2452258295155873);
        QCOMPARE(step.dataSeconds, 0.000831);
        const PlanReport plan = lastEventIn<PlanReport>(releasedLog("voice")).value();
        QVERIFY(plan.medium == Medium::Voice && plan.chosen.fits && !plan.hostMemory);
        QCOMPARE(plan.ranks.at(0).parts.activations, 346400);
        QVERIFY(plan.alternatives.at(3).settings().at("parallel.checkpointing") == "selective");
        const PreviewSaved preview = lastEventIn<PreviewSaved>(releasedLog("voice")).value();
        QVERIFY(!preview.file.picture && preview.reference == "previews/reference.wav");
        QCOMPARE(preview.file.sound.value().seconds, 0.16);
    }

    /// The released logs have none of these.
    void theOtherEventsKeepTheirKeys() {
        const auto written = [](JobEvent event) { return toLine(TimedEvent{std::move(event), 1.5}); };
        QCOMPARE(written(RunStopped{3}), R"({"event":"stopped","step":3,"time":1.5})");
        QCOMPARE(written(Validated{4, 0.5, 0.25, true}),
                 R"({"accuracy":0.25,"best":true,"event":"validation","loss":0.5,"step":4,"time":1.5})");
        QCOMPARE(
            written(RunFailed{{"stop_requested"}}),
            R"({"arguments":{},"code":"stop_requested","event":"error","message":"Stopped on request.","time":1.5})");
        QCOMPARE(written(RunStarted{2, 9, Medium::Text, "0.2"}),
                 R"({"danlu":"0.2","event":"started","from_step":2,"medium":"text","steps":9,"time":1.5,"version":1})");
    }

    void aLossThatIsNotFiniteComesBackAsNotANumber() {
        const Json line = Json::parse(toLine(TimedEvent{StepFinished{.step = 1, .loss = qInf()}}));
        QVERIFY(line.at("loss").is_null());
        QVERIFY(std::isnan(std::get<StepFinished>(parseEvent(line).value().event).loss));
    }

    void damagedAndUnknownEventsAreSkippedAndUnknownKeysAreNot() {
        QVERIFY(!parseEvent({{"event", "step"}, {"step", "one"}, {"loss", 1}}));
        QVERIFY(!parseEvent({{"event", "step"}, {"loss", 1}}));
        QVERIFY(!parseEvent({{"event", "plan"}, {"fits", true}, {"ranks", {1, 2}}}));
        QVERIFY(!parseEvent({{"event", "from_the_future"}, {"step", 5}}));
        const Json newer{{"event", "started"}, {"from_step", 5}, {"medium", "scent"}, {"colour", "red"}};
        const auto started = std::get<RunStarted>(parseEvent(newer).value().event);
        QVERIFY(started.fromStep == 5 && !started.medium);
    }

    void aModelsTokenizersShareOneObjectWithItsNetworks() {
        const Json printed = ModelReport{.components = {{"vae", {.path = "/m/vae", .what = {"part"}}}},
                                         .tokenizers = {{"tokenizer", "/m/spiece.model"}}};
        QCOMPARE(toLine(printed.at("components").at("tokenizer")), R"({"path":"/m/spiece.model"})");
        const auto report = printed.get<ModelReport>();
        QCOMPARE(report.components.size(), 1U);
        QCOMPARE(report.components.at("vae").path, "/m/vae");
        QCOMPARE(report.tokenizers.at("tokenizer"), "/m/spiece.model");
    }
};

const Suite<ProtocolTests> kProtocolSuite;

}  // namespace danlu::test

#include "protocol_test.moc"
