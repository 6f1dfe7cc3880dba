#include "base/installation.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "nn/out_of_memory.h"
#include "parallel/ranks/cuda_devices.h"
#include "plan/report.h"
#include "runner/probes/card_rates.h"
#include "runner/probes/hardware_probe.h"
#include "runner/probes/link_probe.h"
#include "simulator/simulator.h"
#include "support/environment.h"
#include "support/suite.h"

namespace danlu::test {

/// How the engine treats a card: its memory, its rates, and the ranks that share it.
class CardTests : public QObject {
    Q_OBJECT

    static PoolOptions twoRanksOnOneCard() {
        PoolOptions options = simulatedRanks(1);
        options.devices.push_back(options.devices.front());
        return options;
    }

    static Machine withOneGpu() {
        return {.gpus = {{0, "GPU-a", "NVIDIA GeForce RTX 4090", 24LL << 30, 22LL << 30, 89}}, .cores = 8};
    }

    static Plan planOf(JobSetup& setup) { return setup.plan(collectSamples(setup.job, *setup.model)); }

private Q_SLOTS:
    static void twoRanksOnOneCardTrainAsOneDoesAndShareItsPeak() {
        const RandomWan wan;
        const Trajectory expected = wan.follow(cpuRanks(1), {}, 2);
        Strategy lean{.stage = 3, .offloadWeights = true, .offloadActivations = true, .sequence = 2};
        lean.checkpointAll(Checkpointing::Selective);
        for (const Strategy& strategy : {Strategy{.stage = 2}, lean}) {
            const std::unique_ptr<Session> session = wan.start(twoRanksOnOneCard(), strategy);
            VERIFY_AT_MOST(wan.follow(*session, 2).distanceTo(expected), kParityTolerance);
            session->rehearse(wan.batch(1));
            const auto statistics = at::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(0);
            QCOMPARE(session->peakBytes(), std::vector(2, statistics.allocated_bytes[0].peak / 2));
            QCOMPARE(session->peakReservedBytes(), std::vector(2, statistics.reserved_bytes[0].peak / 2));
        }
    }

    static void aSharedCardIsPlannedWithOneContextAndRefusedForNccl() {
        const Budget whole{selectDevices("0", withOneGpu())};
        const Budget halves{selectDevices("0,0", withOneGpu())};
        VERIFY_AT_MOST(std::abs(halves.roomForTensors(0) + halves.roomForTensors(1, 2) - whole.roomForTensors(0)), 1);
        QCOMPARE(2 * halves.devices[1].rates.half.products, whole.devices[0].rates.half.products);

        JobSetup setup = JobSetup::from(SmallJob().settings({"parallel.transport=nccl"}));
        setup.devices = halves.devices;
        QCOMPARE(failureOf([&] { setup.join({}); }).code, "gpu_repeated");
    }

    static void aSingleRankCanBeGivenABackend() {
        PoolOptions options = simulatedRanks(1);
        options.connectsAlone = true;
        RankPool pool(options);
        // Without a backend, the probe's all-to-all would deliver nothing.
        QCOMPARE(failureOf([&] { measureLink(pool); }).code, "no error");
    }

    static void aNewPoolAndNewTrainersFindNothingCached() {
        const RandomWan wan;
        const PoolOptions ranks = simulatedRanks(1);
        constexpr std::int64_t kEncoderBytes = 32 << 20;
        const auto encode = [&](Rank& rank) { std::ignore = rank.allocate(kEncoderBytes, at::kByte); };
        const auto reserved = [] {
            return at::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(0).reserved_bytes[0].current;
        };
        RankPool(ranks).run(encode);
        QVERIFY(reserved() >= kEncoderBytes);
        Session session(ranks, {});
        QVERIFY(reserved() < kEncoderBytes);
        session.pool().run(encode);
        session.load(syntheticTrainee(wan.component, flowLoss(), {}, 4), {});
        session.rehearse(wan.batch(1));
        QVERIFY(session.peakReservedBytes().front() < kEncoderBytes);
    }

