#include "train/optimizers/optimizer.h"

#include "train/rank_sums.h"

namespace danlu {
namespace {

std::vector<StateSpec> stateOfBoth(const UpdateRule& rule, const MovingAverage& average) {
    std::vector<StateSpec> specs = average.state();
    for (const StateSpec& spec : rule.state()) specs.push_back(spec);
    return specs;
}

}  // namespace

Optimizer::Optimizer(Rank& rank, Executor& executor, std::unique_ptr<UpdateRule> rule, MovingAverage average,
                     const Strategy& strategy, const ValueSource& source)
    : m_rank(&rank),
      m_rule(std::move(rule)),
      m_average(average),
      m_state(rank, executor, stateOfBoth(*m_rule, m_average), strategy, source) {}

void Optimizer::update(double learningRate, double gradientScale) {
    const ShardGradients all = m_state.takeGradients(gradientScale);
    for (StateShard* shard : all.shards) ++shard->updates;
    if (m_rule->sums() > 0) measure(all, learningRate);
    m_state.update(all, [&](const ShardGradients& some) {
        m_rule->apply(some, learningRate);
        for (const StateShard* shard : some.shards) m_average.follow(*shard);
    });
}

void Optimizer::measure(const ShardGradients& all, double learningRate) {
    Tensor own;
    const auto add = [&](const Tensor& terms) {
        if (terms.defined()) own = own.defined() ? own + terms.to(at::kDouble) : terms.to(at::kDouble);
    };
    m_state.read(all, [&](const ShardGradients& some) { add(m_rule->measure(some, learningRate)); });
    m_state.readIdle(all, [&](const StateShard& shard) { add(m_rule->measureIdle(shard)); });
    const Tensor table =
        at::zeros({m_rank->world.size(), m_rule->sums()}, at::dtype(at::kDouble).device(m_rank->device));
    // Where every rank has all of the state, only the first counts it.
    const bool counts = own.defined() && (m_state.isSharded() || m_rank->index() == 0);
    if (counts && !m_state.isOffloaded()) {
        table[m_rank->index()].copy_(own);
    } else if (counts && !own.is_meta()) {
        // As arguments of kernels, since a copy from pageable memory would wait inside the driver.
        for (int i = 0; i < m_rule->sums(); ++i) table[m_rank->index()][i].fill_(own[i].item<double>());
    }
    const Tensor sums = sumOverRanks(*m_rank, "sums of the update rule", table);
    m_rule->conclude(std::span(sums.const_data_ptr<double>(), sums.numel()), learningRate);
}

int stateCopies(const OptimizerSettings& settings) {
    return 1 + static_cast<int>(stateOfBoth(*makeUpdateRule(settings), MovingAverage(settings.emaDecay)).size());
}

}  // namespace danlu
