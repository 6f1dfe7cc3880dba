#include <c10/core/StreamGuard.h>

#include <atomic>

#include "conformance/miniature.h"
#include "helpers/plan_checks.h"
#include "helpers/training_checks.h"
#include "nn/placement.h"
#include "runner/acceptance/outcome.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

constexpr std::int64_t kAmpleTapeBytes = std::int64_t{8} << 30;

/// Steps that are taken with tapes and without.
struct ReplayCourse {
    /// Its tapes get ample memory, unless its strategy says how much.
    acceptance::Recipe recipe;
    int cards = 1;
    std::vector<LossTerm> terms;
    /// Runs before each step.
    std::function<void(Session& session, int step)> before = [](Session& /*session*/, int /*step*/) {};
};

struct ReplayFindings {
    double distance = 0;
    /// By rank.
    std::vector<std::int64_t> replayed;
};

/// Each step has new values in the same shapes. Odd slots have shorter captions, and the other expert if there are two.
Batch recurringBatch(const Specimen& specimen, const ReplayCourse& course, int step) {
    const int samples = course.recipe.samples;
    Batch batch = acceptance::batchOf(specimen, samples, course.recipe.precision.compute, 4 * step);
    for (int slot = 0; slot < samples; ++slot) batch.experts[slot] = specimen.expertFor(slot % 2 == 0 ? 0.01 : 0.99);
    batch.terms = course.terms;
    return batch;
}

std::pair<Trajectory, std::vector<std::int64_t>> followCourse(const Specimen& specimen, const ReplayCourse& course,
                                                              std::int64_t tapeBytes) {
    const acceptance::Recipe& recipe = course.recipe;
    Strategy strategy = recipe.strategy;
    strategy.tapeBytes = tapeBytes;
    Session session(simulatedRanks(course.cards), strategy);
    const Component routed{withTokenRoute(specimen.component.network, recipe.route), specimen.component.weights};
    session.load(syntheticTrainee(routed, specimen.loss, recipe.precision, recipe.loraRank, recipe.adapter),
                 {.maxGradNorm = 1});
    Trajectory trajectory;
    for (int step = 0; step < recipe.steps; ++step) {
        course.before(session, step);
        const StepResult result = session.step(recurringBatch(specimen, course, step), 1e-3);
        trajectory.losses.insert(trajectory.losses.end(), result.losses.begin(), result.losses.end());
        trajectory.gradNorms.push_back(result.gradNorm);
    }
    trajectory.weights = gatherState(session, kMasterWeights);
    std::vector<std::int64_t> replayed(course.cards);
    session.run(
        [&](Rank& rank, Trainer& trainer) { replayed[rank.index()] = trainer.executor().tapes().replayedRounds(); });
    return {trajectory, replayed};
}

ReplayFindings compareCourse(const Specimen& specimen, const ReplayCourse& course) {
    const std::int64_t asked = course.recipe.strategy.tapeBytes;
    const auto [trajectory, replayed] = followCourse(specimen, course, asked > 0 ? asked : kAmpleTapeBytes);
    const Trajectory plain = followCourse(specimen, course, 0).first;
    const bool isSame = trajectory.losses == plain.losses && trajectory.gradNorms == plain.gradNorms;
    return {isSame ? distance(trajectory.weights, plain.weights) : INFINITY, replayed};
}

/// The same operations run in the same order, so not even rounding may differ.
#define VERIFY_REPLAYED(findings, ...)                              \
    do {                                                            \
        const ReplayFindings found = (findings);                    \
        QCOMPARE(Json(found.replayed), Json::array({__VA_ARGS__})); \
        QCOMPARE(found.distance, 0.0);                              \
    } while (false)

/// The first card's recorder, with a fault in one of its stretches.
class FaultyRecorder final : public Recorder {
public:
    using Fault = std::function<Replay(Recorder& sound, const std::function<void()>& work)>;

    static inline std::atomic<int> faults = 0;