    static void everyLibrarysWordsForOutOfMemoryLeadToALeanerPlan_data() {
        QTest::addColumn<QString>("words");
        QTest::addColumn<QString>("code");
        QTest::newRow("CUDA") << "CUDA error: out of memory\nCUDA kernel errors might be" << "out_of_memory";
        QTest::newRow("cuBLAS") << "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
                                << "out_of_memory";
        QTest::newRow("cuDNN") << "GET was unable to find an engine to execute this computation" << "out_of_memory";
        QTest::newRow("NCCL") << "NCCL error in: ProcessGroupNCCL.cpp:3690, unhandled cuda error\nLast error:\n"
                                 "Cuda failure 2 'out of memory'"
                              << "out_of_memory";
        QTest::newRow("a fault") << "CUDA error: an illegal memory access was encountered" << "rank_failed";
    }

    static void everyLibrarysWordsForOutOfMemoryLeadToALeanerPlan() {
        QFETCH(const QString, words);
        const auto fail = [&](Rank& rank) { TORCH_CHECK(rank.index() == 0, words.toStdString()); };
        QTEST(QString::fromStdString(failureOf([&] { RankPool(cpuRanks(2)).run(fail); }).code), "code");
    }

    static void whatMovesToTheCpuIsSaidOnceAndIsNoStall() {
        PoolOptions options = simulatedRanks(1);
        std::vector<std::string> said;
        options.onWarning = options.onStall = [&](const Message& message) { said.push_back(message.code); };
        RankPool pool(options);
        pool.watch(std::chrono::seconds(2), options.onStall);
        int onCpu = 0;
        const auto decode = [&](at::Device device) {
            TORCH_CHECK(device.is_cpu(), "GET was unable to find an engine to execute this computation");
            if (++onCpu == 1) std::this_thread::sleep_for(std::chrono::milliseconds(3500));
        };
        for (int i = 0; i < 2; ++i) pool.run([&](Rank& rank) { rank.onDeviceOrCpu(decode); });
        QCOMPARE(onCpu, 2);
        QCOMPARE(said, std::vector<std::string>{"codec_on_cpu"});
    }

    static void cudaStartsWithSafeSettings() {
        for (const char* name : {"TORCH_FR_BUFFER_SIZE", "CUDA_DEVICE_ORDER"}) qunsetenv(name);
        QCOMPARE(failureOf([] { findCudaDevice({}); }).code, "cuda_unusable");
        QCOMPARE(qgetenv("TORCH_FR_BUFFER_SIZE"), "0");
        QCOMPARE(qgetenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
        QVERIFY(at::globalContext().allowBF16ReductionCuBLAS() !=
                at::CuBLASReductionOption::AllowReducedPrecisionWithSplitK);
    }

    static void measuredRatesAreRememberedAndPlannedWith() {
        const Scratch cache;
        const ScopedVariable home("XDG_CACHE_HOME", cache.path().c_str());
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings());
        const double guessed = planOf(setup).chosen.stepSeconds;
        RankPool pool(twoRanksOnOneCard());
        Json rates = measureRates(pool);
        QCOMPARE(rates.at(0), rates.at(1));
        rememberRates(setup.devices, rates);
        QCOMPARE(withRememberedRates(setup.devices)[0].rates.upload, rates[0].at("upload_bytes").get<double>());

        for (Json& rank : rates) rank["fp32_product_flops"] = 1;
        rememberRates(setup.devices, rates);
        QVERIFY(planOf(setup).chosen.stepSeconds > 1000 * guessed);

        const fs::path file = fs::directory_iterator(cacheFolder() / "rates")->path();
        Json later = readJsonFile(file);
        later["version"] = 2;
        for (const std::string& unusable : {later.dump(), std::string(R"({"version": 1})"), std::string("{")}) {
            writeFileAtomically(file, unusable);
            QCOMPARE(planOf(setup).chosen.stepSeconds, guessed);
        }
    }

