#include <atomic>

#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/voice_job.h"
#include "job/course/first_part.h"
#include "job/course/time_limit.h"
#include "runner/course/forecast.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// Jobs that are held to a time, on a clock that only their events move.
class TimedJobsTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static constexpr double kEvening = 1'800'000'000;

    /// Starting takes 200 s, and a preview 150 s.
    struct TimedJob : SmallJob {
        TimedJob() {
            JobFile endless = settings({"parallel.devices=cpu:1", "train.batch=1", "train.schedule=linear",
                                        "train.learning_rate=0.01", "train.save_every=8", "preview.every=8"});
            endless.erase("train.steps");
            writeFileAtomically(file(), endless.toToml());
            clock = {.running = [this] { return now - begin; }, .calendar = [this] { return kEvening + now; }};
            listener = [this](const Json& event) {
                if (event["event"] == "rehearsal") now += 200;
                if (event["event"] == "preview") now += 150;
                if (event["event"] != "step") return;
                now += stepSeconds(event["step"]);
                if (event["step"] == stopAt) JobFolder(output()).send({Command::Kind::Stop});
            };
        }

        /// Returns the seconds that this run took.
        double run(const Settings& assignments) {
            begin = now.load();
            train(assignments);
            return now - begin;
        }

        [[nodiscard]] int lastStep() const { return column("finished", "step").back(); }

        std::atomic<double> now = 0;
        std::atomic<double> begin = 0;
        std::function<double(int)> stepSeconds = [](int) { return 100; };
        int stopAt = 0;
    };

