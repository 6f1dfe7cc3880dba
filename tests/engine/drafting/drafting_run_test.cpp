#include "drafting/drafting_run.h"

#include <QTest>
#include <latch>
#include <set>

#include "dataset/item_name.h"
#include "drafting/dataset_lock.h"
#include "drafting/device_choice.h"
#include "simulator/simulator.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

/// The runner, with a model that writes each piece's name.
class DraftingRunTests : public QObject {
    Q_OBJECT

    struct Behaviour {
        std::string word = "Heard";
        int batch = 1;
        /// The piece of a long recording that it leaves out.
        std::optional<std::size_t> passedOver;
        /// Called with each batch, before its work.
        std::function<void(std::span<const drafting::Piece>, at::Device)> onBatch;
        std::atomic<int> pieces = 0;
    };

    class Namer final : public drafting::Drafter {
    public:
        Namer(Behaviour& behaviour, at::Device device) : m_behaviour(&behaviour), m_device(device) {}

        [[nodiscard]] int batchSize() const override { return m_behaviour->batch; }
        std::vector<drafting::PieceText> draft(std::span<const drafting::Piece> pieces,
                                               const drafting::StopCheck& checkStop) override {
            if (m_behaviour->onBatch) m_behaviour->onBatch(pieces, m_device);
            checkStop();
            std::vector<drafting::PieceText> texts;
            for (const auto& [item, range] : pieces) {
                const std::string text = m_behaviour->word + " " + item->path.stem().string();
                texts.push_back({{{text, range.startSeconds, range.startSeconds + range.seconds, 0.5}}});
                ++m_behaviour->pieces;
            }
            return texts;
        }

    private:
        Behaviour* m_behaviour;
        at::Device m_device;
    };

    class Naming final : public drafting::DraftingMethod {
    public:
        explicit Naming(Behaviour& behaviour) : m_behaviour(&behaviour) {}

        [[nodiscard]] std::string modelName() const override { return "namer"; }
        [[nodiscard]] Json options() const override { return m_behaviour->word; }
        [[nodiscard]] drafting::DeviceNeeds needs() const override { return {}; }
        [[nodiscard]] std::unique_ptr<drafting::Drafter> load(const drafting::DraftingDevice& device,
                                                              const Dataset& /*dataset*/) const override {
            return std::make_unique<Namer>(*m_behaviour, device.placement.device);
        }
        [[nodiscard]] std::vector<TimeRange> piecesOf(const DatasetItem& item) const override {
            if (item.seconds() < 30) return {rangeOf(item)};
            return {{0, 10}, {10, 10}, {20, 10}, {30, 10}};
        }
        [[nodiscard]] drafting::ItemDraft assemble(const DatasetItem& /*item*/,
                                                   std::span<const drafting::PieceText> texts,
                                                   bool /*replaces*/) const override {
            drafting::ItemDraft draft{.cuts = texts.size() > 1};
            for (const drafting::PieceText& text : texts) draft.spans.push_back(text.spans.at(0));
            if (draft.cuts && m_behaviour->passedOver) {
                drafting::Span& gap = draft.spans.at(*m_behaviour->passedOver);
                gap = {"", gap.fromSeconds, gap.toSeconds};
            }
            return draft;
        }

    private:
        Behaviour* m_behaviour;
    };

