#include <QProcess>
#include <future>

#include "helpers/training_checks.h"
#include "parallel/communication/thread_rendezvous.h"
#include "runner/probes/link_probe.h"
#include "runner/training/stall_limit.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

/// NCCL can deadlock if any thread allocates while only some members of a collective have launched it.
struct Driver {
    std::atomic<int> allocating = 0;
    std::atomic<int> launching = 0;
    std::atomic<int> clashes = 0;

    void occupy(std::atomic<int>& own, const std::atomic<int>& others, int microseconds) {
        ++own;
        std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
        if (others > 0) ++clashes;
        --own;
    }
};

class SlowLaunches final : public Backend {
public:
    explicit SlowLaunches(Driver& driver) : m_driver(&driver) {}

    void allGather(const std::vector<Tensor>& /*buffers*/, const Shares& /*shares*/) override {}
    void reduceScatter(const std::vector<Tensor>& /*buffers*/, const Shares& /*shares*/) override {}
    void allToAll(const Tensor& /*output*/, const Tensor& /*input*/) override {
        m_driver->occupy(m_driver->launching, m_driver->allocating, 300);
    }

private:
    Driver* m_driver;
};

}  // namespace

/// Whatever one rank does, the others never hang.
class RankFaultTests : public QObject {
    Q_OBJECT

    static void gather(Rank& rank, const std::string& subject, std::int64_t elements = 12) {
        rank.world.allGather(subject, {at::zeros({elements})});
    }

    static bool mentions(const Message& message, const std::vector<std::string>& words) {
        const std::string text = message.text(Language::English);
        return std::ranges::all_of(words,
                                   [&](const std::string& word) { return text.find(word) != std::string::npos; });
    }

private Q_SLOTS:
    static void anotherCollectiveIsNamedWithItsSample() {
        RankPool pool(cpuRanks(3));
        const Message failure = failureOf([&] {
            pool.run([](Rank& rank) {
                rank.setActivity(rank.index() == 1 ? "cat.png" : "dog.mp4");
                gather(rank, rank.index() == 1 ? "weights" : "tokens");
            });
        });
        QCOMPARE(failure.code, "ranks_disagree");
        QVERIFY(mentions(failure, {"ank 1", "cat.png", "dog.mp4", "all-gather weights", "all-gather tokens"}));
        QCOMPARE(failureOf([&] { pool.run([](Rank& rank) { gather(rank, "weights"); }); }).code, "no error");
    }

    static void anotherShapeAnEarlyReturnAndAnotherGroupAreMismatches() {
        PoolOptions options = cpuRanks(4);
        options.sequence = 2;
        RankPool pool(options);
        const std::vector<RankPool::Task> strays{
            [](Rank& rank) { gather(rank, "weights", 24); },
            [](Rank&) {},
            [](Rank& rank) { rank.sequence.allToAll("tokens", at::zeros({2}), at::zeros({2})); },
        };
        for (const RankPool::Task& stray : strays) {
            const auto task = [&](Rank& rank) { rank.index() == 2 ? stray(rank) : gather(rank, "weights"); };
            QCOMPARE(failureOf([&] { pool.run(task); }).code, "ranks_disagree");
        }
    }

    static void aRankThatThrowsWakesTheOthers() {
        const Message failure = failureOf([] {
            RankPool(cpuRanks(3)).run([](Rank& rank) {
                rank.setActivity("clip-" + std::to_string(rank.index()));
                gather(rank, "first");
                if (rank.index() == 2) throw std::runtime_error("illegal address\nstack trace");
                gather(rank, "second");
            });
        });
        QCOMPARE(failure.code, "rank_failed");
        QVERIFY(mentions(failure, {"Rank 2", "clip-2", "all-gather first", "(illegal address)"}));
    }

    static void teamsThatDriftApartNeverAllocateDuringALaunch() {
        constexpr int kRanks = 6;
        Driver driver;
        ThreadRendezvous rendezvous(kRanks);
        std::vector<std::jthread> ranks;
        for (int rank = 0; rank < kRanks; ++rank) {
            ranks.emplace_back([&, rank] {
                const int team = rank / 2;
                Communicator sequence({2 * team, 2}, rank, &rendezvous, std::make_unique<SlowLaunches>(driver));
                const Tensor tokens = at::zeros({2});
                // Each team has its own pace and its own number of exchanges, and the first is idle.
                for (int exchange = 0; exchange < 20 * team; ++exchange) {
                    driver.occupy(driver.allocating, driver.launching, 100 + 170 * rank);
                    sequence.allToAll("tokens", tokens, tokens);
                }
                driver.occupy(driver.allocating, driver.launching, 5000);
                rendezvous.meet(rank, {0, kRanks}, "end");
            });
        }
        ranks.clear();
        QCOMPARE(driver.clashes.load(), 0);
    }

    static void teamsThatDriftApartTrainAsOneRankDoes() {
        const RandomWan wan;
        std::vector batches{wan.batch(1), wan.batch(2)};
        for (Batch& batch : batches) {
            batch.load = [load = batch.load](std::span<const int> slots, const Rank& rank) {
                std::this_thread::sleep_for(std::chrono::milliseconds(40 * rank.team()));
                return load(slots, rank);
            };
        }
        // Five samples of three sizes leave a team idle, and give the others unequal work.
        const std::unique_ptr<Session> session = wan.start(simulatedRanks(6), {.sequence = 2});
        VERIFY_AT_MOST(followBatches(*session, batches, {.peak = 1e-3}).distanceTo(wan.follow(cpuRanks(1), {}, 2)),
                       kParityTolerance);
    }

