#include "base/installation.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "models/api/video_model.h"
#include "models/catalogue.h"
#include "models/shared/umt5.h"
#include "nn/autograd.h"
#include "nn/residual.h"
#include "plan/strategies.h"
#include "simulator/simulator.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "train/checkpoints/checkpoint.h"

namespace danlu::test {

/// Each lever saves what it should and leaves the result alone. The ranks are on the simulated accelerator, which also
/// checks every stream wait.
class MemoryLeverTests : public QObject {
    Q_OBJECT

    static constexpr int kBlocks = 12;
    static constexpr int kWidth = 96;
    static constexpr int kTokens = 3 * 8 * 8;

    struct Outcome {
        Trajectory trajectory;
        double residentBytes = 0;
        double stepBytes = 0;
    };

    static RandomWan deepWan(int loraRank) {
        RandomWan wan({{"attention_head_dim", kWidth / 3}, {"ffn_dim", 4 * kWidth}, {"num_layers", kBlocks}});
        wan.buckets = {{3, 16, 16}, {3, 16, 16}};
        wan.loraRank = loraRank;
        return wan;
    }

    static Outcome measure(const RandomWan& wan, int ranks, const Strategy& strategy) {
        const std::unique_ptr<Session> session = wan.start(simulatedRanks(ranks), strategy);
        Outcome outcome;
        session->run([&](Rank& rank, Trainer&) {
            if (rank.index() == 0) outcome.residentBytes = static_cast<double>(rank.liveBytes());
        });
        outcome.trajectory = wan.follow(*session, 2);
        outcome.stepBytes = static_cast<double>(session->peakBytes()[0]) - outcome.residentBytes;
        return outcome;
    }

    /// Of the parameters that pass the test, in the whole network and in its largest unit.
    static std::pair<double, double> bytesOf(const RandomWan& wan, const std::function<bool(const Parameter&)>& test) {
        double total = 0;
        double largest = 0;
        for (const auto& unit : syntheticTrainee(wan.component, flowLoss(), wan.precision, wan.loraRank).parameters) {
            double bytes = 0;
            for (const Parameter& parameter : unit)
                bytes += test(parameter) ? static_cast<double>(parameter.bytes()) : 0;
            total += bytes;
            largest = std::max(largest, bytes);
        }
        return {total, largest};
    }

    static bool always(const Parameter& /*parameter*/) { return true; }

    /// Padding and the allocator's rounding account for a few percent.
    static bool isAbout(double measured, double expected) {
        if (std::abs(measured / expected - 1) < 0.06) return true;
        qWarning() << "measured" << measured << "expected" << expected;
        return false;
    }

private Q_SLOTS:
    static void stageThreeOnFourRanksHoldsAtMostThirtyPercent() {
        for (const int loraRank : {16, 0}) {
            RandomWan wan = deepWan(loraRank);
            wan.buckets = {{1, 2, 2}};
            const double gathered = 2 * (bytesOf(wan, always).second + bytesOf(wan, &Parameter::trainable).second);
            const double share =
                (measure(wan, 4, {.stage = 3}).residentBytes - gathered) / measure(wan, 1, {}).residentBytes;
            qInfo() << "LoRA rank" << loraRank << "share" << share;
            VERIFY_AT_MOST(share, 0.30);
        }
    }

    static void offloadOfOptimizerState() {
        const RandomWan wan = deepWan(0);
        const Outcome plain = measure(wan, 2, {.stage = 2});
        const Outcome lean = measure(wan, 2, {.stage = 2, .offloadOptimizer = true});
        // Two moments, half of each on this rank.
        QVERIFY(isAbout(plain.residentBytes - lean.residentBytes, bytesOf(wan, always).first));
        VERIFY_AT_MOST(lean.trajectory.distanceTo(plain.trajectory), kParityTolerance);
    }

    static void offloadOfWeights() {
        const RandomWan wan = deepWan(4);
        const Outcome plain = measure(wan, 2, {});
        const Outcome lean = measure(wan, 2, {.offloadWeights = true});
        const auto [frozen, largestUnit] = bytesOf(wan, [](const Parameter& each) { return !each.trainable; });
        QVERIFY(isAbout(plain.residentBytes - lean.residentBytes, frozen - 2 * largestUnit));
        VERIFY_AT_MOST(lean.trajectory.distanceTo(plain.trajectory), kParityTolerance);

        std::atomic<std::int64_t> inRam = 0;
        wan.start(cpuRanks(4), {.offloadWeights = true})->run([&](Rank& rank, Trainer&) {
            inRam += rank.hostMemory->live();
        });
        QVERIFY2(isAbout(static_cast<double>(inRam), frozen), "RAM holds one copy between all ranks");
    }