    static void eachLeverCostsTimeAtItsOwnRate() {
        const SmallJob job;
        const auto slowdown = [&](const std::string& offload, double Rates::* rate) {
            JobSetup setup = JobSetup::from(job.settings(
                {"parallel.devices=1xH100", "parallel.checkpointing=full", "parallel.offload=" + offload}));
            const double before = planOf(setup).chosen.stepSeconds;
            setup.devices.front().rates.*rate = 1e3;
            return planOf(setup).chosen.stepSeconds / before;
        };
        QVERIFY(slowdown("['weights']", &Rates::upload) > 100);
        QVERIFY(slowdown("['activations']", &Rates::download) > 100);
        QVERIFY(slowdown("['optimizer']", &Rates::hostUpdates) > 100);
        QCOMPARE(slowdown("['weights']", &Rates::link), 1.0);
        QCOMPARE(slowdown("[]", &Rates::upload), 1.0);
    }

    static void whatTheLibrariesTakeIsMeasuredAndPlannedWith() {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings({"parallel.devices=2x24GiB"}));
        const PoolOptions ranks = simulatedRanks(2);
        simulator::setCapacity(0, 23LL << 30);
        simulator::setCapacity(1, 19LL << 30);
        probeHardware(setup, ranks);
        const Budget budget = planOf(setup).budget;
        for (const int sequence : {1, 2}) {
            QCOMPARE(budget.neededBytes(0, 0, sequence), 1LL << 30);
            QCOMPARE(budget.neededBytes(0, 1, sequence), 5LL << 30);
        }
    }

    /// NVIDIA/nccl issue 1685 measured 1.06 GB before the first all-to-all on eight H100s, and 4.34 GB after it.
    static void untilThenASplitOnNvLinkIsAllowedWhatOthersHaveMeasured() {
        const Budget budget{selectDevices("8xH100", {})};
        QVERIFY(budget.neededBytes(0, 0, 1) > 1.06e9 && budget.neededBytes(0, 0, 1) < 2e9);
        QVERIFY(budget.neededBytes(0, 0, 8) > 4.34e9 && budget.neededBytes(0, 0, 8) < 6e9);
    }

    static void offloadedActivationsPinWhatThePlanCounts() {
        SmallJob job;
        std::vector<std::int64_t> pinned;
        job.listener = [&](const Json& event) {
            if (event.at("event") == "step") pinned.push_back(simulator::pinnedBytes());
        };
        const std::int64_t before = simulator::pinnedBytes();
        // Clips and a picture take turns.
        job.train({"parallel.offload=['activations', 'weights']", "parallel.checkpointing=selective", "train.batch=2"},
                  [](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(2); });
        QCOMPARE(pinned, std::vector(6, before + job.column("plan", "pinned_bytes")[0].get<std::int64_t>()));
    }

    static void noStepCopiesToOrFromPageableMemory() {
        RandomWan wan;
        wan.precision.compute = at::kBFloat16;
        for (int levers = 0; levers < 16; ++levers) {
            wan.loraRank = levers < 8 ? 4 : 0;
            wan.optimizer.stateFormat = levers % 3 == 0 ? StateFormat::Int8 : StateFormat::Fp32;
            Strategy strategy = strategyOf(3, Checkpointing::Selective);
            strategy.offloadOptimizer = (levers & 1) != 0;
            strategy.offloadWeights = (levers & 2) != 0;
            strategy.offloadActivations = (levers & 4) != 0;
            const std::unique_ptr<Session> session = wan.start(simulatedRanks(2), strategy);
            const std::int64_t before = simulator::pageableCopies();
            const std::int64_t waits = simulator::hostWaits(0);
            session->step(wan.batch(1), 1e-3);
            QCOMPARE(simulator::pageableCopies(), before);
            if (!strategy.offloadOptimizer) QCOMPARE(simulator::hostWaits(0) - waits, 1);
        }
    }
};

const Suite<CardTests> kCardSuite;

}  // namespace danlu::test

#include "card_test.moc"
