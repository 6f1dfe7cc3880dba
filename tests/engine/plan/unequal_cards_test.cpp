#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "plan/balance.h"
#include "plan/report.h"
#include "support/suite.h"

namespace danlu::test {

class UnequalCardsTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static Settings with(Settings settings, const Settings& more) {
        settings.insert(settings.end(), more.begin(), more.end());
        return settings;
    }

    /// The weights and their state take most of its memory.
    static Settings heavyJob(const Settings& more) {
        return with({"model.path=starter", "train.method=full", "train.optimizer=adamw", "parallel.offload=[]",
                     "train.steps=2", "data.frames=1"},
                    more);
    }

    static Plan planOf(const Settings& settings, const std::function<void(JobSetup&)>& adjust = {}) {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings(settings), JobSetup::Purpose::Planning);
        if (adjust) adjust(setup);
        return setup.plan(collectSamples(setup.job, *setup.model));
    }

    /// The smaller is 75% of what equal shards need at the least.
    static std::int64_t smallerCap() {
        const Plan lean = planOf(heavyJob(
            {"parallel.stage=3", "parallel.checkpointing=full", "parallel.micro_batch=1", "parallel.sequence=1"}));
        return lean.budget.neededBytes(lean.chosen.footprints.front().highestPeak()) * 3 / 4;
    }

    static std::string capsOf(std::int64_t first, std::int64_t second) {
        return c10::str("parallel.devices=cpu:1x", first, "B,1x", second, "B");
    }

    static void halveSecondRank(JobSetup& setup) { setup.devices[1].rates = sharedRates(setup.devices[1].rates, 2); }