    static void checkpointingAndOffloadOfActivations() {
        const RandomWan wan = deepWan(4);
        Strategy offloading = strategyOf(0, Checkpointing::Selective);
        offloading.offloadActivations = true;
        const Outcome none = measure(wan, 1, {});
        const Outcome selective = measure(wan, 1, strategyOf(0, Checkpointing::Selective));
        const Outcome full = measure(wan, 1, strategyOf(0, Checkpointing::Full));
        const Outcome offloaded = measure(wan, 1, offloading);

        // A block keeps its input, and if selective the results of two attentions, each with a log-sum-exp per head.
        const double input = kTokens * kWidth * sizeof(float);
        const double attention = 2 * (input + kTokens * 3 * sizeof(float));
        VERIFY_AT_MOST(selective.stepBytes, none.stepBytes / 2);
        QVERIFY(isAbout(selective.stepBytes - full.stepBytes, (kBlocks - 1) * attention));
        // The block in hand and the one being fetched stay on the device.
        QVERIFY(isAbout(selective.stepBytes - offloaded.stepBytes, (kBlocks - 2) * (input + attention)));
        for (const Outcome* lean : {&selective, &full, &offloaded}) {
            VERIFY_AT_MOST(lean->trajectory.distanceTo(none.trajectory), kParityTolerance);
        }
    }

    static void sequenceSplitOfTokensAndHeadsThatDoNotDivide() {
        RandomWan wan({{"num_attention_heads", 12}, {"num_layers", 2}});
        wan.buckets = {{7, 22, 26}};
        const Outcome whole = measure(wan, 1, {});
        for (const int ranks : {2, 4, 8}) {
            const Outcome split = measure(wan, ranks, {.stage = 3, .sequence = ranks});
            VERIFY_AT_MOST(split.trajectory.distanceTo(whole.trajectory), kParityTolerance);
            // Attention's output is held in both arrangements, and eight ranks pad 12 heads to 16.
            VERIFY_AT_MOST(split.stepBytes, 1.5 * whole.stepBytes / ranks);
        }
    }

    static void feedForwardInChunksEqualsThePlainOneInAFractionOfTheMemory() {
        constexpr std::int64_t kLong = 2051;
        constexpr std::int64_t kWide = 512;
        TensorMap tensors;
        std::vector<Tensor> leaves;
        for (const auto& [name, shape] : std::map<std::string, Shape>{{"x", {2, kLong, 8}},
                                                                      {"input", {2, kLong, 8}},
                                                                      {"gate", {2, 1, 8}},
                                                                      {"up.weight", {kWide, 8}},
                                                                      {"up.bias", {kWide}},
                                                                      {"down.weight", {8, kWide}},
                                                                      {"down.bias", {8}}}) {
            tensors[name] = leaves.emplace_back(Random(1).at(name).normal(shape).requires_grad_());
        }
        const Weights w(tensors);
        const Tensor upstream = Random(2).normal({2, kLong, 8});
        const Tensor hidden = at::gelu(at::linear(w["input"], w["up.weight"], w["up.bias"]), "tanh");
        const std::vector<Tensor> expected = differentiate(
            {w["x"] + w["gate"] * at::linear(hidden, w["down.weight"], w["down.bias"])}, {upstream}, leaves);

        installCountingAllocators();
        const auto account = std::make_shared<MemoryAccount>();
        const ChargeTo charged(account);
        const Pass pass{.phase = Pass::Phase::Recomputing};
        const Tensor output = closeWithFeedForward(w["x"], w["input"], w["gate"], Linear(w.in("up"), pass),
                                                   Linear(w.in("down"), pass), pass);
        const std::vector<Tensor> gradients = differentiate({output}, {upstream}, leaves);
        // The plain backward holds three wide tensors at once; this one holds an eighth of each.
        VERIFY_AT_MOST(account->peak(), 1.15 * 3 * hidden.nbytes() / 8);
        for (std::size_t i = 0; i < leaves.size(); ++i) {
            VERIFY_AT_MOST(((gradients[i] - expected[i]).norm() / expected[i].norm()).item<double>(), 1e-5);
        }
    }

