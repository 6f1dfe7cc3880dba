#include "parallel/executor.h"

#include <ATen/core/grad_mode.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "parallel/profiling/timeline.h"
#include "parallel/unit_run.h"

namespace danlu {

Executor::Executor(Rank& rank, const Network& network, const UnitParameters& parameters, const Strategy& strategy,
                   const ValueSource& source)
    : m_rank(&rank),
      m_network(&network),
      m_strategy(strategy),
      m_pass{.sequence = sequenceGroup()},
      m_groups(layOut(parameters, rank.world.size())),
      m_weights(rank, m_groups, strategy, source),
      m_gradients(rank, m_groups, strategy),
      m_offloaded(rank),
      m_tapes(rank, strategy.sequence == 1 && !strategy.offloadActivations ? strategy.tapeBytes : 0) {}

SequenceGroup Executor::sequenceGroup() {
    const auto exchange = [&rank = *m_rank](const Tensor& parts) {
        Tensor received = at::empty_like(parts);
        // On the side stream, because NCCL can deadlock when two groups' collectives run at once.
        rank.side.run([&] { rank.sequence.allToAll("tokens", received, parts); }).wait(rank.device);
        return received;
    };
    return {m_rank->sequence.member(), m_rank->sequence.size(), exchange, [this] { startWaitingTransfers(); }};
}

void Executor::transfer(std::function<void()> start) {
    if (isRecording()) return;
    m_waitingTransfers.push_back(std::move(start));
    if (m_rank->sequence.size() == 1) startWaitingTransfers();
}

void Executor::startWaitingTransfers() {
    const at::NoGradGuard unrecorded;
    for (const std::function<void()>& start : std::exchange(m_waitingTransfers, {})) start();
}

void Executor::compute(const Unit& unit, bool idle, const std::function<void()>& work) {
    if (!unit.isBlock) startWaitingTransfers();
    if (!idle) work();
    startWaitingTransfers();
}

void Executor::launch(const std::function<void()>& work) {
    m_tape != nullptr ? m_tape->pass(work) : work();
}

std::vector<int> Executor::routeFor(int expert) const {
    std::vector<int> route;
    for (int unit = 0; unit < std::ssize(*m_network); ++unit) {
        const int owner = (*m_network)[unit].expert;
        if (owner == Unit::kEveryExpert || owner == expert) route.push_back(unit);
    }
    return route;
}

std::map<std::string, int> Executor::lastReaders(const std::vector<int>& route, const Unit& last) const {
    const int length = static_cast<int>(route.size());
    std::map<std::string, int> lastRead;
    for (int position = 0; position <= length; ++position) {
        const Unit& unit = position < length ? (*m_network)[route[position]] : last;
        for (const std::string& name : unit.reads) lastRead[name] = position;
        for (const std::string& name : unit.mayRead) lastRead[name] = position;
    }
    return lastRead;
}

void Executor::walkForward(const std::vector<int>& route, const Unit& last, TensorMap& activations,
                           const Visit& visit) {
    const int length = static_cast<int>(route.size());
    std::map<std::string, int> lastRead = lastReaders(route, last);
    const bool idle = activations.empty();
    // A pass that failed may have left some.
    m_waitingTransfers.clear();
    for (int position = 0; position < length; ++position) {
        const Unit& unit = (*m_network)[route[position]];
        if (!isRecording()) m_weights.await(route[position], position);
        if (position + 1 < length) transfer([&] { m_weights.prefetch(route[position + 1], position + 1); });
        compute(unit, idle, [&] { visit(position, unit); });
        std::erase_if(activations, [&](const auto& entry) { return lastRead[entry.first] <= position; });
    }
}

TensorMap Executor::infer(Round round, const Unit& last) {
    const at::NoGradGuard unrecorded;
    // What is generated has to be decoded, in the memory that the plan left for that.
    if (round.generates) m_tapes.clear();
    m_pass.generates = round.generates;
    m_pass.isBase = round.isBase;
    TensorMap activations = std::move(round.inputs);
    const bool idle = activations.empty();
    const auto run = [&](const Unit& unit, const TensorMap& weights) {
        return unit.run(Weights(weights), inputsOf(unit, activations), m_pass);
    };
    const std::vector<int> route = routeFor(round.expert);
    walkForward(route, last, activations, [&](int position, const Unit& unit) {
        for (auto& [name, output] : run(unit, m_weights.views(route[position], position)))
            activations[name] = std::move(output);
    });
    return idle ? TensorMap() : run(last, {});
}

TensorMap Executor::train(Round round, const Unit& loss, double lossScale, bool isLastRound) {
    const std::vector<int> route = routeFor(round.expert);
    // An input that differs in every round, such as a route's keys, would keep it off the tapes even if nothing reads
    // it.
    const std::map<std::string, int> lastRead = lastReaders(route, loss);
    std::erase_if(round.inputs, [&](const auto& input) { return !lastRead.contains(input.first); });
    return m_tapes.run(std::move(round.inputs), round.expert, lossScale, [&](TensorMap inputs, Tape* tape) {
        m_tape = tape;
        const auto forget = c10::make_scope_exit([this] { m_tape = nullptr; });
        return trainOnce(route, std::move(inputs), loss, lossScale, isLastRound);
    });
}

TensorMap Executor::trainOnce(const std::vector<int>& route, TensorMap activations, const Unit& loss, double lossScale,
                              bool isLastRound) {
    const bool idle = activations.empty();
    m_pass.generates = m_pass.isBase = false;
    m_offloaded.rewind();
    std::vector<UnitRun> runs;
    // A transfer may reach the last run while the next is being added.
    runs.reserve(route.size());
    auto blocksAfter =
        static_cast<int>(std::ranges::count_if(route, [&](int unit) { return (*m_network)[unit].isBlock; }));
    walkForward(route, loss, activations, [&](int position, const Unit& unit) {
        const Checkpointing mode = unit.isBlock ? m_strategy.checkpointing(--blocksAfter) : Checkpointing::None;
        const bool offloads = m_strategy.offloadActivations && position > 0;
        if (offloads) transfer([&] { runs[position - 1].offload(*m_rank, m_offloaded); });
        Timeline::mark(Activity::Compute, "forward " + unit.name, [&] {
            launch([&] {
                runs.emplace_back(unit, m_weights.views(route[position], position), activations, m_pass, mode);
            });
        });
        startWaitingTransfers();
        if (offloads) runs[position - 1].finishOffload(*m_rank);
    });

    TensorMap scores;
    TensorMap gradients;
    const auto score = [&] {
        UnitRun lossRun(loss, {}, activations, m_pass, Checkpointing::None);
        for (const char* name : {"loss", "weight", "accuracy"}) {
            if (activations.contains(name)) scores[name] = activations.at(name).detach();
        }
        activations.clear();
        gradients["loss"] = at::full_like(scores.at("loss"), lossScale);
        if (scores.contains("weight")) gradients["loss"].mul_(scores.at("weight"));
        lossRun.backward(*m_rank, {}, gradients);
    };
    if (!idle) launch(score);

    for (int position = static_cast<int>(route.size()) - 1; position >= 0; --position) {
        const Unit& unit = (*m_network)[route[position]];
        if (!isRecording()) m_weights.await(route[position], position);
        if (position > 0) transfer([&] { m_weights.prefetch(route[position - 1], position - 1); });
        if (position > 0 && !idle && m_strategy.offloadActivations)
            transfer([&] { runs[position - 1].reload(*m_rank); });
        TensorMap weightGradients;
        const auto backward = [&] {
            weightGradients = runs[position].backward(*m_rank, m_weights.views(route[position], position), gradients);
            runs.pop_back();
        };
        compute(unit, idle,
                [&] { Timeline::mark(Activity::Compute, "backward " + unit.name, [&] { launch(backward); }); });
        if (!isRecording()) m_gradients.open(route[position], position);
        if (!idle) launch([&] { m_gradients.add(route[position], position, weightGradients); });
        transfer([&, position] { releaseGradients(route, position, isLastRound); });
    }
    startWaitingTransfers();
    return scores;
}

void Executor::releaseGradients(const std::vector<int>& route, int position, bool isLastRound) {
    // Reducing unit by unit would put teams of unequal speed in step, so their whole gradients wait for `finish`.
    const bool reducesWhole = isLastRound && m_strategy.samples.empty();
    for (const int group : groupsOf(m_groups, route[position])) {
        const auto firstReader = std::ranges::find_first_of(route, m_groups[group].units);
        if (firstReader - route.begin() == position) m_gradients.release(group, position, reducesWhole);
    }
}

}  // namespace danlu
