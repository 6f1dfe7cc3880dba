#include "protocol/event_log.h"

#include <QDateTime>
#include <QTest>
#include <fstream>
#include <thread>

#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class EventsTests : public QObject {
    Q_OBJECT

    static std::string namesOf(const std::vector<Json>& events) {
        std::string names;
        for (const Json& event : events) names += event.value("event", "") + ";";
        return names;
    }

private Q_SLOTS:
    void readerAndListenerSeeEachEventOnce() {
        const Scratch folder;
        EventReader reader(folder / "events.jsonl");
        QVERIFY(reader.readNew().empty());
        std::vector<Json> heard;
        EventLog log(folder / "events.jsonl", [&](const Json& event) { heard.push_back(event); });
        const qint64 before = QDateTime::currentSecsSinceEpoch();
        log.write(RunStarted());
        QVERIFY(reader.readNew() == heard);
        QVERIFY(heard.at(0).value("time", qint64{0}) >= before);
        log.write(StepFinished{1});
        QCOMPARE(namesOf(reader.readNew()), "step;");
        QVERIFY(reader.readNew().empty());
    }

    void oddValuesStillMakeOneLineOfJson() {
        const Scratch folder;
        EventLog log(folder / "events.jsonl", {});
        log.write(StepFinished{.loss = qQNaN()});
        log.write(CheckpointSaved{.path = "a\nb\xFF"});
        const std::vector<Json> events = EventReader(folder / "events.jsonl").readNew();
        QVERIFY(events.at(0).at("loss").is_null());
        QCOMPARE(events.at(1).value("path", ""), "a\nb\uFFFD");
    }

    void halfALineWaitsForItsEnd() {
        Scratch folder;
        const fs::path file = folder.write("events.jsonl", "[1]\nnoise\n{\"event\":7}\n{\"event\":\"st");
        EventReader reader(file);
        QVERIFY(reader.readNew().empty());
        std::ofstream(file, std::ios::app) << "ep\"}\n";
        QCOMPARE(namesOf(reader.readNew()), "step;");
    }

    void aKilledRunsHalfLineDoesNotSwallowTheNextEvent() {
        Scratch folder;
        const fs::path file = folder.write("events.jsonl", "{\"event\":\"step\"}\n{\"event\":\"st");
        EventLog(file, {}).write(RunStarted());
        QCOMPARE(namesOf(EventReader(file).readNew()), "step;started;");
    }

    void aLogThatStartsAgainIsReadFromItsStart() {
        Scratch folder;
        EventReader reader(folder.write("events.jsonl", "{\"event\":\"started\"}\n{\"event\":\"finished\"}\n"));
        QCOMPARE(namesOf(reader.readNew()), "started;finished;");
        folder.write("events.jsonl", "{\"event\":\"started\"}\n");
        QCOMPARE(namesOf(reader.readNew()), "started;");
    }

    void threadsDoNotMixTheirLines() {
        const Scratch folder;
        EventLog log(folder / "events.jsonl", {});
        std::vector<std::jthread> ranks(4);
        for (std::jthread& rank : ranks) {
            rank = std::jthread([&] {
                for (int step = 0; step < 100; ++step) log.write(StepFinished{step});
            });
        }
        ranks.clear();
        QCOMPARE(EventReader(folder / "events.jsonl").readNew().size(), 400U);
    }

    void aFullDiskLosesTheLineButNotTheRun() {
        int heard = 0;
        EventLog("/dev/full", [&](const Json&) { ++heard; }).write(StepFinished());
        QCOMPARE(heard, 1);
    }

    void aLogThatCannotBeOpenedIsRefused() {
        QCOMPARE(refusal([] { EventLog(Scratch() / "absent/events.jsonl", {}); }).code, "write_failed");
    }
};

const Suite<EventsTests> kEventsSuite;

}  // namespace danlu::test

#include "events_test.moc"