    /// The first stretch only makes room for the inputs.
    static void installAt(int stretch, Fault fault) {
        faultyStretch = stretch;
        currentFault = std::move(fault);
        faults = 0;
        install(c10::kPrivateUse1, [](at::Device device) -> std::unique_ptr<Recorder> {
            return device.index() == 0 ? std::make_unique<FaultyRecorder>(device) : simulator::recorder(device);
        });
    }

    explicit FaultyRecorder(at::Device device) : m_sound(simulator::recorder(device)) {}

    Replay record(const std::function<void()>& work) override {
        if (++m_stretches != faultyStretch) return m_sound->record(work);
        ++faults;
        return currentFault(*m_sound, work);
    }
    [[nodiscard]] Tensor placeOf(const Tensor& tensor) const override { return m_sound->placeOf(tensor); }

private:
    static inline int faultyStretch = 0;
    static inline Fault currentFault;

    std::unique_ptr<Recorder> m_sound;
    int m_stretches = 0;
};

Recorder::Replay takeMuchMemory(Recorder& sound, const std::function<void()>& work) {
    return sound.record([&] {
        work();
        std::ignore = at::empty({16 << 20}, at::dtype(at::kByte).device(simulator::device(0)));
    });
}

Recorder::Replay failAsDriversMay(Recorder& sound, const std::function<void()>& work) {
    return sound.record([&] {
        work();
        TORCH_CHECK(false, "operation not permitted when stream is capturing");
    });
}

Recorder::Replay loseTheStretch(Recorder& sound, const std::function<void()>& work) {
    sound.record(work);
    return {};
}

/// What the host launches for one more block of Wan, in the fourth step of a LoRA.
std::int64_t launchesOfBlock(std::int64_t tapeBytes) {
    const auto launchesWith = [&](int blocks) {
        RandomWan wan(Json{{"num_layers", blocks}});
        wan.buckets = {{1, 6, 6}};
        Strategy strategy{.tapeBytes = tapeBytes};
        strategy.checkpointAll(Checkpointing::Selective);
        std::int64_t launches = 0;
        wan.start(simulatedRanks(1), strategy)->run([&](Rank& /*rank*/, Trainer& trainer) {
            for (int step = 0; step < 4; ++step) {
                simulator::launchesOfThread() = 0;
                trainer.step(wan.batch(0), 1e-3);
            }
            launches = simulator::launchesOfThread();
        });
        return launches;
    };
    return launchesWith(3) - launchesWith(2);
}

}  // namespace

class ConformanceReplayTests : public QObject {
    Q_OBJECT

    static void addRowsFor(const std::vector<std::string>& names) {
        QTest::addColumn<int>("miniature");
        for (const std::string& name : names) {
            const auto found = std::ranges::find(allMiniatures(), name, &Miniature::name);
            QTest::newRow(name.c_str()) << static_cast<int>(found - allMiniatures().begin());
        }
    }

    static bool planSays(const std::vector<std::string>& settings, const char* reason = "plan.replay") {
        const Json plan = planByName(Assignments{"model.path=Wan-AI/Wan2.1-T2V-1.3B", "parallel.devices=1xH100",
                                                 "parallel.host_memory=128GiB", "data.frames=1", "data.width=256",
                                                 "data.height=256", "train.batch=1", "preview.every=0"} +
                                     settings);
        if (plan.at("fits") != true) throw std::runtime_error("The job does not fit");
        return givesReason(plan, reason);
    }

private Q_SLOTS:
    static void cleanup() { Recorder::install(c10::kPrivateUse1, simulator::recorder); }

    static void aSimulatedReplayKnowsOnlyAddressesAndConstants() {
        simulator::reset();
        const at::Device device = simulator::device(0);
        const std::unique_ptr<Recorder> recorder = Recorder::of(device);
        const Tensor sum = at::ones({2}, device);
        Tensor x = at::ones({2}, device);
        const Tensor factor = at::scalar_tensor(3);
        const Recorder::Replay replay = recorder->record([&] { sum.add_(x * factor); });
        QVERIFY(sum.cpu().equal(at::ones({2})));
        x.fill_(2);
        factor.fill_(100);
        replay();
        QVERIFY(sum.cpu().equal(at::full({2}, 7.0F)));

        const SideStream side(device);
        const std::vector<std::function<void()>> forbidden{
            [&] { std::ignore = x[0].item<float>(); }, [&] { std::ignore = x.cpu(); },
            [&] { upload(at::ones({2}), device); }, [&] { std::ignore = side.run([] {}); },
            [&] {
                const c10::OptionalStreamGuard guard(newStream(device));
                x.neg_();
            }};
        for (const std::function<void()>& work : forbidden)
            QVERIFY_THROWS_EXCEPTION(c10::Error, recorder->record(work));
        x.reset();
        QVERIFY_THROWS_EXCEPTION(c10::Error, replay());
    }