    static void halfPrecisionHalvesFrozenWeightsAndCheckpoints() {
        RandomWan wan = deepWan(1);
        const Strategy strategy = strategyOf(0, Checkpointing::Selective);
        const Outcome plain = measure(wan, 1, strategy);
        wan.precision.compute = at::kHalf;
        const Outcome half = measure(wan, 1, strategy);
        const double frozen =
            bytesOf(wan, [](const Parameter& each) { return each.type == at::kHalf && !each.trainable; }).first;
        QVERIFY(isAbout(plain.residentBytes - half.residentBytes, frozen));
        // Norms still work in fp32.
        VERIFY_AT_MOST(half.stepBytes, 0.6 * plain.stepBytes);
    }

    static void fp8Base() {
        RandomWan wan = deepWan(4);
        const Outcome plain = measure(wan, 1, {});
        wan.precision.base = BaseFormat::Fp8Rows;
        const Outcome lean = measure(wan, 1, {});
        const double stored = bytesOf(wan, [](const Parameter& each) { return each.type == at::kFloat8_e4m3fn; }).first;
        QVERIFY(isAbout(plain.residentBytes - lean.residentBytes, 3 * stored));
        VERIFY_AT_MOST(lean.trajectory.distanceTo(plain.trajectory), 5e-2);
    }

    static void eightBitAdam() {
        RandomWan wan({{"attention_head_dim", 32}, {"ffn_dim", 384}});
        wan.loraRank = 0;
        const double plainBytes = measure(wan, 1, {}).residentBytes;
        const Trajectory plain = wan.follow(cpuRanks(1), {}, 10);
        wan.optimizer.stateFormat = StateFormat::Int8;
        QVERIFY(isAbout(plainBytes - measure(wan, 1, {}).residentBytes, 1.5 * bytesOf(wan, always).first));
        VERIFY_AT_MOST(wan.follow(cpuRanks(2), {.stage = 3}, 10).distanceTo(plain), 1e-2);
    }

    static void halfPrecisions() {
        for (const int loraRank : {4, 0}) {
            RandomWan wan;
            wan.loraRank = loraRank;
            const Trajectory exact = wan.follow(cpuRanks(1), {}, 4);
            for (const auto& [type, tolerance] : {std::pair(at::kBFloat16, 3e-2), std::pair(at::kHalf, 5e-3)}) {
                wan.precision.compute = type;
                VERIFY_AT_MOST(
                    wan.follow(simulatedRanks(2), strategyOf(3, Checkpointing::Selective), 4).distanceTo(exact),
                    tolerance);
            }
        }
    }

    static void anOverflowingLossScaleIsLoweredWithoutLosingTheStep() {
        RandomWan wan;
        const Trajectory exact = wan.follow(cpuRanks(1), {}, 2);
        wan.precision.compute = at::kHalf;
        const std::unique_ptr<Session> session = wan.start(cpuRanks(2), {.stage = 2});
        session->run([](Rank&, Trainer& trainer) { trainer.lossScale().value = 0x1p26; });
        VERIFY_AT_MOST(wan.follow(*session, 2).distanceTo(exact), 5e-3);
        VERIFY_AT_MOST(session->firstTrainer().lossScale().value, 0x1p22);
    }

    static void aDecoderThatDoesNotFitWorksInTiles() {
        const std::unique_ptr<Model> model = openModel({starterModelFolder()});
        const Frames clip = decodeFrames(scanDataset(starterDatasetFolder()).items.front().path, {5, 128, 192}, 16);
        const Tensor latents = videoModel(*model).encodeMedia(clip, {}).at("latents").unsqueeze(0);
        std::int64_t peak = 0;
        const auto decodeWithin = [&](std::int64_t capacity) {
            RankPool pool(simulatedRanks(1));
            simulator::setCapacity(0, capacity);
            Tensor video;
            pool.run([&](Rank& rank) {
                video = videoModel(*model).decode(latents, {rank.device});
                peak = rank.peakBytes();
            });
            return video;
        };
        const Tensor whole = decodeWithin(simulator::kUnlimited);
        // Less than three of 255 levels on average.
        VERIFY_AT_MOST((decodeWithin(peak / 2) - whole).abs().mean().item<double>(), 0.02);
    }

    static void anEncoderStreamsThroughADeviceTooSmallForIt() {
        const Umt5Config config = Umt5Config::parse(
            {{"vocab_size", 50}, {"d_model", 64}, {"d_kv", 16}, {"num_heads", 4}, {"d_ff", 128}, {"num_layers", 12}});
        const Component encoder = withRandomWeights(umt5Network(config), Random(2));
        std::int64_t bytes = 0;
        for (const std::string& name : encoder.weights->names()) bytes += encoder.weights->tensor(name).numel() * 4;
        const TensorMap inputs{{"ids", at::arange(9).unsqueeze(0)}};
        simulator::reset(bytes / 6);
        QVERIFY(runStreamed(encoder, {inputs}, {simulator::device(0)})[0].at("text").allclose(
            runStreamed(encoder, {inputs}, {})[0].at("text"), 1e-4, 1e-5));
    }

