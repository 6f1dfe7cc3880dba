#include <latch>

#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "parallel/profiling/timeline.h"
#include "prepare/work_ahead.h"
#include "runner/training/step_profile.h"
#include "runner/training/train_job.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {

/// What runs beside the step, and the account of what the step still waits for.
class OverlapTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void workIsDoneAheadButNotFarAhead() {
        std::atomic<int> started = 0;
        std::latch firstThree(3);
        WorkAhead<std::size_t> ahead(10, 3, [&](std::size_t number) {
            ++started;
            if (number < 3) firstThree.arrive_and_wait();
            if (number == 4) throw InputError("fourth");
            return 2 * number;
        });
        firstThree.wait();
        for (std::size_t number = 0; number < 10; ++number) {
            VERIFY_AT_MOST(started.load(), number + 3);
            auto next = ahead.take().value();
            QCOMPARE(next.first, number);
            if (number == 4) QCOMPARE(failureOf([&] { next.second.get(); }).code, "fourth");
            if (number != 4) QCOMPARE(next.second.get(), 2 * number);
        }
        QVERIFY(!ahead.take());
    }

    static void aCheckpointIsSealedByAnotherThreadAndHoldsItsOwnStep() {
        const SmallJob brief;
        brief.train({"train.steps=2"});
        SmallJob job;
        std::map<std::string, std::thread::id> senders;
        job.listener = [&](const Json& event) { senders[event.at("event")] = std::this_thread::get_id(); };
        job.train({"train.steps=4"});
        QVERIFY(senders.at("checkpoint") != senders.at("step"));
        QCOMPARE(job.column("checkpoint", "step"), Json({2, 4}));
        QCOMPARE(distance(job.state(2), brief.state(2)), 0.0);
    }

    static void aSlowLoaderShowsAsDataOnItsRankAndAsCommunicationOnTheOther() {
        constexpr std::chrono::duration<double> kDelay(1);
        const RandomWan wan;
        for (const PoolOptions& ranks : {cpuRanks(2), simulatedRanks(2)}) {
            const std::unique_ptr<Session> session = wan.start(ranks, {.stage = 3, .microBatch = 8});
            Batch batch = syntheticWanBatch(wan.config, {{1, 2, 2}, {1, 2, 2}}, 4, at::kFloat, Random(1));
            batch.load = [load = batch.load, kDelay](std::span<const int> slots, const Rank& rank) {
                if (rank.index() == 1) std::this_thread::sleep_for(kDelay);
                return load(slots, rank);
            };
            StepProfile profile({});
            const std::int64_t waitsBefore = simulator::hostWaits(0);
            profile.step(*session, batch, 1e-3);
            StepFinished waits;
            profile.addWaits(waits);
            // Each is a mean over two ranks.
            VERIFY_AT_MOST(kDelay.count() / 2, waits.dataSeconds);
            VERIFY_AT_MOST(kDelay.count() / 4, waits.communicationSeconds);
            VERIFY_AT_MOST(simulator::hostWaits(0) - waitsBefore, 1);
        }
    }

    /// The side stream keeps its order, so a gather that was queued first would hold the exchanges back.
    static void underASplitTransfersStartAfterTheExchangesThatLeadToAttention() {
        const RandomWan wan(Json{{"num_layers", 3}});
        for (const auto checkpointing : {Checkpointing::None, Checkpointing::Selective, Checkpointing::Full}) {
            Strategy strategy = strategyOf(3, checkpointing);
            strategy.sequence = 2;
            const std::unique_ptr<Session> session = wan.start(simulatedRanks(2), strategy);
            std::map<std::string, std::string> collectivesByUnit;
            session->run([&](Rank& rank, Trainer& trainer) {
                Timeline timeline(rank.device);
                timeline.record(true, [&] {
                    trainer.differentiate(syntheticWanBatch(wan.config, {{2, 6, 6}}, 4, at::kFloat, Random(1)));
                });
                Fence::here(rank.device).waitOnHost();
                std::string unit;
                for (const Interval& interval : rank.index() == 0 ? timeline.collect() : std::vector<Interval>()) {
                    if (interval.activity == Activity::Compute) unit = interval.name;
                    if (interval.name.starts_with("all-to-all")) collectivesByUnit[unit] += 'x';
                    if (interval.name.starts_with("all-gather weights")) collectivesByUnit[unit] += 'G';
                    if (interval.name.starts_with("reduce-scatter")) collectivesByUnit[unit] += 'R';
                }
            });
            // Queries, keys and values come before attention, and its result after; backward has the reverse.
            QCOMPARE(collectivesByUnit.at("forward blocks.1"), "xxxGx");
            const std::string recomputation = checkpointing == Checkpointing::None ? "" : "xxxx";
            QCOMPARE(collectivesByUnit.at("backward blocks.1"), recomputation + "xRGxxx");
        }
    }

    static void anOffloadedOptimizerWaitsOnlyForEachGradient() {
        RandomWan wan;
        wan.loraRank = 0;
        wan.precision.compute = at::kBFloat16;
        const std::unique_ptr<Session> session = wan.start(simulatedRanks(2), {.stage = 2, .offloadOptimizer = true});
        const Trajectory offloaded = wan.follow(*session, 3);
        const std::int64_t before = simulator::hostWaits(0);
        session->step(wan.batch(3), 1e-3);
        // One more is for the losses.
        QCOMPARE(simulator::hostWaits(0) - before,
                 std::ssize(session->firstTrainer().optimizer().state().shards()) + 1);
        VERIFY_AT_MOST(offloaded.distanceTo(wan.follow(cpuRanks(2), {.stage = 2, .offloadOptimizer = true}, 3)),
                       kParityTolerance);
    }

    static void aTraceHasEveryKindOfWorkForEveryRank() {
        const SmallJob job;
        trainJob(job.settings({"train.steps=2", "train.batch=2", "parallel.stage=3"}), {}, {}, /*traces=*/true);
        std::map<int, std::map<std::string, double>> microseconds;
        std::multiset<std::string> names;
        const Json trace = readJsonFile(JobFolder(job.output()).trace());
        for (const Json& event : trace.at("traceEvents")) {
            if (event.at("ph") != "X") continue;
            microseconds[event.at("tid")][event.at("cat")] += event.at("dur").get<double>();
            names.insert(event.at("name").get<std::string>());
        }
        for (const char* name : {"forward blocks.0", "backward blocks.0", "update"}) QCOMPARE(names.count(name), 4U);
        QVERIFY(names.lower_bound("all-gather weights")->starts_with("all-gather weights"));

        const auto sumOf = [&](const std::string& key) {
            const std::vector<double> seconds = job.column("step", key);
            return 1e6 * std::reduce(seconds.begin(), seconds.end());
        };
        for (const std::string wait : {"communication", "data"}) {
            const double mean = (microseconds.at(0).at(wait) + microseconds.at(1).at(wait)) / 2;
            VERIFY_AT_MOST(std::abs(mean - sumOf(wait + "_seconds")), 2);
        }
        for (const auto& [rank, kinds] : microseconds) {
            VERIFY_AT_MOST(kinds.at("compute") + kinds.at("communication") + kinds.at("data"), sumOf("seconds"));
        }
    }
};

const Suite<OverlapTests> kOverlapSuite;

}  // namespace danlu::test

#include "overlap_test.moc"