    static drafting::DraftingRequest recordingsIn(const fs::path& folder, std::string_view names) {
        for (const char name : names) Speech(16'000, name).say(0.5).write(folder / (name + std::string(".wav")));
        return {.dataset = folder, .devices = "cpu"};
    }

    static DraftingReport run(const drafting::DraftingRequest& request, Behaviour& behaviour) {
        return drafting::runDrafting(request, [&] { return std::make_unique<Naming>(behaviour); });
    }

    static std::string textsIn(const fs::path& folder) {
        std::string all;
        for (const DatasetItem& item : openDataset(folder).items) all += item.caption + (item.draft ? "?|" : "|");
        return all;
    }

private Q_SLOTS:
    void onlyMissingTextsAreDraftedAndABadFileIsListed() {
        Scratch scratch;
        drafting::DraftingRequest request = recordingsIn(scratch.path(), "abd");
        scratch.write("b.txt", "Mine");
        scratch.write("c.wav", "not a sound");
        std::vector<DraftingEvent> events;
        request.listener = [&](const DraftingEvent& event) { events.push_back(*parseDraftingEvent(eventLine(event))); };
        Behaviour behaviour;
        const DraftingReport report = run(request, behaviour);
        QCOMPARE(textsIn(scratch.path()), "Heard a?|Mine||Heard d?|");
        QCOMPARE(report.drafted, 2);
        QCOMPARE(report.skipped.size(), 1U);
        QVERIFY(report.skipped[0].text(Language::English).find("c.wav") != std::string::npos);
        const auto last = std::get<DraftingProgress>(events.back());
        QVERIFY(last.phase == "transcribe" && last.done == 2 && last.total == 2 && last.secondsLeft == 0.0);

        // With nothing to do, no model is needed.
        QCOMPARE(drafting::runDrafting(request, nullptr).drafted, 0);
        QCOMPARE(drafting::undoDrafts(request).undone, 2);
        QCOMPARE(textsIn(scratch.path()), "|Mine|||");
        QVERIFY(!fs::exists(scratch / "a.txt"));
    }

    void replacingGoesOnWhereItStoppedAndCanBeUndone() {
        Scratch scratch;
        drafting::DraftingRequest request = recordingsIn(scratch.path(), "abc");
        for (const char* name : {"a.txt", "b.txt", "c.txt"}) scratch.write(name, "Mine");
        Behaviour behaviour;
        request.replaces = true;
        request.shouldStop = [&] { return behaviour.pieces == 2; };
        QVERIFY(run(request, behaviour).stopped);
        QCOMPARE(textsIn(scratch.path()), "Heard a?|Heard b?|Mine|");
        request.shouldStop = [] { return false; };
        QVERIFY(!run(request, behaviour).stopped);
        QCOMPARE(behaviour.pieces.load(), 3);

        behaviour.word = "Again";
        request.items = {"b.wav"};
        run(request, behaviour);
        QCOMPARE(textsIn(scratch.path()), "Heard a?|Again b?|Heard c?|");
        request.items = {"e.wav"};
        QCOMPARE(refusal([&] { run(request, behaviour); }).code, "drafting.item_unknown");
        request.items = {};
        drafting::undoDrafts(request);
        QCOMPARE(textsIn(scratch.path()), "Mine|Mine|Mine|");
    }

    void aLongRecordingGoesOnWithinItselfAfterAMove() {
        Scratch scratch;
        Speech(8000).say(40).write(scratch / "here/talk.wav");
        Behaviour behaviour;
        drafting::DraftingRequest request{.dataset = scratch / "here/talk.wav", .devices = "cpu"};
        request.shouldStop = [&] { return behaviour.pieces == 3; };
        QVERIFY(run(request, behaviour).stopped);
        fs::rename(scratch / "here", scratch / "there");
        request = {.dataset = scratch / "there", .devices = "cpu:2"};
        QCOMPARE(run(request, behaviour).cut, 1);
        QCOMPARE(behaviour.pieces.load(), 4);
        QCOMPARE(textsIn(scratch / "there"), "Heard talk?|Heard talk?|Heard talk?|Heard talk?|");

        behaviour.word = "Again";
        request.replaces = true;
        request.items = {"talk.wav@20"};
        run(request, behaviour);
        QCOMPARE(textsIn(scratch / "there"), "Heard talk?|Heard talk?|Again talk?|Heard talk?|");
    }

    void whatTheModelPassedOverIsHeardAgain() {
        Scratch scratch;
        Speech(8000).say(40).write(scratch / "talk.wav");
        Behaviour behaviour{.passedOver = 1};
        QCOMPARE(run({.dataset = scratch.path(), .devices = "cpu"}, behaviour).drafted, 4);
        QCOMPARE(behaviour.pieces.load(), 5);
        QCOMPARE(textsIn(scratch.path()), "Heard talk?|Heard talk?|Heard talk?|Heard talk?|");
    }

    void allDevicesWorkAndABatchShrinksToFit() {
        Scratch scratch;
        constexpr std::int64_t kPieceBytes = 1 << 20;
        simulator::reset(kPieceBytes * 5 / 2);
        drafting::DraftingRequest request = recordingsIn(scratch.path(), "abcdefghijkl");
        for (const int index : {0, 1, 2}) request.placements.push_back({{simulator::device(index)}});
        std::mutex mutex;
        std::set<int> used;
        std::latch allBegun(3);
        Behaviour behaviour{.batch = 4};
        behaviour.onBatch = [&](std::span<const drafting::Piece> pieces, at::Device device) {
            std::unique_lock lock(mutex);
            const bool isFirst = used.insert(device.index()).second;
            lock.unlock();
            if (isFirst) allBegun.arrive_and_wait();
            std::ignore = at::empty({std::ssize(pieces) * kPieceBytes}, at::dtype(at::kByte).device(device));
        };
        QCOMPARE(run(request, behaviour).drafted, 12);
        QCOMPARE(used, (std::set{0, 1, 2}));
        simulator::reset();
    }

    void anItemsFaultSparesItsBatchAndAnyOtherKeepsWhatIsDone() {
        Scratch scratch;
        const drafting::DraftingRequest request = recordingsIn(scratch.path(), "abcdef");
        Behaviour behaviour{.batch = 4};
        behaviour.onBatch = [](std::span<const drafting::Piece> pieces, at::Device) {
            for (const drafting::Piece& piece : pieces) {
                if (piece.item->path.stem() == "b") throw InputError("recording_no_sound", {{"path", "b.wav"}});
                if (piece.item->path.stem() == "e") throw InputError("drafting.gpus_busy");
            }
        };
        QCOMPARE(refusal([&] { run(request, behaviour); }).code, "drafting.gpus_busy");
        QCOMPARE(textsIn(scratch.path()), "Heard a?||Heard c?|Heard d?|||");
    }

    void aTextThatIsTypedMeanwhileStays() {
        Scratch scratch;
        Behaviour behaviour;
        behaviour.onBatch = [&](std::span<const drafting::Piece>, at::Device) { scratch.write("a.txt", "Typed"); };
        const DraftingReport report = run(recordingsIn(scratch.path(), "a"), behaviour);
        QCOMPARE(textsIn(scratch.path()), "Typed|");
        QVERIFY(report.drafted == 0 && report.skipped.size() == 1);
    }

    void aSecondRunIsRefusedInsideAndAroundTheFirst() {
        Scratch scratch;
        for (const char* folder : {"all/ann", "all/bo"}) recordingsIn(scratch / folder, "a");
        const drafting::DatasetLock first(scratch / "all/ann");
        Behaviour behaviour;
        for (const char* path : {"all", "all/ann", "all/ann/a.wav"})
            QCOMPARE(refusal([&] { run({.dataset = scratch / path}, behaviour); }).code, "drafting.running");
        QCOMPARE(run({.dataset = scratch / "all/bo", .devices = "cpu"}, behaviour).drafted, 1);
    }

    void onlyFreeGpusAreTaken() {
        constexpr std::int64_t kGb = std::int64_t{1} << 30;
        Machine machine{.cores = 4, .availableRamBytes = 16 * kGb};
        const drafting::DeviceNeeds needs{.parameters = kGb};
        const auto chosen = [&](const std::string& devices) {
            std::string numbers;
            for (const RankDevice& device : drafting::freeDevices(devices, "auto", needs, machine))
                numbers += device.selector.empty() ? device.name : device.selector;
            return numbers;
        };
        QCOMPARE(chosen("auto"), "CPU");
        for (const int index : {0, 1, 2, 3})
            machine.gpus.push_back({index, "GPU-" + std::to_string(index), "RTX 4090", 24 * kGb, 20 * kGb, 89});
        machine.gpus[0].ownBytes = kGb;
        machine.gpus[2].freeBytes = 2 * kGb;
        QCOMPARE(chosen("auto"), "13");
        QCOMPARE(chosen("0"), "0");
        QCOMPARE(refusal([&] { chosen("1,2"); }).code, "drafting.no_room");
        for (Gpu& gpu : machine.gpus) gpu.ownBytes = kGb;
        QCOMPARE(refusal([&] { chosen("auto"); }).code, "drafting.gpus_busy");
    }
};

const Suite<DraftingRunTests> kDraftingRunSuite;

}  // namespace danlu::test

#include "drafting_run_test.moc"
