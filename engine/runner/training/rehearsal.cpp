#include "runner/training/rehearsal.h"

#include "runner/stopwatch.h"
#include "train/checkpoints/checkpoint.h"

namespace danlu {
namespace {

/// The first pass also loads kernels and fills the allocator, which counts for little only in a pass this long.
constexpr double kLongEnoughSeconds = 10;

}  // namespace

Rehearsal::Rehearsal(const JobSetup& setup, const Plan& plan, const SampleSet& samples, const EncodingCache& cache,
                     const Previews& previews, Session& session, JobChannel& channel)
    : m_setup(&setup), m_plan(&plan), m_session(&session) {
    constexpr int kParts = 3;
    channel.report("rehearse", 0, kParts);
    session.run([&](Rank& rank, Trainer& trainer) {
        trainer.executor().offloaded().reserve(plan.chosen.footprints[rank.index()].step.arena);
    });
    step(samples, cache);
    channel.report("rehearse", 1, kParts);
    if (setup.job.previewEvery > 0) preview(previews);
    channel.report("rehearse", 2, kParts);
    trialWrite();
    channel.report("rehearse", kParts, kParts);
}

void Rehearsal::record(const std::string& phase, double seconds) {
    m_report["phases"][phase] = {{"predicted_bytes", m_plan->phases().at(phase)},
                                 {"peak_bytes", m_session->peakBytes()},
                                 {"peak_reserved_bytes", m_session->peakReservedBytes()},
                                 {"seconds", seconds}};
}

void Rehearsal::step(const SampleSet& samples, const EncodingCache& cache) {
    // One round, since further ones need no more memory.
    const Candidate& chosen = m_plan->chosen;
    const Budget& budget = m_plan->budget;
    const int teams = static_cast<int>(budget.devices.size()) / chosen.strategy.sequence;
    const Sample& largest = samples.largest();
    const int wanted = largest.chance ? largest.chance->batch : m_setup->job.draws.batch;
    const std::vector draws(std::min(wanted, teams * chosen.strategy.microBatch), Draw{&largest, 0.5});
    const Batch batch = batchOf(draws, *m_setup->model, cache);
    const auto timedRound = [&] {
        const Stopwatch watch;
        m_session->rehearse(batch);
        return watch.seconds();
    };
    double seconds = timedRound();
    if (m_session->pool().processes().any("rehearse again", seconds < kLongEnoughSeconds)) seconds = timedRound();

    const std::vector<std::int64_t> peaks = m_session->peakBytes();
    const std::int64_t predicted = chosen.footprints.front().stepPeak();
    m_report = {{"predicted_bytes", predicted},
                {"peak_bytes", peaks},
                {"samples", draws.size()},
                {"seconds", seconds},
                {"predicted_step_seconds", chosen.stepSeconds},
                {"step_seconds", chosen.stepSeconds * seconds / m_plan->roundSeconds}};
    record("train", seconds);

    // A CPU rank's allowance is for scratch memory, which its measured peak already holds.
    if (budget.devices.front().kind == RankDevice::Kind::Cpu) return;
    for (int rank = 0; rank < std::ssize(peaks); ++rank) {
        const std::int64_t excess = peaks[rank] - budget.roomForTensors(rank, chosen.strategy.sequence);
        // A small excess comes out of the allowance for fragmentation.
        if (excess > peaks[rank] / 100) m_lowerPeak = std::min(m_lowerPeak.value_or(predicted), predicted - excess);
    }
}

void Rehearsal::preview(const Previews& previews) try {
    const Stopwatch watch;
    previews.rehearse(*m_session);
    record("preview", watch.seconds());
} catch (const Stopped&) {
    throw;
} catch (const OutOfMemory&) {
    const std::int64_t tenthLess = m_plan->chosen.footprints.front().stepPeak() / 10 * 9;
    m_lowerPeak = std::min(m_lowerPeak.value_or(tenthLess), tenthLess);
} catch (const std::exception& error) {
    // The real preview will warn of it; training can do without.
    m_report["preview_failure"] = describe(error);
}

void Rehearsal::trialWrite() {
    const Stopwatch watch;
    const fs::path file = m_setup->job.output / ".trial-write";
    m_session->measure([&](Rank& rank, Trainer& trainer) { tryWritingState(file, trainer, rank); });
    record("save", watch.seconds());
}

}  // namespace danlu
