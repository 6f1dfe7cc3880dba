#include "train/trainer.h"

#include <algorithm>
#include <numeric>

#include "models/api/loss_inputs.h"
#include "parallel/profiling/timeline.h"
#include "train/rank_sums.h"

namespace danlu {
namespace {

constexpr double kFirstLossScale = 65536;
/// Below 1, since gradients are sums over thousands of tokens until the update.
constexpr double kLowestLossScale = 1.0 / 256;
constexpr int kStepsBeforeDoubling = 200;

/// What the ranks tell each other of a slot. `Graded` is its weight again if it has an accuracy, and otherwise 0.
enum class Score : std::uint8_t { Loss, Weight, Correct, Graded, Count };
constexpr auto kScores = static_cast<std::int64_t>(Score::Count);

/// [samples, the first few of Score]
Tensor scoreColumns(const TensorMap& scores) {
    const Tensor& loss = scores.at("loss");
    if (!scores.contains("weight")) return loss.unsqueeze(1);
    const Tensor& weight = scores.at("weight");
    if (!scores.contains("accuracy")) return at::stack({loss, weight}, 1);
    return at::stack({loss, weight, scores.at("accuracy") * weight, weight}, 1);
}

TensorMap withoutCaption(const TensorMap& inputs) {
    TensorMap changed = inputs;
    for (const auto& [name, tensor] : inputs) {
        if (name.starts_with(kUncaptionedPrefix)) changed[name.substr(kUncaptionedPrefix.size())] = tensor;
    }
    return changed;
}

}  // namespace

double StepResult::totalWeight() const {
    return weights.empty() ? static_cast<double>(std::ssize(losses) - addedSlots)
                           : std::reduce(weights.begin(), weights.end());
}

double StepResult::loss() const {
    if (weights.empty()) return std::accumulate(losses.begin(), losses.end(), 0.0) / totalWeight();
    return std::inner_product(losses.begin(), losses.end(), weights.begin(), 0.0) / totalWeight();
}

Trainer::Trainer(Rank& rank, const Trainee& trainee, const Strategy& strategy, const OptimizerSettings& settings)
    : m_rank(&rank),
      m_network(trainee.network),
      m_loss(trainee.loss),
      m_dealing(strategy, rank.teams()),
      m_maxGradNorm(settings.maxGradNorm),
      m_scalesLoss(trainee.computeType == at::kHalf),
      m_executor(rank, *m_network, trainee.parameters, strategy, trainee.source),
      m_optimizer(rank, m_executor, makeUpdateRule(settings), MovingAverage(settings.emaDecay), strategy,
                  trainee.source),
      m_lossScale{m_scalesLoss ? kFirstLossScale : 1} {}

StepResult Trainer::step(const Batch& batch, double learningRate) {
    StepResult result = differentiate(batch);
    const LossScale scaleBefore = m_lossScale;
    // An overflow of the scaled gradients is no fault of the samples, so they get another try.
    while (m_scalesLoss && !result.isFinite() && std::isfinite(result.loss()) && m_lossScale.value > kLowestLossScale) {
        m_lossScale = {m_lossScale.value / 2};
        result = differentiate(batch);
    }
    if (!result.isFinite()) {
        m_lossScale = scaleBefore;
        return result;
    }

    const double clipping = m_maxGradNorm > 0 ? std::min(1.0, m_maxGradNorm / (result.gradNorm + 1e-6)) : 1;
    m_updating = true;
    m_optimizer.update(learningRate, clipping / (m_lossScale.value * result.totalWeight()));
    m_updating = false;
    ++m_updates;
    if (m_scalesLoss && ++m_lossScale.stepsSinceOverflow == kStepsBeforeDoubling) m_lossScale = {m_lossScale.value * 2};
    return result;
}

StepResult Trainer::differentiate(const Batch& batch) {
    ShardedGradients& gradients = m_executor.gradients();
    gradients.clear();
    const Tensor table = runRounds(batch, [&](Round round, bool isLast) {
        return m_executor.train(std::move(round), m_loss, m_lossScale.value, isLast);
    });
    gradients.finish();
    table[m_rank->index()][-1].copy_(gradients.squaredNormShare());
    StepResult result = share(table);
    // A rehearsal may have none that teach.
    if (const auto teaching = std::ranges::count_if(batch.terms, teaches); teaching > 0)
        result.addedSlots = batch.size() - static_cast<int>(teaching);
    result.gradNorm /= m_lossScale.value * result.totalWeight();
    return result;
}

StepResult Trainer::evaluate(const Batch& batch) {
    return share(runRounds(batch, [&](Round round, bool) { return m_executor.infer(std::move(round), m_loss); }));
}

Tensor Trainer::runRounds(const Batch& batch, const RoundRunner& run) {
    Tensor table =
        at::zeros({m_rank->world.size(), batch.size() * kScores + 1}, at::dtype(at::kDouble).device(m_rank->device));
    const std::vector<RoundAssignment> rounds =
        m_dealing.rounds(batch.buckets, batch.experts, batch.packing, batch.terms);
    for (const RoundAssignment& round : rounds) {
        const std::vector<int>& slots = round.slotsByTeam[m_rank->team()];
        std::string names;
        for (const int slot : slots) names += (names.empty() ? "" : ", ") + batch.names[slot];
        m_rank->setActivity(names);
        TensorMap inputs;
        if (!slots.empty())
            Timeline::mark(Activity::Data, "load " + names, [&] { inputs = batch.load(slots, *m_rank); });
        Round own{std::move(inputs), round.expert};
        if (matchesBase(round.term))
            addPrediction(own, kBasePrediction, {.inputs = own.inputs, .expert = own.expert, .isBase = true});
        if (batch.isGuided && hasTarget(round.term))
            addPrediction(own, kUncaptionedPrediction, {withoutCaption(own.inputs), own.expert});
        const TensorMap scores = run(std::move(own), &round == &rounds.back());
        if (slots.empty()) continue;
        const Tensor columns = scoreColumns(scores);
        for (int i = 0; i < std::ssize(slots); ++i) {
            table[m_rank->index()].narrow(0, slots[i] * kScores, columns.size(1)).copy_(columns[i]);
        }
    }
    return table;
}

void Trainer::addPrediction(Round& round, const char* name, Round further) {
    // Under a sequence split, each rank needs only the share that it will compare.
    const Unit share{.name = name, .reads = {"prediction"}, .run = passOn};
    const TensorMap result = m_executor.infer(std::move(further), share);
    if (!result.empty()) round.inputs[name] = result.at("prediction").to(at::kFloat);
}

StepResult Trainer::share(const Tensor& table) {
    const Tensor sums = sumOverRanks(*m_rank, "losses", table);
    const std::span values(sums.const_data_ptr<double>(), sums.numel());
    const auto column = [&](Score score) {
        std::vector<double> bySlot;
        for (auto i = static_cast<std::size_t>(score); i + 1 < values.size(); i += kScores) bySlot.push_back(values[i]);
        return bySlot;
    };
    const auto total = [&](Score score) {
        const std::vector<double> bySlot = column(score);
        return std::reduce(bySlot.begin(), bySlot.end());
    };
    StepResult result{column(Score::Loss), std::sqrt(values.back())};
    if (total(Score::Weight) > 0) result.weights = column(Score::Weight);
    if (total(Score::Graded) > 0) result.accuracy = total(Score::Correct) / total(Score::Graded);
    return result;
}

}  // namespace danlu
