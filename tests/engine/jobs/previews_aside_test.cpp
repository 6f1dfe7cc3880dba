#include <sys/wait.h>

#include "hardware/card_locks.h"
#include "helpers/idle_card.h"
#include "helpers/training_checks.h"
#include "runner/course/durations.h"
#include "support/suite.h"

namespace danlu::test {

class PreviewsAsideTests : public QObject {
    Q_OBJECT

    static std::vector<std::string> previewingJob() {
        return {"preview.every=2",
                "train.steps=4",
                "train.learning_rate=0.05",
                "parallel.stage=3",
                "parallel.sequence=1",
                "parallel.micro_batch=1",
                "train.batch=4",
                "preview.prompts=['a circle', 'a square']"};
    }

    static Json causesOfFailedPreviews(const SmallJob& job) {
        Json causes = Json::array();
        for (const Json& warning : job.events("warning")) {
            if (warning.at("code") == "preview_failed")
                causes.push_back(warning.at("arguments").at("cause").at("code"));
        }
        return causes;
    }

    static bool hasChildren() { return ::waitpid(-1, nullptr, WNOHANG) != -1; }

private Q_SLOTS:
    static void theyShowTheirOwnStepAndEndBeforeTheJob() {
        const SmallJob plain;
        plain.train(previewingJob());
        SmallJob job;
        std::vector<std::string> order;
        job.listener = [&](const Json& event) { order.push_back(event.at("event")); };
        job.train(previewingJob(), offerCard);

        QCOMPARE(job.column("warning", "message"), plain.column("warning", "message"));
        const auto files = previewsOf(job);
        QCOMPARE(files.size(), 6U);
        QVERIFY(files == previewsOf(plain));
        QVERIFY(files.begin()->second != std::next(files.begin(), 2)->second);
        QCOMPARE(job.column("step", "loss"), plain.column("step", "loss"));
        // Training went on before the first was there.
        QVERIFY(std::ranges::find(order, "step") < std::ranges::find(order, "preview"));
        QCOMPARE(std::ranges::count(order, "preview"), 6);
        QCOMPARE(order.back(), "finished");
    }

    static void aStopDropsThem() {
        SmallJob job;
        job.listener = [&](const Json& event) {
            if (event.at("event") == "step") JobFolder(job.output()).send({Command::Kind::Stop});
        };
        job.train(previewingJob(), offerCard);
        QCOMPARE(job.events("stopped").size(), 1U);
        QVERIFY(previewsOf(job).empty() && !hasChildren());
        QVERIFY(causesOfFailedPreviews(job).empty());
    }

    static void aJobThatWantsTheCardGetsIt() {
        SmallJob job;
        std::unique_ptr<CardLock> claim;
        bool wasLeft = false;
        job.listener = [&](const Json& event) {
            if (event.at("event") != "step" || claim) return;
            claim = CardLock::claim(idleCard());
            wasLeft = !hasChildren();
        };
        job.train(previewingJob(), offerCard);
        QVERIFY(wasLeft);
        QCOMPARE(causesOfFailedPreviews(job), Json({"preview_card_claimed"}));
        QCOMPARE(job.column("preview", "step"), Json({2, 2, 4, 4}));
        QCOMPARE(job.events("finished").size(), 1U);
    }

    static void aFailureThereIsOnlyAWarning() {
        const SmallJob job;
        job.train(previewingJob(), [](JobSetup& setup, PoolOptions& pool) {
            offerCard(setup, pool);
            setup.file.set("model.path", "gone");
        });
        QVERIFY(!causesOfFailedPreviews(job).empty());
        QCOMPARE(job.events("finished").size(), 1U);
    }

    static void onlyAnIdleCardWithRoomIsPlannedAndForecast() {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings(previewingJob()));
        const SampleSet samples = collectSamples(setup.job, *setup.model);
        setup.idleCards = {idleCard()};
        QVERIFY(setup.plan(samples).previewCard.has_value());
        setup.idleCards.front().budgetBytes = 1000;
        QVERIFY(!setup.plan(samples).previewCard.has_value());
        QCOMPARE(Timetable(setup.job, samples, false).timeBetween(0, 20, {.preview = 3}).previews, 30.0);
        QCOMPARE(Timetable(setup.job, samples, true).timeBetween(0, 20, {.preview = 3}).previews, 3.0);

        Machine machine;
        for (int index = 0; index < 6; ++index)
            machine.gpus.push_back({index, "GPU-" + std::to_string(index), "RTX 4090", 1000, 950, 89});
        machine.gpus[1].busyPercent = 80;
        machine.gpus[2].freeBytes = 500;
        machine.gpus[3].ownBytes = 1;
        const std::unique_ptr<CardLock> claim = CardLock::claim(selectDevices("4", machine).front());
        const std::vector<RankDevice> idle = idleCards(machine, selectDevices("0", machine));
        QVERIFY(idle.size() == 1 && idle.front().selector == "5");
    }
};

const Suite<PreviewsAsideTests> kPreviewsAsideSuite;

}  // namespace danlu::test

#include "previews_aside_test.moc"