    /// A kind of round runs plainly twice, so with one round a step, two of four are replayed.
    static void aLoraOnOneCard_data() { addMiniatureRows(); }
    static void aLoraOnOneCard() {
        const int turn = currentIndex();
        const acceptance::Recipe recipe{
            .strategy = strategyOf(0, static_cast<Checkpointing>(turn % 3)), .loraRank = 3, .samples = 1, .steps = 4};
        VERIFY_REPLAYED(compareCourse(currentSpecimen(), {recipe}), 2);
    }

    /// Two samples share a round. The miniatures take stages, offloading and checkpointing in turn.
    static void aFullFinetuneOnTwoCards_data() { addMiniatureRows(); }
    static void aFullFinetuneOnTwoCards() {
        const int turn = currentIndex();
        acceptance::Recipe recipe{
            .strategy = strategyOf(turn % 3 == 1 ? 0 : 3, static_cast<Checkpointing>((turn + 1) % 3)),
            .samples = 3,
            .steps = 4};
        recipe.strategy.offloadWeights = turn % 3 == 0;
        recipe.strategy.offloadOptimizer = turn % 3 == 0;
        recipe.strategy.microBatch = 2;
        const ReplayFindings findings = compareCourse(currentSpecimen(), {recipe, 2});
        QVERIFY(findings.replayed.front() >= 2);
        QCOMPARE(findings.distance, 0.0);
    }

    /// The first card has two rounds a step, and the others have no sample in the second.
    static void everyStageOnThreeCards_data() { addRowsFor({"wan"}); }
    static void everyStageOnThreeCards() {
        const Specimen specimen = currentSpecimen();
        for (int stage = 0; stage <= 3; ++stage) {
            acceptance::Recipe recipe{.strategy = strategyOf(stage, Checkpointing::Selective),
                                      .loraRank = stage == 2 ? 0 : 3,
                                      .samples = 4,
                                      .steps = 3};
            recipe.strategy.offloadWeights = stage % 3 == 0;
            const ReplayFindings findings = compareCourse(specimen, {recipe, 3});
            QVERIFY(findings.replayed[0] >= 2);
            QCOMPARE(findings.replayed[2], 1);
            QCOMPARE(findings.distance, 0.0);
        }
    }

    static void bucketsTakeTurns() {
        RandomWan wan;
        wan.buckets = {{2, 6, 6}, {1, 2, 6}};
        const std::unique_ptr<Session> session = wan.start(simulatedRanks(1), {.tapeBytes = kAmpleTapeBytes});
        const Trajectory replayed = wan.follow(*session, 6);
        QVERIFY(session->firstTrainer().executor().tapes().replayedRounds() >= 4);
        QCOMPARE(replayed.distanceTo(wan.follow(simulatedRanks(1), {}, 6)), 0.0);
    }

    static void eachExpertHasItsOwnTapes_data() { addRowsFor({"wan t2v experts"}); }
    static void eachExpertHasItsOwnTapes() {
        Specimen specimen = currentSpecimen();
        // With captions of one token, the two rounds differ in nothing else.
        for (auto& [name, text] : specimen.placeholder.text) text = text.narrow(0, 0, 1);
        VERIFY_REPLAYED(compareCourse(specimen, {{.strategy = {.stage = 3}, .loraRank = 3, .steps = 4}}), 4);
    }

