#include "runner/training/rehearsal.h"

#include "runner/stopwatch.h"
#include "train/checkpoints/checkpoint.h"

namespace danlu {
namespace {

/// The first pass also loads kernels and fills the allocator, which counts for little only in a pass this long.
constexpr double kLongEnoughSeconds = 10;

}  // namespace

Rehearsal::Rehearsal(const PreparedJob& prepared, JobChannel& channel)
    : m_prepared(&prepared), m_plan(&prepared.deployment.plan()), m_session(&prepared.deployment.session()) {
    constexpr int kParts = 3;
    channel.report("rehearse", 0, kParts);
    m_session->run([&](Rank& rank, Trainer& trainer) {
        trainer.executor().offloaded().reserve(m_plan->chosen.footprints[rank.index()].step.arena);
    });
    step(channel);
    channel.report("rehearse", 1, kParts);
    if (prepared.job().previewEvery > 0) preview(prepared.previews(channel));
    channel.report("rehearse", 2, kParts);
    trialWrite();
    channel.report("rehearse", kParts, kParts);
}

void Rehearsal::record(const std::string& phase, double seconds) {
    m_report.phases[phase] = {.predictedBytes = m_plan->phases().at(phase),
                              .peakBytes = m_session->peakBytes(),
                              .peakReservedBytes = m_session->peakReservedBytes(),
                              .seconds = seconds};
}

void Rehearsal::step(JobChannel& channel) {
    // One round, since further ones need no more memory.
    const Candidate& chosen = m_plan->chosen;
    const Budget& budget = m_plan->budget;
    const Dealing dealing(chosen.strategy, static_cast<int>(budget.devices.size()) / chosen.strategy.sequence);
    const Sample& largest = m_prepared->samples.largest();
    const int wanted = largest.chance ? largest.chance->batch : m_prepared->job().draws.batch;
    const Job& job = m_prepared->job();
    const HeaviestRound round = SampleSchedule(m_prepared->samples, job.draws, job.seed).heaviestRound();
    std::vector draws(dealing.samplesToFill(wanted), Draw{.sample = &largest,
                                                          .sigma = 0.5,
                                                          .heldFrames = round.heldFrames(largest.bucket),
                                                          .term = round.term,
                                                          .weight = round.weight,
                                                          .maskPreservation = round.maskPreservation,
                                                          .guidance = round.guidance,
                                                          .isRehearsed = true});
    // Any caption may come with a picture of this size, so it gets those that the plan allowed for.
    CaptionRange captions;
    if (largest.picture) {
        captions = m_prepared->samples.captionRange(std::bind_front(&Model::measureCaption, &*m_prepared->setup.model));
        for (Draw& draw : draws) draw.caption = &captions.longest;
        const std::vector<RoundAssignment> rounds =
            dealing.rounds(std::vector<Bucket>(draws.size()), std::vector<int>(draws.size()));
        for (const std::vector<int>& slots : rounds.front().slotsByTeam) {
            if (slots.size() < 2) continue;
            draws[slots.back()].caption = &captions.shortest;
            draws[slots.back()].heldFrames = round.heldFrames(largest.bucket, /*isLastOfSeveral=*/true);
            draws[slots.back()].dropsCaption = m_prepared->job().draws.captionDropout > 0;
        }
    }
    const Batch batch = m_prepared->batchOf(draws);
    StepResult result;
    const auto timedRound = [&] {
        const Stopwatch watch;
        result = m_session->rehearse(batch);
        return watch.seconds();
    };
    double seconds = timedRound();
    if (m_session->pool().processes().any("rehearse again", seconds < kLongEnoughSeconds)) seconds = timedRound();
    const std::vector<std::int64_t> peaks = m_session->peakBytes();
    if (chosen.strategy.tapeBytes > 0) {
        // Another noise level shows whether a replay reads its new inputs.
        for (Draw& draw : draws) draw.sigma = 0.25;
        if (!m_session->confirmReplay(m_prepared->batchOf(draws), batch, result))
            channel.warn(Message{"replay_differs"});
        seconds = timedRound();
    }

    m_report = {.predictedBytes = chosen.footprints.front().stepPeak(),
                .peakBytes = peaks,
                .samples = batch.size(),
                .seconds = seconds,
                .predictedStepSeconds = chosen.stepSeconds,
                .stepSeconds = chosen.stepSeconds * seconds / m_plan->roundSeconds};
    record("train", seconds);

    // A CPU rank's allowance is for scratch memory, which its measured peak already holds.
    if (budget.devices.front().kind == RankDevice::Kind::Cpu) return;
    const std::int64_t predicted = budget.scaledStepPeak(chosen);
    for (int rank = 0; rank < std::ssize(peaks); ++rank) {
        const std::int64_t excess = peaks[rank] - budget.roomForTensors(rank, chosen.strategy.sequence);
        // A small excess comes out of the allowance for fragmentation.
        if (excess <= peaks[rank] / 100) continue;
        const double lower = static_cast<double>(chosen.footprints[rank].stepPeak() - excess) * budget.scaleOf(rank);
        m_lowerPeak = std::min<std::int64_t>(m_lowerPeak.value_or(predicted),
                                             budget.isUnequal() ? std::llround(lower) : predicted - excess);
    }
}

void Rehearsal::preview(const Previews& previews) try {
    const Stopwatch watch;
    previews.rehearse(*m_session);
    record("preview", watch.seconds());
} catch (const Stopped&) {
    throw;
} catch (const OutOfMemory&) {
    const std::int64_t tenthLess = m_plan->budget.scaledStepPeak(m_plan->chosen) / 10 * 9;
    m_lowerPeak = std::min(m_lowerPeak.value_or(tenthLess), tenthLess);
} catch (const std::exception& error) {
    // The real preview will warn of it; training can do without.
    m_report.previewFailure = describe(error);
}

void Rehearsal::trialWrite() {
    const Stopwatch watch;
    const fs::path file = JobFolder(m_prepared->job().output).trialWrite();
    m_session->measure([&](Rank& rank, Trainer& trainer) { tryWritingState(file, trainer, rank); });
    record("save", watch.seconds());
}

}  // namespace danlu
