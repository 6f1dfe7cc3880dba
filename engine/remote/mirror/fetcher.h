#pragma once

#include "remote/mirror/journal.h"
#include "remote/mirror/parcel.h"
#include "remote/mirror/sender.h"
#include "remote/wire/look.h"

namespace danlu::remote {

/// Decides which of a job's files to fetch next. Settings, previews and LoRAs are urgent, and interrupt the bulk: the
/// states that training needs to go on. The functions throw Interrupted, or Error for this computer's disk.
class Fetcher {
public:
    Fetcher(JobFolder folder, FarFolder far, Journal& journal)
        : m_folder(std::move(folder)), m_far(std::move(far)), m_journal(&journal) {}

    /// Whether a run's end must wait for something urgent.
    [[nodiscard]] bool owesUrgent(const Look& look) const;
    /// Fetches one slice, and says how far its parcel is. Nothing if there is nothing left to fetch. Checkpoints wait
    /// while events are behind, since theirs must follow their steps'. The bulk also waits for a run's end to be told.
    std::optional<TransferProgress> advance(const Look& look, bool isBehind, bool endWaits);
    /// Returns the event to be told once the result is here, or else the failure.
    JobEvent fetchResult(const RunFinished& event, const ProgressReport& report);

private:
    struct Errand {
        /// Gives the files to fetch, which may be none.
        std::function<Manifest()> choose;
        std::function<void(const Parcel&)> place;
        /// Notes that it need not be done again, whatever came of it.
        std::function<void()> tick;
        std::optional<Parcel> parcel;
        int refusals = 0;
    };

    [[nodiscard]] std::optional<std::string> changedSideFile(const Look& look, bool bulky) const;
    [[nodiscard]] std::optional<SavedCheckpoint> newCheckpoint(const Look& look) const;
    [[nodiscard]] std::vector<SavedCheckpoint> wantedStates(const Look& look) const;
    std::optional<Errand> nextUrgent(const Look& look, bool isBehind);
    std::optional<Errand> nextBulk(const Look& look);
    Errand sideFileErrand(const std::string& name, std::int64_t stamp);
    Errand previewErrand();
    Errand checkpointErrand(const SavedCheckpoint& saved, bool withState);
    Manifest checkpointFiles(int step, bool withState);
    void pruneStates(const Look& look);
    /// Empties `errand` once it is done.
    TransferProgress pursue(std::optional<Errand>& errand);

    JobFolder m_folder;
    FarFolder m_far;
    Journal* m_journal;
    std::optional<Errand> m_urgent;
    std::optional<Errand> m_bulk;
};

}  // namespace danlu::remote