    static void aPoolIsWatchedFromItsFirstMoment() {
        PoolOptions options = cpuRanks(2);
        std::promise<Message> reported;
        const std::shared_future<Message> report = reported.get_future();
        options.stallLimit = std::chrono::seconds(2);
        options.onStall = [&](const Message& stall) { reported.set_value(stall); };
        RankPool(options).run([&](Rank& rank) {
            if (rank.index() == 1) report.wait();
        });
        QCOMPARE(report.get().code, "rank_stalled");
    }

    static void aStalledRankIsNamed() {
        RankPool pool(cpuRanks(3));
        std::promise<Message> reported;
        const std::shared_future<Message> report = reported.get_future();
        pool.watch(std::chrono::seconds(2), [&](const Message& stall) { reported.set_value(stall); });
        pool.run([&](Rank& rank) {
            rank.setActivity("clip-" + std::to_string(rank.index()));
            if (rank.index() == 1) report.wait();
            gather(rank, "weights");
        });
        QVERIFY(mentions(report.get(), {"Rank 1", "clip-1", "all-gather weights"}));
    }

    static void timeInSuspendIsNoStall() {
        RankPool pool(cpuRanks(2));
        std::atomic<bool> stalled = false;
        pool.watch(std::chrono::seconds(3), [&](const Message&) { stalled = true; });
        int exitCode = -1;
        pool.run([&](Rank& rank) {
            if (rank.index() != 0) return;
            exitCode = QProcess::execute("/bin/sh", {"-c", "kill -STOP $PPID; sleep 5; kill -CONT $PPID"});
        });
        QCOMPARE(exitCode, 0);
        QVERIFY(!stalled);
    }

    static void theStallLimitFollowsMeasuredSteps() {
        const std::vector<Bucket> images{{1, 64, 64}};
        const std::vector<Bucket> clips{{81, 64, 64}};
        StallLimit limit;
        limit.record(images, 1);
        QCOMPARE(limit.forStep(images).count(), 120);
        QCOMPARE(limit.forStep(clips).count(), 1800);
        limit.record(clips, 70);
        QCOMPARE(limit.forStep(clips).count(), 700);
    }

    static void trainingGoesOnAfterOneRankFailedInInference() {
        const RandomWan wan;
        const std::unique_ptr<Session> session = wan.start(cpuRanks(2), {.stage = 3});
        const auto failAfterOneGather = [](Rank& rank, Trainer& trainer) {
            trainer.executor().weights().prefetch(0, 0);
            if (rank.index() == 1) throw std::runtime_error("no room for the preview");
            trainer.executor().weights().prefetch(2, 2);
        };
        QCOMPARE(failureOf([&] { session->run(failAfterOneGather); }).code, "rank_failed");
        QVERIFY(session->step(wan.batch(1), 1e-3).isFinite());
    }

    static void aBadSampleOnOneRankMakesAllSkipTheStep() {
        const RandomWan wan;
        Batch poisoned = wan.batch(9);
        poisoned.load = [healthy = poisoned.load](std::span<const int> slots, const Rank& rank) {
            TensorMap inputs = healthy(slots, rank);
            if (slots[0] == 3) inputs.at("patches").fill_(std::nan(""));
            return inputs;
        };
        const std::unique_ptr<Session> session = wan.start(cpuRanks(3), {.stage = 3});
        const StepResult result = session->step(poisoned, 1e-3);
        QVERIFY(!result.isFinite());
        for (int slot = 0; slot < poisoned.size(); ++slot) QCOMPARE(std::isfinite(result.losses[slot]), slot != 3);
        QCOMPARE(wan.follow(*session, 2).distanceTo(wan.follow(cpuRanks(3), {.stage = 3}, 2)), 0.0);
    }

    static void theLinkProbePassesOnWorkingDevices() {
        RankPool pool(simulatedRanks(3));
        QVERIFY(measureLink(pool) > 0);
    }

    static void aFailingLinkFallsBack_data() {
        QTest::addColumn<QString>("probe");
        QTest::addColumn<QString>("warning");
        QTest::newRow("works") << "true" << "";
        QTest::newRow("hangs with peer-to-peer")
            << R"([ -n "$NCCL_P2P_DISABLE" ] || exec sleep 60)" << "link_without_peer_to_peer";
        QTest::newRow("wrong values") << "exit 1" << "link_direct";
    }

    static void aFailingLinkFallsBack() {
        QFETCH(const QString, probe);
        QFETCH(const QString, warning);
        qunsetenv("NCCL_P2P_DISABLE");
        Scratch scratch;
        const fs::path program = scratch.write("probe", "#!/bin/sh\n" + probe.toStdString() + "\n");
        fs::permissions(program, fs::perms::owner_all);
        PoolOptions pool = cpuRanks(2);
        pool.transport = PoolOptions::Transport::Nccl;
        std::string warned;
        chooseTransport(pool, {.devices = "0,1"}, [&](const Message& message) { warned += message.code; },
                        {program, std::chrono::seconds(3)});
        QCOMPARE(warned, warning.toStdString());
        QCOMPARE(pool.transport == PoolOptions::Transport::Direct, warning == "link_direct");
    }
};

const Suite<RankFaultTests> kRankFaultSuite;

}  // namespace danlu::test

#include "rank_faults_test.moc"
