#include "runner/training/session.h"

#include <cmath>
#include <set>

#include "nn/device.h"

namespace danlu {
namespace {

PoolOptions withSequence(PoolOptions options, int sequence) {
    options.sequence = sequence;
    return options;
}

}  // namespace

Session::Session(PoolOptions options, const Strategy& strategy)
    : m_strategy(strategy),
      m_pool(withSequence(std::move(options), strategy.sequence)),
      m_trainers(m_pool.size()),
      m_peakBytes(m_pool.size()),
      m_peakReservedBytes(m_pool.size()) {}

void Session::load(const Trainee& trainee, const OptimizerSettings& settings) {
    m_pool.run([&](Rank& rank) {
        synchronise(rank.device);
        m_trainers[rank.index() - m_pool.firstRank()].reset();
    });
    // What stays for the whole run would otherwise be cut from the encoders' blocks, and keep them from being freed.
    m_pool.releaseCaches();
    m_pool.run([&](Rank& rank) {
        m_trainers[rank.index() - m_pool.firstRank()] = std::make_unique<Trainer>(rank, trainee, m_strategy, settings);
    });
}

void Session::run(const std::function<void(Rank&, Trainer&)>& task) {
    m_pool.run([&](Rank& rank) {
        // An abandoned task may have left copies in flight, into memory that has since been freed.
        rank.side.run([] {}).wait(rank.device);
        Trainer& trainer = *m_trainers[rank.index() - m_pool.firstRank()];
        trainer.executor().weights().forgetGathered();
        task(rank, trainer);
    });
}

void Session::measure(const std::function<void(Rank&, Trainer&)>& task) {
    run([&](Rank& rank, Trainer& trainer) {
        rank.resetPeak();
        // Ranks that share a GPU share its count.
        rank.meetAll("peaks reset");
        task(rank, trainer);
        rank.meetAll("end of task");
        m_peakBytes[rank.index() - m_pool.firstRank()] = rank.peakBytes();
        m_peakReservedBytes[rank.index() - m_pool.firstRank()] = rank.peakReservedBytes();
    });
}

StepResult Session::resultOf(const std::function<StepResult(Trainer&)>& work) {
    StepResult result;
    measure([&](Rank& rank, Trainer& trainer) {
        StepResult own = work(trainer);
        if (rank.index() == m_pool.firstRank()) result = std::move(own);
    });
    return result;
}

StepResult Session::step(const Batch& batch, double learningRate) {
    return resultOf([&](Trainer& trainer) { return trainer.step(batch, learningRate); });
}

StepResult Session::rehearse(const Batch& batch) {
    return resultOf([&](Trainer& trainer) { return trainer.differentiate(batch); });
}

bool Session::confirmReplay(const Batch& alike, const Batch& batch, const StepResult& plainly) {
    // Attention's backward sums in no fixed order. In fp16, both may have overflowed at the first loss scale.
    const auto isNear = [](double found, double expected) {
        constexpr double kTolerance = 1e-2;
        return std::isfinite(expected) ? std::abs(found - expected) <= kTolerance * std::abs(expected)
                                       : !std::isfinite(found);
    };
    for (int turn = 0; turn < TapeLibrary::kRunsBeforeRecording; ++turn) rehearse(alike);
    // Every rank gets the same results, so all take the same decision.
    const StepResult replayed = rehearse(batch);
    if (isNear(replayed.loss(), plainly.loss()) && isNear(replayed.gradNorm, plainly.gradNorm)) return true;
    run([](Rank& /*rank*/, Trainer& trainer) { trainer.executor().tapes().disable(); });
    return false;
}

StepResult Session::evaluate(const Batch& batch) {
    return resultOf([&](Trainer& trainer) { return trainer.evaluate(batch); });
}

std::vector<std::int64_t> Session::peakBytes() const {
    return ofAllProcesses(m_peakBytes);
}

std::vector<std::int64_t> Session::peakReservedBytes() const {
    return ofAllProcesses(m_peakReservedBytes);
}

std::vector<std::int64_t> Session::ofAllProcesses(const std::vector<std::int64_t>& own) const {
    std::vector<std::int64_t> all;
    for (const Json& peaks : m_pool.processes().exchange("peaks", own))
        all.insert(all.end(), peaks.begin(), peaks.end());
    return all;
}

bool Session::isTorn() const {
    constexpr int kBetweenStates = -1;
    std::vector<int> updates;
    updates.reserve(m_trainers.size());
    for (const auto& trainer : m_trainers)
        updates.push_back(trainer && !trainer->isUpdating() ? trainer->updates() : kBetweenStates);
    std::set<int> counts;
    for (const Json& theirs : m_pool.processes().exchange("updates", updates))
        counts.merge(theirs.get<std::set<int>>());
    return counts.size() > 1 || counts.contains(kBetweenStates);
}

}  // namespace danlu