private Q_SLOTS:
    static void aJobFillsItsHourAndItsScheduleEnds() {
        TimedJob job;
        // The machine slows down on the way.
        job.stepSeconds = [](int step) { return step < 10 ? 80 : 110; };
        const double seconds = job.run({"train.hours=1"});
        VERIFY_AT_MOST(seconds, 3600);
        VERIFY_AT_MOST(0.9 * 3600, seconds);
        const std::vector<double> rates = job.column("step", "learning_rate");
        QCOMPARE(rates.front(), 0.01);
        QVERIFY(std::ranges::is_sorted(rates, std::greater()));
        VERIFY_AT_MOST(rates.back(), 0.001);
        QCOMPARE(job.column("preview", "step").back(), Json(job.lastStep()));
        QCOMPARE(job.column("step", "steps").back(), Json(job.lastStep()));

        // It is done, and more steps need more time.
        const Json steps = job.column("step", "step");
        job.run({"train.hours=1"});
        QCOMPARE(job.column("step", "step"), steps);
        QCOMPARE(failureOf([&] { job.run({"train.hours=1", "train.steps=90"}); }).code, "time_used_up");
        VERIFY_AT_MOST(seconds + job.run({"train.hours=1.25"}), 4500);
        QVERIFY(job.lastStep() > steps.back());
    }

    static void stepsThatComeFirstEndItAsWithoutALimit() {
        TimedJob limited;
        limited.run({"train.hours=1", "train.steps=5", "train.warmup_steps=2"});
        TimedJob free;
        free.run({"train.steps=5", "train.warmup_steps=2"});
        QCOMPARE(limited.lastStep(), 5);
        QCOMPARE(distance(limited.state(5), free.state(5)), 0.0);
    }

    static void aPauseDoesNotCountAndTheRecordGivesTheSameWeights() {
        TimedJob paused;
        paused.stopAt = 5;
        double seconds = paused.run({"train.hours=0.75"});
        paused.now += 86'400;
        paused.stepSeconds = [](int) { return 70; };
        seconds += paused.run({"train.hours=0.75"});
        VERIFY_AT_MOST(seconds, 2700);
        VERIFY_AT_MOST(0.9 * 2700, seconds);

        TimedJob replay;
        makeFolder(replay.output());
        fs::copy(paused.output() / ".pace.json", replay.output());
        replay.stepSeconds = [](int) { return 1000; };
        replay.run({"train.hours=0.75"});
        QCOMPARE(replay.lastStep(), paused.lastStep());
        QCOMPARE(distance(replay.state(replay.lastStep()), paused.state(paused.lastStep())), 0.0);
    }

    static void aDeadlineHoldsHoweverLateTheJobStarts() {
        const Settings settings{"train.steps=12", "train.finish_by=" + deadlineText(kEvening + 8000)};
        TimedJob late;
        late.now = 6800;
        late.run(settings);
        VERIFY_AT_MOST(late.now.load(), 8000);
        VERIFY_AT_MOST(7850, late.now.load());
        QCOMPARE(late.column("warning", "code"), Json({"time_ends_job"}));

        TimedJob tooLate;
        tooLate.now = 9000;
        QCOMPARE(failureOf([&] { tooLate.run(settings); }).code, "deadline_missed");
        QVERIFY(tooLate.events("plan").empty());

        // The deadline passes while its dataset is encoded.
        tooLate.now = 7990;
        tooLate.listener = [&](const Json& event) {
            if (event["event"] == "plan") tooLate.now += 20;
        };
        QCOMPARE(failureOf([&] { tooLate.run(settings); }).code, "deadline_missed");
        QVERIFY(tooLate.events("step").empty());
    }

    static void aJobThatHasBegunEndsItsScheduleAfterItsDeadline() {
        const Settings settings{"train.steps=40", "train.finish_by=" + deadlineText(kEvening + 1200)};
        TimedJob paused;
        paused.stopAt = 2;
        paused.run(settings);
        const Json shortened = paused.column("step", "steps").back();
        paused.now = 9000;
        paused.run(settings);
        QVERIFY(paused.lastStep() == shortened && shortened < 10);
        QCOMPARE(paused.column("warning", "code"), Json({"deadline_passed"}));

        const auto planOf = [](const TimedJob& job) {
            const JobFile past = job.settings({"train.steps=40", "train.finish_by=2020-01-01 08:00"});
            return forecastJob(JobSetup::from(past, JobSetup::Purpose::Planning));
        };
        QCOMPARE(planOf(paused).forecast.value().warnings.at(0).code, "deadline_passed");
        QCOMPARE(failureOf([&] { planOf(TimedJob()); }).code, "deadline_missed");
    }

    static void hoursThatAreTooManyForTheDatasetAreWarnedOf() {
        TimedJob job;
        const auto warningsOf = [&](const Settings& settings) {
            return forecastJob(JobSetup::from(job.settings(settings), JobSetup::Purpose::Planning)).forecast->warnings;
        };
        QCOMPARE(warningsOf({"train.hours=100"}).at(0).code, "time_overfits");
        QVERIFY(warningsOf({"train.hours=100", "train.quality=best"}).empty());
        job.stopAt = 1;
        job.run({"train.hours=10000", "preview.every=0"});
        QCOMPARE(job.column("warning", "code"), Json({"time_overfits"}));
    }

    static void theCheckpointOfAPauseGetsItsPreviewOnResuming() {
        TimedJob job;
        job.stopAt = 2;
        job.run({"train.steps=3"});
        QCOMPARE(job.column("preview", "step"), Json::array({0}));
        job.run({"train.steps=3"});
        job.run({"train.steps=4"});
        QCOMPARE(job.column("preview", "step"), Json({0, 2, 3, 4}));
    }

    static void aStoredPaceIsFollowed() {
        // Which settings a record names depends on the release and the job's place, so those are this job's own.
        const Settings settings{"train.hours=0.25", "preview.every=0"};
        TimedJob first;
        first.stopAt = 1;
        first.run(settings);
        Json stored = readJsonFile(sourceFolder() / "tests/formats/records-1/.pace.json");
        stored["parts"]["0"]["settings"] = readJsonFile(first.output() / ".pace.json")["parts"]["0"]["settings"];
        TimedJob job;
        job.stepSeconds = [](int) { return 1000; };
        job.scratch().write("out/.pace.json", toLine(stored));
        job.run(settings);
        QCOMPARE(job.lastStep(), 6);
    }

    static void theFirstNetworkOfAVoiceLooksAheadToTheSecond() {
        TimedJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        job.stopAt = 2;
        job.run({"goal=voice", "parallel.devices=cpu:1", "train.batch=1", "validation.epochs=0", "train.steps=8"});
        const Json reasons = job.column("plan", "reasons").front();
        QVERIFY(std::ranges::any_of(reasons, [](const Json& reason) { return reason["code"] == "plan.next_part"; }));
        // The first network's last step is done, and six of the second's are to come.
        VERIFY_AT_MOST(100, job.column("step", "seconds_left").at(1).get<double>());
    }

    static void bothNetworksOfAVoiceShareTheTime_data() {
        QTest::addColumn<QString>("limit");
        QTest::addColumn<double>("firstShare");
        QTest::newRow("hours to fill") << "train.hours=1" << 0.25;
        QTest::newRow("a deadline") << QString::fromStdString("train.finish_by=" + deadlineText(kEvening + 3600))
                                    << 0.5;
    }

    static void bothNetworksOfAVoiceShareTheTime() {
        QFETCH(const QString, limit);
        QFETCH(const double, firstShare);
        TimedJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        job.stepSeconds = [](int) { return 150; };
        const Settings settings{"goal=voice",          "parallel.devices=cpu:1", "train.batch=1",
                                "validation.epochs=0", "train.schedule=linear",  limit.toStdString()};
        // It pauses in the second network.
        job.stopAt = 14;
        for (int run = 0; run < 2; ++run) job.run(settings);
        QCOMPARE(job.column("stopped", "step"), Json({14}));
        VERIFY_AT_MOST(job.now.load(), 3600);
        VERIFY_AT_MOST(0.9 * 3600, job.now.load());
        const double firstSeconds = FirstPart::of(JobFolder(job.output())).value().seconds;
        VERIFY_AT_MOST(firstSeconds, firstShare * 3600);
        VERIFY_AT_MOST(firstShare * 3600 - 300, firstSeconds);
        QCOMPARE(job.column("step", "steps").back(), Json(job.lastStep()));
    }

    static void deadlinesAreReadWithTheirOffset() {
        Scratch scratch;
        // `date -d 2027-01-15T16:00:00+08:00 +%s` prints kEvening.
        for (const std::string value : {"2027-01-15T16:00:00+08:00", "'2027-01-15 08:00Z'"}) {
            const JobFile file = JobFile::read(scratch.write("job.toml", "train.finish_by = " + value));
            QCOMPARE(TimeLimit::from(file).deadline.value(), kEvening);
        }
        const JobFile vague = JobFile::read(scratch.write("job.toml", "train.finish_by = 'tomorrow'"));
        QCOMPARE(failureOf([&] { TimeLimit::from(vague); }).code, "setting_invalid");
    }
};

const Suite<TimedJobsTests> kTimedJobsSuite;

}  // namespace danlu::test

#include "timed_jobs_test.moc"