    static void loadingAndSavingHoldOneUnitAtATime() {
        const RandomWan wan = deepWan(0);
        const double unit = bytesOf(wan, always).second;
        const Scratch scratch;
        std::array<std::int64_t, 4> extraBytes{};
        wan.start(cpuRanks(4), {.stage = 3})->run([&](Rank& rank, Trainer& trainer) {
            if (const auto writer = handOverTrainingState(scratch.path(), trainer, rank)) writer->commit();
            // Both peaks reach back to before the weights were loaded.
            extraBytes.at(rank.index()) = rank.peakBytes() - rank.liveBytes() + rank.hostMemory->peak();
        });
        // Rank 0 also checks the unit for NaNs, which takes more than its size again.
        VERIFY_AT_MOST(extraBytes[0], 3 * unit);
        VERIFY_AT_MOST(extraBytes[1], 1.06 * unit);
        QVERIFY(
            finalWeights(scratch.path())("proj_out.weight").equal(wan.component.weights->tensor("proj_out.weight")));
    }

    static void memoryDoesNotGrowFromStepToStep() {
        const RandomWan wan;
        Strategy strategy = strategyOf(3, Checkpointing::Selective);
        strategy.offloadActivations = true;
        const std::unique_ptr<Session> session = wan.start(cpuRanks(2), strategy);
        std::set<std::pair<std::int64_t, std::int64_t>> levels;
        for (int step = 1; step <= 30; ++step) {
            session->step(wan.batch(step), 1e-3);
            session->run([&](Rank& rank, Trainer&) {
                if (rank.index() == 0) levels.emplace(rank.liveBytes(), rank.hostMemory->live());
            });
        }
        QCOMPARE(levels.size(), 1U);
    }

    static void aSteadyStepWaitsForTheDeviceOnce() {
        const RandomWan wan;
        for (int stage = 0; stage <= 3; ++stage) {
            Strategy strategy = strategyOf(stage, Checkpointing::Selective);
            strategy.sequence = 2;
            const std::unique_ptr<Session> session = wan.start(simulatedRanks(4), strategy);
            session->step(wan.batch(1), 1e-3);
            const std::int64_t before = simulator::hostWaits(0);
            session->step(wan.batch(2), 1e-3);
            QCOMPARE(simulator::hostWaits(0) - before, 1);
        }
    }

    static void aMissingStreamWaitIsCaught() {
        const auto gatherAndRead = [](bool waits) {
            RankPool(simulatedRanks(2)).run([&](Rank& rank) {
                const Tensor buffer = rank.allocate(8, at::kFloat).zero_();
                const Fence gathered = rank.side.run([&] { rank.world.allGather("weights", {buffer}); });
                if (waits) gathered.wait(rank.device);
                std::ignore = buffer.sum();
            });
        };
        QCOMPARE(failureOf([&] { gatherAndRead(true); }).code, "no error");
        QCOMPARE(failureOf([&] { gatherAndRead(false); }).code, "rank_failed");
    }

    /// Images and clips are mixed, and no size divides by the ranks.
    static void randomPlansFollowOneRank() {
        const int cases = qEnvironmentVariableIsSet("DANLU_LONG_TESTS") ? 400 : 40;
        for (int seed = 0; seed < cases; ++seed) {
            int draws = 0;
            const auto below = [&](int limit) { return static_cast<int>(Random(seed).at(++draws).bits() % limit); };
            RandomWan wan({{"num_attention_heads", 1 + below(5)}, {"ffn_dim", 17 + below(30)}});
            wan.loraRank = 3 * below(2);
            wan.buckets.resize(1 + below(5));
            const int ranks = 1 + below(8);
            Strategy strategy{below(4),      below(3),      below(3),      below(2) == 1,
                              below(2) == 1, below(2) == 1, 1 << below(4), 1 + below(3)};
            while (ranks % strategy.sequence != 0) strategy.sequence /= 2;
            const double distance =
                wan.follow(simulatedRanks(ranks), strategy, 2).distanceTo(wan.follow(cpuRanks(1), {}, 2));
            QVERIFY2(distance <= kParityTolerance,
                     c10::str("seed ", seed, ", ", ranks, " ranks, ", toSettings(strategy, 3).dump(), ": ", distance)
                         .c_str());
        }
    }
};

const Suite<MemoryLeverTests> kMemoryLeverSuite;

}  // namespace danlu::test

#include "memory_levers_test.moc"