private Q_SLOTS:
    static void shardsAreWholeBlocksAndNeverEmpty() {
        const auto blocksOf = [](int blocks, const Shares& shares) {
            std::vector<std::int64_t> bounds;
            for (int member = 0; member < 3; ++member) {
                const Extent extent = extentOf(blocks * kShardBlock, member, 3, shares);
                bounds.insert(bounds.end(), {extent.offset / kShardBlock, extent.elements / kShardBlock});
            }
            return Json(bounds);
        };
        QCOMPARE(blocksOf(15, {}), Json({0, 5, 5, 5, 10, 5}));
        QCOMPARE(blocksOf(15, {7, 7, 7}), blocksOf(15, {}));
        QCOMPARE(blocksOf(15, {3, 0, 1}), Json({0, 10, 10, 1, 11, 4}));
        QCOMPARE(blocksOf(3, {0, 9, 0}), Json({0, 1, 1, 1, 2, 1}));
    }

    static void shardsLeaveEveryRankTheSameToSpare() {
        // Each holds 10 under equal shares. With 16, 10 and 4, each has 1 to spare.
        QCOMPARE(levelledShards(std::array{7.0, 1.0, -5.0}, 30), (Shares{533, 333, 133}));
        QCOMPARE(levelledShards(std::array{-90.0, 5.0, 5.0}, 30), (Shares{0, 500, 500}));
    }

    static void aSlowTeamGetsFewerAndSmallerSamples() {
        const Bucket clip{9, 64, 64};
        const Bucket image{1, 64, 64};
        const Dealing dealing({.microBatch = 2, .samples = {50, 100, 0}}, 3);
        QCOMPARE(dealing.quotas(6), (std::vector{2, 4, 0}));
        QCOMPARE(dealing.quotas(1), (std::vector{0, 1, 0}));
        QCOMPARE(dealing.samplesToFill(6), 3);
        const std::vector<RoundAssignment> rounds =
            dealing.rounds(std::array{image, clip, image, clip, clip, image, clip}, std::array{0, 0, 0, 0, 0, 0, 1});
        using Slots = std::vector<std::vector<int>>;
        QCOMPARE(rounds.size(), 4U);
        QCOMPARE(rounds[0].slotsByTeam, (Slots{{2}, {1, 3}, {}}));
        QCOMPARE(rounds[1].slotsByTeam, (Slots{{5}, {4}, {}}));
        QCOMPARE(rounds[2].slotsByTeam, (Slots{{}, {0}, {}}));
        QCOMPARE(rounds[3].slotsByTeam, (Slots{{}, {6}, {}}));
        QCOMPARE(rounds[3].expert, 1);
    }

    static void equalCardsKeepEqualShares() {
        const std::int64_t cap = smallerCap() * 3 / 2;
        const Plan plan = planOf(heavyJob({capsOf(cap, cap + cap / 100)}),
                                 [](JobSetup& setup) { setup.devices[1].rates.fp32.products *= 0.95; });
        QVERIFY(plan.chosen.fits && plan.chosen.strategy.shards.empty() && plan.chosen.strategy.samples.empty());
        // So do unequal ones that have room.
        QVERIFY(planOf(heavyJob({capsOf(20 * cap, 10 * cap), "parallel.stage=3"})).chosen.strategy.shards.empty());
    }

    static void capsOfTwoToOneTrainWhatEqualShardsCannot() {
        const std::int64_t cap = smallerCap();
        QVERIFY(!planOf(heavyJob({capsOf(cap, cap)})).chosen.fits);
        const SmallJob alone;
        alone.train(heavyJob({"parallel.devices=cpu:1", "train.steps=4"}));

        const SmallJob job;
        job.train(heavyJob({capsOf(2 * cap, cap)}));
        QCOMPARE(job.events("plan").size(), 1U);
        QVERIFY(givesReason(job.events("plan").front(), "plan.shards_by_memory"));
        // Its checkpoint goes on under the opposite shares.
        job.train(heavyJob({capsOf(cap, 2 * cap), "train.steps=4"}));
        for (int step = 0; step < 4; ++step) {
            const double loss = job.column("step", "loss").at(step);
            VERIFY_AT_MOST(std::abs(loss / alone.column("step", "loss").at(step).get<double>() - 1), kParityTolerance);
        }
        VERIFY_AT_MOST(distance(job.state(4), alone.state(4)), kParityTolerance);
    }

    static void eachRanksMemoryIsPredicted_data() {
        QTest::addColumn<bool>("bySpeed");
        QTest::newRow("by memory") << false;
        QTest::newRow("by speed") << true;
    }

    static void eachRanksMemoryIsPredicted() {
        QFETCH(const bool, bySpeed);
        const std::int64_t cap = smallerCap();
        const Settings settings = bySpeed ? Settings{"data.width=128", "data.height=128",    "train.batch=6",
                                                     "train.steps=1",  "model.path=starter", "parallel.micro_batch=4"}
                                          : heavyJob({capsOf(cap, 2 * cap)});
        const SmallJob job;
        job.train(settings, [&](JobSetup& setup, PoolOptions& pool) {
            pool = simulatedRanks(2);
            if (bySpeed) halveSecondRank(setup);
        });
        QVERIFY(givesReason(job.events("plan").front(), bySpeed ? "plan.samples_by_speed" : "plan.shards_by_memory"));
        const Json phases = job.events("rehearsal").at(0).at("phases");
        for (const char* phase : {"train", "save"}) {
            for (int rank = 0; rank < 2; ++rank) {
                const double predicted = phases.at(phase).at("predicted_bytes").at(rank);
                double measured = phases.at(phase).at("peak_bytes").at(rank);
                if (std::string_view(phase) == "train")
                    measured = std::max(measured, job.column("step", "peak_bytes").at(0).at(rank).get<double>());
                qInfo("%s on rank %d is off by %.2f%%", phase, rank, 100 * (predicted / measured - 1));
                VERIFY_AT_MOST(std::abs(predicted / measured - 1), 0.05);
            }
        }
    }

    static void aLeanerPlanRelievesTheFullestRank() {
        const std::int64_t cap = smallerCap() * 3 / 2;
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings(heavyJob({capsOf(2 * cap, cap)})));
        const SampleSet samples = collectSamples(setup.job, *setup.model);
        const Plan first = setup.plan(samples);
        PlanRequest request = setup.planRequest(samples);
        request.peakLimitBytes = first.budget.scaledStepPeak(first.chosen) / 10 * 9;
        const Plan leaner = makePlan(request);
        const auto fullest = [&](const Plan& plan) {
            return std::max(plan.chosen.footprints[0].stepPeak(), 2 * plan.chosen.footprints[1].stepPeak());
        };
        QVERIFY(leaner.chosen.fits);
        VERIFY_AT_MOST(fullest(leaner), 0.901 * static_cast<double>(fullest(first)));
    }
};

const Suite<UnequalCardsTests> kUnequalCardsSuite;

}  // namespace danlu::test

#include "unequal_cards_test.moc"
