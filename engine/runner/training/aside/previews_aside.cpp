#include "runner/training/aside/previews_aside.h"

#include <algorithm>

#include "runner/probes/synthetic.h"
#include "runner/training/aside/preview_order.h"

namespace danlu {
namespace {

/// Each keeps a copy of the adapter on the disk.
constexpr std::size_t kMostPendingPreviews = 4;
/// A preview is given up after this long, or after so many times its forecast if that is longer.
constexpr double kLeastPreviewLimitSeconds = 1800;
constexpr double kPreviewLimitInForecasts = 10;
constexpr const char* kCardClaimed = "preview_card_claimed";

}  // namespace

std::shared_ptr<CardLock> PreviewsAside::borrow(const RankDevice& card) {
    if (CardLock::isClaimed(card)) return nullptr;
    if (std::shared_ptr<CardLock> held = m_loan.lock()) return held;
    if (card.kind == RankDevice::Kind::Gpu) {
        // It must have as much free as the plan counted on, give or take what a desktop does.
        const auto isAsPlanned = [&](const RankDevice& now) {
            return now.uuid == card.uuid && now.budgetBytes >= card.budgetBytes / 100 * 97;
        };
        if (std::ranges::none_of(idleCards(detectMachine(), {}), isAsPlanned)) return nullptr;
    }
    std::shared_ptr<CardLock> loan = CardLock::borrow(card);
    m_loan = loan;
    return loan;
}

bool PreviewsAside::take(int step) try {
    collect();
    if (!m_card || m_pending.size() >= kMostPendingPreviews) return false;
    std::shared_ptr<CardLock> loan = borrow(m_card->device);
    if (!loan) return false;
    start(step, *m_card, std::move(loan));
    return true;
} catch (const Stopped&) {
    throw;
} catch (const std::exception&) {
    // The job then tries it itself, and warns if that fails too.
    return false;
}

void PreviewsAside::start(int step, const PreviewCard& card, std::shared_ptr<CardLock> loan) {
    Session& session = m_prepared->deployment.session();
    Pending pending{.step = step,
                    .prompts = m_prepared->job().previewPrompts,
                    .generation = m_prepared->previews(*m_channel).prepare(session.pool()),
                    .folder = std::make_unique<PartialFolder>(m_channel->folder().previews() / "aside")};
    auto work = [this, card, loan = std::move(loan), order = PreviewOrder(pending.folder->path()),
                 description = PreviewOrder::describe(m_prepared->setup, m_prepared->samples, card.device),
                 weights = gatherState(session, kMasterWeights),
                 before = m_pending.empty() ? std::shared_future<void>() : m_pending.back().done]() mutable {
        // The future keeps this function, so what must not outlast the work is moved out of it.
        const std::shared_ptr<CardLock> held = std::move(loan);
        order.write(description, std::exchange(weights, {}));
        if (before.valid()) std::exchange(before, {}).wait();
        const double limit = std::max(kLeastPreviewLimitSeconds, kPreviewLimitInForecasts * card.seconds);
        order.runElsewhere(std::chrono::duration<double>(limit), [&] {
            if (m_isDropping) throw Stopped();
            if (CardLock::isClaimed(card.device)) throw Error(kCardClaimed, {{"name", card.device.name}});
        });
    };
    pending.done = std::async(std::launch::async, std::move(work));
    m_pending.push_back(std::move(pending));
}

void PreviewsAside::adopt(const Pending& pending) try {
    pending.done.get();
    // The other process has read the model's files anew.
    m_prepared->modelWatch.requireUnchanged();
    const PreviewOrder order(pending.folder->path());
    std::vector<fs::path> made(pending.prompts.size());
    for (int prompt = 0; fs::path& file : made)
        file = order.result(prompt++, m_prepared->setup.task.generator->extension());
    m_prepared->previews(*m_channel).adopt(pending.step, pending.prompts, pending.generation, made);
} catch (const std::exception& error) {
    const Message cause = describe(error);
    if (cause.code != kCardClaimed) m_card.reset();
    m_channel->warn({"preview_failed", {{"step", pending.step}, {"cause", cause}}});
}

void PreviewsAside::collect() {
    while (!m_pending.empty() &&
           m_pending.front().done.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        adopt(m_pending.front());
        m_pending.pop_front();
    }
}

void PreviewsAside::finish() {
    collect();
    const std::int64_t total = std::ssize(m_pending);
    const Progress progress = m_channel->progressOf("preview");
    for (std::int64_t reported = -1; !m_pending.empty(); collect()) {
        const std::int64_t done = total - std::ssize(m_pending);
        if (std::exchange(reported, done) != done) progress(done, total);
        if (m_channel->stopRequested()) throw Stopped();
        m_pending.front().done.wait_for(std::chrono::milliseconds(100));
    }
    if (total > 0) m_channel->report("preview", total, total);
}

void PreviewsAside::drop() {
    m_isDropping = true;
    for (const Pending& pending : m_pending) pending.done.wait();
    m_pending.clear();
}

}  // namespace danlu
