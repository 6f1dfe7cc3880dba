#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <set>

#include "dataset/edit/drafts.h"
#include "drafting/drafting_run.h"
#include "drafting/piece_journal.h"

namespace danlu::drafting {

/// Whether an item's file is to blame, so that the other items can go on.
bool isItemsFault(const std::exception& error);

/// The pieces that a run has yet to do. It writes each item's draft when its last piece comes back, and tells the
/// listener. The devices' threads share it.
class WorkList {
    struct Entry;

public:
    struct Ticket {
        Piece piece;
        Entry* entry = nullptr;
        std::size_t index = 0;
    };

    /// The request and the method must outlive it. The method may be null if no item needs a model. It adds to
    /// `report`.
    WorkList(const DraftingRequest& request, const DraftingMethod* method, DraftingReport report);

    /// Lists the pieces of those items that need a model, less the ones that an earlier run has done.
    void survey(std::span<const DatasetItem* const> items);
    [[nodiscard]] std::size_t waiting() const { return m_waiting.size(); }

    void beginLoading(int devices);
    void noteLoaded();

    /// At most so many, and no more than a device's share of what is left. Empty at the end.
    std::vector<Ticket> take(int most);
    void finish(std::span<const Ticket> tickets, std::vector<PieceText> texts);
    void fail(const Ticket& ticket, const Message& reason);

    /// One device has failed, so the others stop.
    void abandon() { m_isAbandoned = true; }
    [[nodiscard]] bool isStopping() const { return m_isAbandoned || m_request->shouldStop(); }

    /// Writes the drafts that are still waiting.
    DraftingReport close();
    /// The recordings that were cut, with parts that the model passed over.
    [[nodiscard]] const std::set<fs::path>& filesWithGaps() const { return m_filesWithGaps; }

private:
    struct Entry {
        const DatasetItem* item = nullptr;
        std::vector<PieceText> texts;
        std::size_t missing = 0;
        /// Only an item of several pieces has one.
        std::optional<PieceJournal> journal;
        bool hasFailed = false;
    };

    void add(const DatasetItem& item);
    void complete(Entry& entry);
    // These are called with the mutex held.
    void write(const DatasetItem& item, const ItemDraft& draft);
    void skip(const Message& reason);
    void showProgress() const;

    const DraftingRequest* m_request;
    const DraftingMethod* m_method;
    std::string m_recipe;
    std::atomic<bool> m_isAbandoned = false;

    std::mutex m_mutex;
    std::list<Entry> m_entries;
    std::deque<Ticket> m_waiting;
    DraftWriter m_writer;
    DraftingReport m_report;
    std::set<fs::path> m_filesWithGaps;
    int m_devices = 1;
    int m_loaded = 0;
    /// In pieces. Those that an earlier run did count as done, but say nothing about the speed.
    std::int64_t m_total = 0;
    std::int64_t m_done = 0;
    std::int64_t m_doneBefore = 0;
    std::chrono::steady_clock::time_point m_startedAt;
};

}  // namespace danlu::drafting
