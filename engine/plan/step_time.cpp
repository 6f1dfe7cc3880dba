#include "plan/step_time.h"

#include <algorithm>

#include "models/sequence_model.h"
#include "models/video_model.h"

namespace danlu {
namespace {

// Assumptions, not measurements on GPUs.
constexpr double kShareOfPeakRate = 0.5;
/// The decoder's convolutions are in fp32.
constexpr double kDecodingSlowdown = 3;
constexpr double kUnprobedLinkBytesPerSecond = 8e9;
constexpr double kHostUpdateBytesPerSecond = 1e9;
/// The cost of issuing one block's operations, whatever their size.
constexpr double kSecondsPerBlock = 0.002;
/// The share of a block's linear work that recomputation repeats: all but the feed-forward's second product.
constexpr double kRecomputedShare = 0.7;
/// On GPUs, transfers mostly hide behind computation.
constexpr double kExposedShareOfTransfers = 0.25;
/// Around attention: the query, the key, the value and the result.
constexpr double kExchangesPerPass = 4;

int ceilingOf(int dividend, int divisor) {
    return (dividend + divisor - 1) / divisor;
}

}  // namespace

int countBlocks(const Network& network) {
    return static_cast<int>(
        std::ranges::count_if(network, [](const Unit& unit) { return unit.isBlock && unit.expert <= 0; }));
}

bool hasExperts(const Network& network) {
    return std::ranges::any_of(network, [](const Unit& unit) { return unit.expert > 0; });
}

StepTime::StepTime(const Model& model, const Trainee& trainee, const Demand& demand,
                   const std::vector<RankDevice>& devices, std::optional<double> linkBytesPerSecond)
    : m_model(&model),
      m_ranks(static_cast<int>(devices.size())),
      m_blocks(countBlocks(*trainee.network)),
      m_onCpu(devices.front().kind == RankDevice::Kind::Cpu),
      m_hasExperts(hasExperts(*trainee.network)),
      m_flopsPerSecond(std::ranges::min(devices, {}, &RankDevice::flopsPerSecond).flopsPerSecond * kShareOfPeakRate),
      m_linkBytesPerSecond(linkBytesPerSecond.value_or(kUnprobedLinkBytesPerSecond)),
      m_elementBytes(static_cast<double>(c10::elementSize(trainee.computeType))) {
    for (const Load& load : demand.training) m_loads.emplace_back(load, model.workload(load.bucket));
    for (std::size_t index = 0; index < trainee.parameters.size(); ++index) {
        const Unit& unit = (*trainee.network)[index];
        if (unit.expert > 0) continue;
        for (const Parameter& parameter : trainee.parameters[index]) {
            const auto elements = static_cast<double>(parameter.elements());
            (parameter.trainable ? m_trainedBytes : m_frozenBytes) += static_cast<double>(parameter.bytes());
            if (parameter.trainable) m_gradientBytes += elements * sizeof(float);
            if (unit.isBlock) m_blockWeights += elements;
        }
    }
}

double StepTime::gatheredBytes(const Strategy& strategy) const {
    const double sharded = (strategy.stage == 3 || strategy.offloadWeights ? m_frozenBytes : 0) +
                           (strategy.stage == 3 ? m_trainedBytes : 0);
    // A rank's own shard counts too when it comes from RAM.
    return sharded * (strategy.offloadWeights ? 1 : (m_ranks - 1.0) / m_ranks);
}

double StepTime::exchangedBytes(const Strategy& strategy, const Workload& workload) const {
    // Each token meets each weight once, and attention takes four operations per pair of tokens and channel.
    const double tokens = std::max(1.0, workload.linear / (2 * m_blockWeights));
    const double team = strategy.sequence;
    return workload.attention / (4 * tokens) * m_elementBytes / team * (team - 1) / team;
}

double StepTime::withTransfers(double computeSeconds, double bytes) const {
    const double transfers = bytes / m_linkBytesPerSecond;
    if (m_onCpu) return computeSeconds + transfers;
    return std::max(computeSeconds + transfers * kExposedShareOfTransfers, transfers);
}

double StepTime::passes(const Strategy& strategy, const Workload& workload, int samples, int rounds) const {
    const double plain = std::min(strategy.plainBlocks, m_blocks);
    const double recomputed = 1 - plain / m_blocks;
    const double fullyRecomputed = std::max(0.0, recomputed - static_cast<double>(strategy.selectiveBlocks) / m_blocks);
    // Frozen weights need no gradient of their own.
    const double backward = m_trainedBytes > m_frozenBytes ? 2 : 1;
    const double flops =
        workload.linear * (1 + backward + kRecomputedShare * recomputed) + workload.attention * (3.5 + fullyRecomputed);
    double compute = flops * samples / strategy.sequence / m_flopsPerSecond;
    compute += kSecondsPerBlock * m_blocks * rounds * (1 + recomputed / 3);
    // Exchanges around attention cannot overlap with it.
    compute +=
        kExchangesPerPass * (2 + recomputed) * samples * exchangedBytes(strategy, workload) / m_linkBytesPerSecond;
    if (strategy.sequence > 1) compute *= 1.03;
    // Offloaded activations compete for the bus, and each stage adds points at which the ranks wait for the slowest.
    if (strategy.offloadActivations) compute *= 1.05;
    compute *= 1 + 0.02 * strategy.stage;

    const double fromPeers = (m_ranks - 1.0) / m_ranks;
    double bytes = 2 * rounds * gatheredBytes(strategy);
    bytes += m_gradientBytes * fromPeers * (strategy.stage >= 2 ? rounds : 1);
    // After the reduction, stage 0 gathers the gradients, and stages 1 and 2 the updated weights.
    if (strategy.stage < 3) bytes += fromPeers * (strategy.stage == 0 ? m_gradientBytes : m_trainedBytes);
    return withTransfers(compute, bytes);
}

double StepTime::update(const Strategy& strategy) const {
    const double updatedBytes = m_gradientBytes * (strategy.stage == 0 ? m_ranks : 1);
    return strategy.offloadOptimizer ? updatedBytes / kHostUpdateBytesPerSecond : 0;
}

double StepTime::step(const Strategy& strategy) const {
    double seconds = 0;
    for (const auto& [load, workload] : m_loads) {
        // Two experts take turns, each with about half of the batch.
        const int turns = m_hasExperts && load.batch > 1 ? 2 : 1;
        const int samples = ceilingOf(ceilingOf(load.batch, turns), m_ranks / strategy.sequence);
        const int rounds = ceilingOf(samples, strategy.microBatch * load.packing);
        seconds += load.share * turns * (passes(strategy, workload, samples, rounds) + update(strategy));
    }
    return seconds;
}

double StepTime::round(const Strategy& strategy) const {
    const auto& [load, workload] = m_loads.front();
    const int samples = std::min(strategy.microBatch, ceilingOf(load.batch, m_ranks / strategy.sequence));
    return passes(strategy, workload, samples, 1);
}

double StepTime::previews(const Strategy& strategy, const SamplingSettings& settings, double decodingFlops) const {
    const int prompts = std::max(1, static_cast<int>(settings.prompts.size()));
    if (m_model->medium() != Medium::Video) {
        // A pass over one token is all overhead and the reading of weights. Frozen networks are left out.
        const double pass = withTransfers(kSecondsPerBlock / 3 * m_blocks, gatheredBytes(strategy));
        return pass * m_model->as<SequenceModel>().previewLoad(settings, {at::kMeta}).passes *
               ceilingOf(prompts, m_ranks);
    }
    const Workload workload = m_model->workload({settings.frames, settings.height, settings.width});
    const double compute = (workload.linear + workload.attention) / strategy.sequence / m_flopsPerSecond +
                           kSecondsPerBlock / 3 * m_blocks +
                           kExchangesPerPass * exchangedBytes(strategy, workload) / m_linkBytesPerSecond;
    const double video = withTransfers(compute, gatheredBytes(strategy)) * settings.steps *
                             m_model->as<VideoModel>().passesPerStep(settings) +
                         decodingFlops * (m_onCpu ? 1 : kDecodingSlowdown) / m_flopsPerSecond;
    return video * ceilingOf(prompts, m_ranks / strategy.sequence);
}

}  // namespace danlu