    static void aNewLossScaleReplacesTheTapes_data() { addRowsFor({"wan"}); }
    static void aNewLossScaleReplacesTheTapes() {
        std::vector<std::int64_t> held;
        const auto setScale = [&](Session& session, int step) {
            session.run([&](Rank& rank, Trainer& trainer) {
                trainer.lossScale() = {step / 3 % 2 == 0 ? 4.0 : 16.0};
                held.push_back(rank.liveBytes());
            });
        };
        const acceptance::Recipe recipe{.precision = {at::kHalf}, .loraRank = 3, .samples = 1, .steps = 7};
        VERIFY_REPLAYED(compareCourse(currentSpecimen(), {.recipe = recipe, .before = setScale}), 5);
        QVERIFY(held.at(3) > held.at(2));
        QCOMPARE(held.at(6), held.at(3));
    }

    /// MiniMax-H3 has the guidance loss too. Their passes without gradients run plainly, between the replays.
    static void preservationAndGuidance_data() { addRowsFor({"zimage", "minimax"}); }
    static void preservationAndGuidance() {
        Specimen specimen = currentSpecimen();
        if (currentMiniature().name == "minimax") {
            specimen.placeholder.guidance = 3;
            specimen.placeholder.blankText = specimen.placeholder.text;
        }
        const ReplayCourse course{{.loraRank = 3, .steps = 4}, 1, {LossTerm::Teaching, LossTerm::PreservingCaptions}};
        VERIFY_REPLAYED(compareCourse(specimen, course), 4);
    }

    static void aPreviewFreesTheTapesAndTheyAreRecordedAgain_data() { addRowsFor({"krea2"}); }
    static void aPreviewFreesTheTapesAndTheyAreRecordedAgain() {
        const Specimen specimen = currentSpecimen();
        std::vector<std::int64_t> freed;
        const auto preview = [&](Session& session, int step) {
            if (step != 3) return;
            const Batch batch = acceptance::batchOf(specimen, 1, at::kFloat);
            session.evaluate(batch);
            session.run([&](Rank& rank, Trainer& trainer) {
                const std::int64_t before = rank.liveBytes();
                trainer.executor().infer({.inputs = batch.load(std::array{0}, rank), .generates = true},
                                         specimen.result);
                freed.push_back(before - rank.liveBytes());
            });
        };
        VERIFY_REPLAYED(
            compareCourse(specimen, {.recipe = {.loraRank = 3, .samples = 1, .steps = 5}, .before = preview}), 3);
        QVERIFY(freed.at(0) > 0);
        QCOMPARE(freed.at(1), 0);
    }

    static void otherAdaptersAndQuantisedBases_data() { addRowsFor({"hunyuan"}); }
    static void otherAdaptersAndQuantisedBases() {
        const Specimen specimen = currentSpecimen();
        for (const auto& [kind, precision] :
             {std::pair(AdapterKind::Lokr, Precision{at::kBFloat16, BaseFormat::Nf4Blocks}),
              std::pair(AdapterKind::Dora, Precision{at::kFloat, BaseFormat::Int8Rows, Products::EightBit})}) {
            const acceptance::Recipe recipe{
                .precision = precision, .loraRank = 3, .samples = 1, .steps = 4, .adapter = kind};
            VERIFY_REPLAYED(compareCourse(specimen, {recipe}), 2);
        }
    }

    static void aRoundThatUploadsIsNeverRecorded_data() { addRowsFor({"wan"}); }
    static void aRoundThatUploadsIsNeverRecorded() {
        static std::atomic<int> recorders = 0;
        Recorder::install(c10::kPrivateUse1, [](at::Device device) {
            ++recorders;
            return simulator::recorder(device);
        });
        // With the same keys in every step, only the upload stands in the way.
        Specimen specimen = currentSpecimen();
        specimen.trainingInputs = [usual = specimen.trainingInputs](std::span<const Example> examples,
                                                                    const Placement& placement) {
            TensorMap inputs = usual(examples, placement);
            inputs[kRoutingKeys] = at::ones({1}, at::kLong);
            return inputs;
        };
        VERIFY_REPLAYED(
            compareCourse(specimen, {{.loraRank = 3, .samples = 1, .steps = 4, .route = {.skipping = 0.5}}}), 0);
        QCOMPARE(recorders.load(), 0);
    }

