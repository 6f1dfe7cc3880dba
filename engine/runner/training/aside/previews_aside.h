#pragma once

#include <atomic>
#include <deque>
#include <future>

#include "hardware/card_locks.h"
#include "job/safekeeping.h"
#include "runner/training/prepared_job.h"

namespace danlu {

/// The previews that the plan's idle card makes, one after another, while training goes on. Without such a card it
/// takes none. Only the run's own thread may call it.
class PreviewsAside {
public:
    /// Both must outlive it.
    PreviewsAside(const PreparedJob& prepared, JobChannel& channel)
        : m_prepared(&prepared), m_channel(&channel), m_card(prepared.deployment.plan().previewCard) {}
    ~PreviewsAside() { drop(); }
    PreviewsAside(const PreviewsAside&) = delete;
    PreviewsAside& operator=(const PreviewsAside&) = delete;

    /// Copies the weights as they are now, for this step's previews. False if the job has to make them itself.
    [[nodiscard]] bool take(int step);
    /// Announces those that are done, and warns of those that failed. It does not wait.
    void collect();
    /// Waits for all. Throws Stopped if the user asks for that meanwhile.
    void finish();
    /// Ends the work on all that are not collected, and removes their files.
    void drop();

private:
    struct Pending {
        int step = 0;
        std::vector<std::string> prompts;
        Generation generation;
        std::unique_ptr<PartialFolder> folder;
        std::shared_future<void> done;
    };

    /// Null if the card is no longer idle.
    [[nodiscard]] std::shared_ptr<CardLock> borrow(const RankDevice& card);
    void start(int step, const PreviewCard& card, std::shared_ptr<CardLock> loan);
    void adopt(const Pending& pending);

    const PreparedJob* m_prepared;
    JobChannel* m_channel;
    /// Empty once it has failed.
    std::optional<PreviewCard> m_card;
    /// Held by the previews that are not done.
    std::weak_ptr<CardLock> m_loan;
    std::atomic<bool> m_isDropping = false;
    std::deque<Pending> m_pending;
};

}  // namespace danlu
