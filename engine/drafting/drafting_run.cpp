#include "drafting/drafting_run.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/edit/dialogue.h"
#include "drafting/dataset_lock.h"
#include "drafting/device_choice.h"
#include "drafting/selection.h"
#include "drafting/transcripts/spoken_words.h"
#include "drafting/work_list.h"
#include "nn/out_of_memory.h"
#include "parallel/ranks/rank_pool.h"

namespace danlu::drafting {
namespace {

/// It is no std::exception, so that no model's handler takes it for a failure.
struct StopRequested {};

/// One device's share of a run.
class DraftingWorker {
public:
    DraftingWorker(WorkList& work, std::unique_ptr<Drafter> drafter)
        : m_work(&work), m_drafter(std::move(drafter)), m_batchSize(m_drafter->batchSize()) {}

    void run() try {
        for (auto tickets = m_work->take(m_batchSize); !tickets.empty(); tickets = m_work->take(m_batchSize))
            draft(tickets);
    } catch (const StopRequested&) {
        return;
    }

private:
    /// A batch that runs out of memory, or holds a bad file, is tried again in halves.
    void draft(std::span<const WorkList::Ticket> tickets) {
        const StopCheck checkStop = [&] {
            if (m_work->isStopping()) throw StopRequested();  // NOLINT(bugprone-std-exception-baseclass)
        };
        checkStop();
        std::vector<Piece> pieces;
        for (const WorkList::Ticket& ticket : tickets) pieces.push_back(ticket.piece);
        std::optional<std::vector<PieceText>> texts;
        try {
            texts = m_drafter->draft(pieces, checkStop);
        } catch (const std::exception& error) {
            const bool lacksMemory = isOutOfMemory(error);
            if (lacksMemory && pieces.size() == 1) throw Error("drafting.out_of_memory");
            if (!lacksMemory && !isItemsFault(error)) throw;
            if (pieces.size() == 1) return m_work->fail(tickets.front(), describe(error));
            if (lacksMemory) m_batchSize = std::min(m_batchSize, static_cast<int>(pieces.size() / 2));
        }
        if (texts) return m_work->finish(tickets, std::move(*texts));
        draft(tickets.first(tickets.size() / 2));
        draft(tickets.subspan(tickets.size() / 2));
    }

    WorkList* m_work;
    std::unique_ptr<Drafter> m_drafter;
    int m_batchSize;
};

std::unique_ptr<Drafter> loadDrafter(const DraftingMethod& method, const DraftingDevice& device,
                                     const Dataset& dataset) try {
    return method.load(device, dataset);
} catch (const std::exception& error) {
    if (isOutOfMemory(error)) throw Error("drafting.out_of_memory");
    throw;
}

/// Gives the names of the devices that worked.
std::vector<std::string> spreadOverDevices(const DraftingRequest& request, const DraftingMethod& method,
                                           const Dataset& dataset, WorkList& work) {
    std::vector<DraftingDevice> devices = request.placements;
    std::vector<std::string> names;
    PoolOptions options;
    if (devices.empty()) {
        const Machine machine = detectMachine();
        std::vector<RankDevice> ranks = freeDevices(request.devices, request.precision, method.needs(), machine);
        ranks.resize(std::min(ranks.size(), work.waiting()));
        options = PoolOptions::forDevices(ranks, machine.cores);
        for (std::size_t index = 0; index < ranks.size(); ++index) {
            const at::ScalarType type = draftingType(ranks[index], request.precision, method.needs());
            devices.push_back({{options.devices[index], type}, ranks[index].budgetBytes});
            names.push_back(ranks[index].name);
        }
    } else {
        for (const DraftingDevice& device : devices) options.devices.push_back(device.placement.device);
    }
    // The devices exchange nothing, so NCCL is not set up.
    options.transport = PoolOptions::Transport::Direct;
    work.beginLoading(static_cast<int>(devices.size()));
    RankPool(options).run([&](const Rank& rank) {
        try {
            DraftingWorker worker(work, loadDrafter(method, devices[rank.index()], dataset));
            work.noteLoaded();
            worker.run();
        } catch (...) {
            work.abandon();
            throw;
        }
    });
    return names;
}

/// Adds to the report, and gives WorkList::filesWithGaps.
std::set<fs::path> draftItems(const DraftingRequest& request, const DraftingMethod* method, const Dataset& dataset,
                              std::span<const DatasetItem* const> items, DraftingReport& report) {
    WorkList work(request, method, report);
    work.survey(items);
    std::vector<std::string> devices;
    if (work.waiting() > 0 && !work.isStopping()) devices = spreadOverDevices(request, *method, dataset, work);
    report = work.close();
    if (report.devices.empty()) report.devices = std::move(devices);
    return work.filesWithGaps();
}

}  // namespace

Dataset scanFor(const DraftingRequest& request) {
    auto shownAt = std::chrono::steady_clock::time_point();
    const ScanProgress progress = [&](int done, int total) {
        const auto now = std::chrono::steady_clock::now();
        if (done < total && now - shownAt > std::chrono::milliseconds(250)) {
            request.listener(DraftingProgress{"scan", done, total});
            shownAt = now;
        }
        return !request.shouldStop();
    };
    return scanDataset(request.dataset, progress, request.reading);
}

DraftingReport runDrafting(const DraftingRequest& request, const MethodFactory& makeMethod) {
    const DatasetLock lock(request.dataset);
    const Dataset dataset = scanFor(request);
    if (request.shouldStop()) return {.stopped = true};
    const std::vector<const DatasetItem*> items = namedItems(dataset, request.kind, request.items);
    const bool hasWork = std::ranges::any_of(
        items, [&](const DatasetItem* item) { return needsModel(*item, request.kind, request.replaces, {}); });
    const std::unique_ptr<DraftingMethod> method = hasWork ? makeMethod() : nullptr;

    DraftingReport report{.items = static_cast<int>(items.size())};
    const std::set<fs::path> filesWithGaps = draftItems(request, method.get(), dataset, items, report);
    if (filesWithGaps.empty()) return report;

    // Whisper now and then leaves out a sentence of a long window, and writes it down when it hears nothing else.
    const Dataset withParts = scanFor(request);
    std::vector<const DatasetItem*> gaps;
    for (const DatasetItem& item : withParts.items) {
        if (filesWithGaps.contains(item.path) && item.caption.empty() && !item.draft) gaps.push_back(&item);
    }
    draftItems(request, method.get(), withParts, gaps, report);
    return report;
}

DraftingReport undoDrafts(const DraftingRequest& request) {
    const DatasetLock lock(request.dataset);
    const Dataset dataset = openDataset(request.dataset, request.reading);
    const std::vector<const DatasetItem*> items = namedItems(dataset, request.kind, request.items);
    std::vector<DatasetItem> drafts;
    DraftWriter writer(request.reading.encoding);
    for (const DatasetItem* item : items) {
        if (!item->draft) continue;
        if (request.kind == DraftKind::Dialogue) {
            const std::string description = withoutAddedDialogue(item->caption);
            if (description == item->caption) continue;
            // A description that another model drafted stays its draft.
            if (description != item->draft->replaced && !item->draft->recipe.empty()) {
                writer.add(*item, description, withoutTranscriber(*item->draft));
                continue;
            }
        }
        drafts.push_back(*item);
    }
    const DraftWriter::Outcome shortened = writer.finish();
    EditHistory().perform(changesToRestore(drafts, request.reading.encoding));
    return {.items = static_cast<int>(items.size()),
            .undone = static_cast<int>(drafts.size()) + shortened.written,
            .skipped = shortened.failures};
}

}  // namespace danlu::drafting