    static void aRankThatCannotRecordGoesOnPlainly_data() { addRowsFor({"wan"}); }
    static void aRankThatCannotRecordGoesOnPlainly() {
        const Specimen specimen = currentSpecimen();
        const acceptance::Recipe cramped{.strategy = {.tapeBytes = 1 << 20}, .samples = 1, .steps = 4};
        VERIFY_REPLAYED(compareCourse(specimen, {cramped}), 0);
        // With this much, a recording begins, and then turns out to have taken more.
        FaultyRecorder::installAt(2, takeMuchMemory);
        const acceptance::Recipe outgrown{.strategy = {.tapeBytes = 72 << 20}, .samples = 1, .steps = 4};
        VERIFY_REPLAYED(compareCourse(specimen, {outgrown}), 0);
        // By then, gradients have been added.
        FaultyRecorder::installAt(12, failAsDriversMay);
        VERIFY_REPLAYED(compareCourse(specimen, {{.strategy = {.stage = 3}, .steps = 4}, 2}), 0, 2);
        QCOMPARE(FaultyRecorder::faults.load(), 1);
    }

    static void aReplayedBlockTakesUnderATenthOfTheLaunches() {
        const std::int64_t replayed = launchesOfBlock(kAmpleTapeBytes);
        const std::int64_t plain = launchesOfBlock(0);
        qInfo() << "Launches of a block:" << plain << "plainly, and" << replayed << "replayed";
        QVERIFY(replayed > 0 && 10 * replayed < plain);
    }

    static void aRehearsalGivesUpTapesThatChangeTheResult() {
        const RandomWan wan;
        const Trajectory expected = wan.follow(simulatedRanks(2), {}, 4);
        for (const bool isSound : {true, false}) {
            if (!isSound) FaultyRecorder::installAt(3, loseTheStretch);
            const std::unique_ptr<Session> session = wan.start(simulatedRanks(2), {.tapeBytes = kAmpleTapeBytes});
            const TapeLibrary& tapes = session->firstTrainer().executor().tapes();
            QCOMPARE(session->confirmReplay(wan.batch(1), wan.batch(0), session->rehearse(wan.batch(0))), isSound);
            const std::int64_t rehearsed = tapes.replayedRounds();
            QVERIFY(rehearsed > 0);
            QCOMPARE(wan.follow(*session, 4).distanceTo(expected), 0.0);
            QCOMPARE(tapes.replayedRounds() > rehearsed, isSound);
        }
    }

    static void theAcceptanceRunNoticesWhenNothingIsReplayed_data() { addRowsFor({"wan t2v experts"}); }
    static void theAcceptanceRunNoticesWhenNothingIsReplayed() {
        const Specimen specimen = currentSpecimen();
        const acceptance::Testbed testbed("cpu:1", true, {});
        QCOMPARE(verdictOnReplay(specimen, simulatedRanks(1), testbed).at("passed"), true);
        Recorder::install(c10::kPrivateUse1, [](at::Device /*device*/) { return std::unique_ptr<Recorder>(); });
        const Json verdict = verdictOnReplay(specimen, simulatedRanks(1), testbed);
        QVERIFY(verdict.at("passed") == false && verdict.at("distance") == 0);
    }

    static void thePlannerReplaysSmallSamplesWhereThereIsRoom() {
        QVERIFY(planSays({}));
        QVERIFY(!planSays({"parallel.replay=off"}));
        const Assignments clips{"data.frames=81", "data.width=832", "data.height=480"};
        QVERIFY(!planSays(clips));
        QVERIFY(planSays(clips + Assignments{"parallel.checkpointing=full", "parallel.replay=on"}));
        QVERIFY(!planSays({"parallel.devices=1x5GiB", "parallel.offload=[]", "parallel.replay=on"}));
        const Assignments split{"parallel.devices=2xH100", "parallel.sequence=2", "parallel.replay=on"};
        QVERIFY(!planSays(split) && planSays(split, "plan.replay_impossible"));
    }
};

const Suite<ConformanceReplayTests> kConformanceReplaySuite;

}  // namespace danlu::test

#include "conformance_replay_test.moc"
