#include "plan/step_time.h"

#include <algorithm>

#include "adapters/lokr.h"
#include "nn/quantisation/eight_bit_matrix.h"
#include "plan/routing.h"

namespace danlu {
namespace {

// Assumptions, not measurements on GPUs.
/// A GPU computes the decoder's fp32 convolutions at about a third of its rate for 16-bit products.
constexpr double kDecodingSlowdown = 3;
/// The cost of issuing one block's operations, forward and backward, whatever their size.
constexpr double kCpuSecondsPerBlock = 0.002;
constexpr double kGpuSecondsPerBlock = 0.003;
constexpr double kReplayedSecondsPerBlock = 0.0005;
/// With 8-bit products, each product becomes three or four operations.
constexpr double kMoreLaunchesInEightBits = 1.5;
/// The share of a block's linear work that recomputation repeats: all but the feed-forward's second product.
constexpr double kRecomputedShare = 0.7;
/// On GPUs, transfers mostly hide behind computation, and so do launches.
constexpr double kExposedShareOfTransfers = 0.25;
constexpr double kExposedShareOfLaunches = 0.1;
/// Around attention: the query, the key, the value and the result.
constexpr double kExchangesPerPass = 4;
/// How many tensors of the residual stream's size a block's forward reads or writes outside its large products, and how
/// many more with each kind of adapter.
constexpr double kStreamsPerBlock = 33;
constexpr double kStreamsForLora = 25;
constexpr double kStreamsForDora = 50;
constexpr double kStreamsForLokr = 60;
/// Samples follow speed only for a gain that is larger than the error in the devices' rates.
constexpr double kUnevenSamplesMargin = 1.03;
/// An offloaded optimizer waits for each block's gradient, however small that is.
constexpr double kSecondsPerRoundTrip = 0.0002;
/// What a device reads and writes to update one weight.
constexpr double kUpdateBytes = 34;
constexpr double kUpdateBytes8Bit = 200;
/// Prodigy's sums read and write about twice as much again.
constexpr double kProdigysUpdates = 3;

Rates slowestOf(const std::vector<RankDevice>& devices) {
    Rates slowest = devices.front().rates;
    for (const RankDevice& device : devices) {
        for (const auto type : {&Rates::half, &Rates::fp32}) {
            for (const auto work : {&Rates::Arithmetic::products, &Rates::Arithmetic::attention})
                (slowest.*type).*work = std::min((slowest.*type).*work, (device.rates.*type).*work);
        }
        for (const auto rate : {&Rates::memory, &Rates::upload, &Rates::download, &Rates::link, &Rates::hostUpdates,
                                &Rates::hostUpdates8Bit}) {
            slowest.*rate = std::min(slowest.*rate, device.rates.*rate);
        }
    }
    return slowest;
}

/// Heads that the split does not divide are padded with empty ones.
double paddingOf(const Strategy& strategy, const Workload& workload) {
    if (workload.heads == 0) return 1;
    return std::ceil(static_cast<double>(workload.heads) / strategy.sequence) * strategy.sequence / workload.heads;
}

double streamsFor(AdapterKind kind) {
    if (kind == AdapterKind::Lora) return kStreamsForLora;
    return kind == AdapterKind::Dora ? kStreamsForDora : kStreamsForLokr;
}

/// Each of a row's blocks is multiplied by the factors that follow a layer's mixing matrix.
double kroneckerWeightsOf(const std::vector<Parameter>& parameters) {
    double weights = 0;
    std::int64_t blocks = 0;
    for (const Parameter& parameter : parameters) {
        if (parameter.name.ends_with(kLokrMix)) blocks = parameter.shape[1];
        if (parameter.name.find(kLokrBlock) != std::string::npos)
            weights += static_cast<double>(blocks * parameter.elements());
    }
    return weights;
}

/// The pieces of a quantised matrix are named after it. 0 for any other weight.
double quantisedBytesOf(const WeightSpec& spec, const std::vector<Parameter>& parameters) {
    std::int64_t bytes = 0;
    for (const Parameter& piece : parameters) {
        if (piece.derive && piece.name.starts_with(spec.name)) bytes += piece.bytes();
    }
    return static_cast<double>(bytes);
}

int ceilingOf(int dividend, int divisor) {
    return (dividend + divisor - 1) / divisor;
}

}  // namespace

Rates::EightBit eightBitRatesOf(const std::vector<RankDevice>& devices, BaseFormat base) {
    if (!allowsEightBitProducts(base)) return {};
    const auto type = base == BaseFormat::Int8Rows ? &Rates::int8 : &Rates::fp8;
    return std::ranges::min(devices, {}, [&](const RankDevice& device) { return (device.rates.*type).products; })
               .rates.*
           type;
}

int countBlocks(const Network& network) {
    return static_cast<int>(
        std::ranges::count_if(network, [](const Unit& unit) { return unit.isBlock && unit.expert <= 0; }));
}

bool hasExperts(const Network& network) {
    return std::ranges::any_of(network, [](const Unit& unit) { return unit.expert > 0; });
}

StepTime::StepTime(const Model& model, const Trainee& trainee, const Demand& demand,
                   const std::vector<RankDevice>& devices, const OptimizerSettings& optimizer)
    : StepTime(model, trainee, demand, devices, optimizer, static_cast<int>(devices.size())) {
    const auto isLikeFirst = [&](const RankDevice& device) {
        const auto figures = [](const Rates& rates) {
            return std::tuple(rates.half.products, rates.fp32.products, rates.memory);
        };
        return figures(device.rates) == figures(devices.front().rates);
    };
    if (std::ranges::all_of(devices, isLikeFirst)) return;
    m_byRank.reserve(devices.size());
    for (RankDevice device : devices) {
        device.rates.link = m_rates.link;
        m_byRank.push_back({model, trainee, demand, {device}, optimizer, m_ranks});
    }
}

StepTime::StepTime(const Model& model, const Trainee& trainee, const Demand& demand,
                   const std::vector<RankDevice>& devices, const OptimizerSettings& optimizer, int ranks)
    : m_ranks(ranks),
      m_blocks(countBlocks(*trainee.network)),
      m_onCpu(devices.front().kind == RankDevice::Kind::Cpu),
      m_hasExperts(hasExperts(*trainee.network)),
      m_isGuided(demand.isGuided()),
      m_optimizer(optimizer),
      m_adapter(trainee.adapter ? trainee.adapter->kind() : AdapterKind::Lora),
      m_rates(slowestOf(devices)),
      m_eightBit(eightBitRatesOf(devices, trainee.base)),
      m_arithmetic(trainee.computeType == at::kFloat ? m_rates.fp32 : m_rates.half),
      m_elementBytes(static_cast<double>(c10::elementSize(trainee.computeType))) {
    for (const Load& load : demand.training)
        m_loads.emplace_back(load, routedWorkload(model.workload(load.bucket), trainee));
    for (std::size_t index = 0; index < trainee.parameters.size(); ++index) {
        const Unit& unit = (*trainee.network)[index];
        if (unit.expert > 0) continue;
        m_kroneckerWeights += kroneckerWeightsOf(trainee.parameters[index]);
        for (const Parameter& parameter : trainee.parameters[index]) {
            const auto elements = static_cast<double>(parameter.elements());
            (parameter.trainable ? m_trainedBytes : m_frozenBytes) += static_cast<double>(parameter.bytes());
            if (parameter.trainable) m_gradientBytes += elements * sizeof(float);
            if (unit.isBlock && !parameter.derive) addToBlocks(parameter.shape);
        }
        for (const WeightSpec& spec : unit.weights) {
            const double bytes = quantisedBytesOf(spec, trainee.parameters[index]);
            if (bytes == 0) continue;
            addQuantised(trainee, spec.shape, bytes);
            if (unit.isBlock) addToBlocks(spec.shape);
        }
    }
}

void StepTime::addToBlocks(const Shape& shape) {
    const std::int64_t elements = c10::multiply_integers(shape);
    m_blockWeights += static_cast<double>(elements);
    // A block's largest matrix leads from the residual stream to something wider, or back.
    if (shape.size() != 2 || elements <= m_largestMatrix) return;
    m_largestMatrix = elements;
    m_width = static_cast<double>(std::ranges::min(shape));
}

void StepTime::addQuantised(const Trainee& trainee, const Shape& matrix, double storedBytes) {
    const auto elements = static_cast<double>(c10::multiply_integers(matrix));
    // Until they have been timed, 8-bit products are taken to gain nothing.
    if (trainee.products == Products::Same || m_eightBit.products == 0 || !EightBitMatrix::suits(matrix)) {
        m_wideningSeconds += (storedBytes + elements * m_elementBytes) / m_rates.memory;
        return;
    }
    m_eightBitWeights += elements;
    m_eightBitSecondsPerToken +=
        2 * elements / m_eightBit.products + static_cast<double>(matrix[0] + matrix[1]) / m_eightBit.activations;
    m_transposingSeconds += elements / m_eightBit.weights;
}

double StepTime::streamBytes(const Strategy& strategy, const Workload& workload) const {
    if (workload.stream > 0) return workload.stream * m_elementBytes / strategy.sequence;
    // Each token meets each weight once.
    const double tokens = std::max(1.0, workload.linear / (2 * m_blockWeights));
    return tokens * m_width * m_blocks * m_elementBytes / strategy.sequence;
}

double StepTime::linearSeconds(const Strategy& strategy, const Workload& workload) const {
    const double operations = workload.linear / strategy.sequence;
    if (m_eightBitWeights == 0) return operations / m_arithmetic.products;
    const double share = std::min(1.0, m_eightBitWeights / m_blockWeights);
    return operations *
           ((1 - share) / m_arithmetic.products + share * m_eightBitSecondsPerToken / (2 * m_eightBitWeights));
}

double StepTime::attentionSeconds(const Strategy& strategy, const Workload& workload) const {
    return workload.attention * paddingOf(strategy, workload) / strategy.sequence / m_arithmetic.attention;
}

double StepTime::elementwiseSeconds(const Strategy& strategy, const Workload& workload) const {
    const double streams = kStreamsPerBlock + (m_trainedBytes > m_frozenBytes ? 0 : streamsFor(m_adapter));
    return streams * streamBytes(strategy, workload) / m_rates.memory;
}

double StepTime::exchangeSeconds(const Strategy& strategy, const Workload& workload) const {
    if (strategy.sequence == 1) return 0;
    const double bytes = kExchangesPerPass * streamBytes(strategy, workload) * paddingOf(strategy, workload);
    // Each is also packed or unpacked once.
    return bytes * (strategy.sequence - 1) / strategy.sequence / m_rates.link + 2 * bytes / m_rates.memory;
}

double StepTime::largestShare(const Strategy& strategy) const {
    const Shares& shards = strategy.shards;
    return fractionOf(shards, static_cast<int>(std::ranges::max_element(shards) - shards.begin()), m_ranks);
}

double StepTime::linkShare(const Strategy& strategy) const {
    // Unequal slices travel one after another, so a rank receives nothing while it sends its own.
    return strategy.shards.empty() ? (m_ranks - 1.0) / m_ranks : 1;
}

double StepTime::gatherSeconds(const Strategy& strategy) const {
    const double sharded = (strategy.stage == 3 || strategy.offloadWeights ? m_frozenBytes : 0) +
                           (strategy.stage == 3 ? m_trainedBytes : 0);
    const double shard = sharded * largestShare(strategy);
    return sharded * linkShare(strategy) / m_rates.link + (strategy.offloadWeights ? shard / m_rates.upload : 0);
}

double StepTime::withLaunches(double computeSeconds, double passes, bool isReplayed) const {
    if (m_eightBitWeights > 0) passes *= kMoreLaunchesInEightBits;
    if (m_onCpu) return computeSeconds + kCpuSecondsPerBlock * m_blocks * passes;
    const double launches = (isReplayed ? kReplayedSecondsPerBlock : kGpuSecondsPerBlock) * m_blocks * passes;
    return std::max(computeSeconds, launches) + kExposedShareOfLaunches * std::min(computeSeconds, launches);
}

double StepTime::withTransfers(double computeSeconds, double transferSeconds) const {
    if (m_onCpu) return computeSeconds + transferSeconds;
    return std::max(computeSeconds, transferSeconds) +
           kExposedShareOfTransfers * std::min(computeSeconds, transferSeconds);
}

double StepTime::passes(const Strategy& strategy, const Workload& workload, int samples, int rounds) const {
    const double plain = std::min(strategy.plainBlocks, m_blocks);
    const double recomputed = 1 - plain / m_blocks;
    const double fullyRecomputed = std::max(0.0, recomputed - static_cast<double>(strategy.selectiveBlocks) / m_blocks);
    const double linear = linearSeconds(strategy, workload);
    const double attention = attentionSeconds(strategy, workload);
    const double elementwise = elementwiseSeconds(strategy, workload);
    // Exchanges around attention cannot overlap with it.
    const double exchanges = exchangeSeconds(strategy, workload);
    const double kronecker = linear * m_kroneckerWeights / m_blockWeights;
    // A DoRA's gains need the result of every product.
    const double repeated = (m_adapter == AdapterKind::Dora ? 1 : kRecomputedShare) * recomputed;
    const double forwardOnce =
        samples * (linear + kronecker + attention + elementwise + exchanges) + rounds * m_wideningSeconds;
    // Frozen weights need no gradient of their own.
    const double gradients = m_trainedBytes > m_frozenBytes ? 2 : 1;
    const double backwardOnce =
        samples * (linear * (gradients + repeated) + kronecker * (3 + repeated) + attention * (2.5 + fullyRecomputed) +
                   elementwise * (1.5 + kRecomputedShare * recomputed) + exchanges * (1 + recomputed)) +
        rounds * (m_wideningSeconds * (1 + kRecomputedShare * recomputed) + m_transposingSeconds);

    // A checkpointed block keeps its input, and a selective one also the results of its two attentions.
    const double kept = samples * streamBytes(strategy, workload) * (3 * recomputed - 2 * fullyRecomputed);
    const double offloaded = strategy.offloadActivations ? kept : 0;
    const double fromPeers = linkShare(strategy);
    double reduced = m_gradientBytes * fromPeers * (strategy.stage >= 2 ? rounds : 1);
    // After the reduction, stage 0 gathers the gradients, and stages 1 and 2 the updated weights.
    if (strategy.stage < 3) reduced += fromPeers * (strategy.stage == 0 ? m_gradientBytes : m_trainedBytes);
    const double gathers = rounds * gatherSeconds(strategy);

    const bool isReplayed = strategy.tapeBytes > 0;
    // Forward is the shorter pass, so it is the first that transfers hold up.
    const double seconds =
        (m_isGuided ? withTransfers(withLaunches(forwardOnce, rounds / 3.0), gathers) : 0) +
        withTransfers(withLaunches(forwardOnce, rounds / 3.0, isReplayed), gathers + offloaded / m_rates.download) +
        withTransfers(withLaunches(backwardOnce, rounds * (2 + recomputed) / 3, isReplayed),
                      gathers + offloaded / m_rates.upload + reduced / m_rates.link);
    // A split and each stage add points at which the ranks wait for the slowest.
    return seconds * (strategy.sequence > 1 ? 1.03 : 1) * (1 + 0.02 * strategy.stage);
}

double StepTime::update(const Strategy& strategy) const {
    const double share = strategy.stage == 0 ? 1 : largestShare(strategy);
    const bool isProdigy = m_optimizer.kind == OptimizerKind::Prodigy;
    const double weights = share * m_gradientBytes / sizeof(float) * (isProdigy ? kProdigysUpdates : 1);
    const bool weightsInRam = strategy.offloadWeights && strategy.stage == 3;
    const bool isInt8 = m_optimizer.stateFormat == StateFormat::Int8;
    if (!strategy.offloadOptimizer && !m_onCpu) {
        return weights * (isInt8 ? kUpdateBytes8Bit : kUpdateBytes) / m_rates.memory +
               (weightsInRam ? share * m_trainedBytes / m_rates.download : 0);
    }
    const double onHost = weights / (isInt8 ? m_rates.hostUpdates8Bit : m_rates.hostUpdates);
    if (!strategy.offloadOptimizer) return onHost;
    return kSecondsPerRoundTrip * m_blocks +
           withTransfers(onHost, (isProdigy ? 2 : 1) * share * m_gradientBytes / m_rates.download +
                                     (weightsInRam ? 0 : share * m_trainedBytes / m_rates.upload));
}

double StepTime::batchSeconds(const Strategy& strategy, const Workload& workload, int batch, int packing) const {
    const int teams = m_ranks / strategy.sequence;
    if (strategy.samples.empty()) {
        const int samples = ceilingOf(batch, teams);
        return passes(strategy, workload, samples, ceilingOf(samples, strategy.microBatch * packing));
    }
    const Dealing dealing(strategy, teams);
    const std::vector<int> quotas = dealing.quotas(batch);
    const auto roundsOf = [&](int team) { return ceilingOf(quotas[team], dealing.microBatchOf(team, packing)); };
    const auto slowest = [&](const std::function<double(int team, const StepTime& own)>& secondsOf) {
        double seconds = 0;
        for (int team = 0; team < teams; ++team)
            seconds = std::max(seconds, secondsOf(team, on(team * strategy.sequence)));
        return seconds * kUnevenSamplesMargin;
    };
    // With nothing to gather or reduce in a round, each team goes at its own pace. Only then are the gradients reduced,
    // which passes() takes to be mostly hidden on a GPU.
    if (strategy.stage < 2 && !strategy.offloadWeights) {
        const double reduced = m_gradientBytes * linkShare(strategy) * (strategy.stage == 0 ? 2 : 1);
        const double exposed = m_onCpu ? 0 : (1 - kExposedShareOfTransfers) * reduced / m_rates.link;
        return exposed + slowest([&](int team, const StepTime& own) {
                   return own.passes(strategy, workload, quotas[team], roundsOf(team));
               });
    }
    int rounds = 0;
    for (int team = 0; team < teams; ++team) rounds = std::max(rounds, roundsOf(team));
    double seconds = 0;
    for (int done = 0; done < rounds; ++done) {
        seconds += slowest([&](int team, const StepTime& own) {
            const int most = dealing.microBatchOf(team, packing);
            // As one of so many equal rounds, which counts what is done once a step only once.
            return own.passes(strategy, workload, std::clamp(quotas[team] - done * most, 0, most) * rounds, rounds) /
                   rounds;
        });
    }
    return seconds;
}

std::vector<double> StepTime::speeds() const {
    Strategy usual;
    usual.checkpointAll(Checkpointing::Selective);
    std::vector<double> all(m_ranks);
    for (int rank = 0; rank < m_ranks; ++rank) {
        double seconds = 0;
        // As one of many, so that what is done once a step does not count.
        constexpr int kMany = 1000;
        for (const auto& [load, workload] : m_loads)
            seconds += load.share * on(rank).passes(usual, workload, kMany, kMany) / kMany;
        all[rank] = 1 / seconds;
    }
    return all;
}

double StepTime::step(const Strategy& strategy) const {
    double seconds = 0;
    for (const auto& [load, workload] : m_loads) {
        // Two experts take turns, each with about half of the batch.
        const int turns = m_hasExperts && load.batch > 1 ? 2 : 1;
        const double turn = batchSeconds(strategy, workload, ceilingOf(load.batch, turns), load.packing);
        seconds += load.share * turns * (turn + update(strategy));
    }
    return seconds;
}

double StepTime::round(const Strategy& strategy) const {
    const auto& [load, workload] = m_loads.front();
    const Dealing dealing(strategy, m_ranks / strategy.sequence);
    return batchSeconds(strategy, workload, dealing.samplesToFill(load.batch), 1);
}

double StepTime::forward(const Strategy& strategy, const Workload& workload) const {
    const double compute = linearSeconds(strategy, workload) + attentionSeconds(strategy, workload) +
                           elementwiseSeconds(strategy, workload) + exchangeSeconds(strategy, workload) +
                           m_wideningSeconds;
    return withTransfers(withLaunches(compute, 1.0 / 3), gatherSeconds(strategy));
}

double StepTime::inference(const Strategy& strategy, const Workload& workload, int samples) const {
    const int teams = m_ranks / strategy.sequence;
    if (strategy.samples.empty()) return forward(strategy, workload) * ceilingOf(samples, teams);
    double seconds = 0;
    for (int team = 0; const int quota : Dealing(strategy, teams).quotas(samples))
        seconds = std::max(seconds, quota * on(strategy.sequence * team++).forward(strategy, workload));
    return seconds;
}

double StepTime::convolutions(double flops) const {
    return flops / std::max(m_rates.fp32.products, m_onCpu ? 0 : m_rates.half.products / kDecodingSlowdown);
}

double StepTime::previews(const Strategy& strategy, const GenerationOutline& preview, double decodingFlops) const {
    const double onePrompt = forward(strategy, preview.pass) * preview.passes + convolutions(decodingFlops);
    return onePrompt * ceilingOf(preview.prompts, m_ranks / strategy.sequence);
}

}  // namespace danlu
