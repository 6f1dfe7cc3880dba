#include "helpers/training_checks.h"

#include "simulator/simulator.h"

namespace danlu::test {
namespace {

Json smallConfig(const Json& sizes) {
    Json config{{"num_attention_heads", 3}, {"attention_head_dim", 8}, {"ffn_dim", 40},    {"num_layers", 3},
                {"text_dim", 10},           {"freq_dim", 8},           {"in_channels", 3}, {"out_channels", 3}};
    config.update(sizes);
    return config;
}

}  // namespace

PoolOptions cpuRanks(int count) {
    return {.devices = std::vector<at::Device>(count, at::kCPU)};
}

PoolOptions simulatedRanks(int count) {
    simulator::reset();
    PoolOptions options;
    for (int index = 0; index < count; ++index) options.devices.push_back(simulator::device(index));
    return options;
}

Strategy strategyOf(int stage, Checkpointing checkpointing) {
    Strategy strategy{.stage = stage};
    strategy.checkpointAll(checkpointing);
    return strategy;
}

RandomWan::RandomWan(const Json& sizes)
    : config(wan::DitConfig::parse(smallConfig(sizes))), component(withRandomWeights(wan::dit(config), Random(7))) {}

Batch RandomWan::batch(int step) const {
    return syntheticWanBatch(config, buckets, 18, precision.compute, Random(step));
}

std::unique_ptr<Session> RandomWan::start(const PoolOptions& ranks, const Strategy& strategy) const {
    auto session = std::make_unique<Session>(ranks, strategy);
    session->load(syntheticTrainee(component, flowLoss(), precision, loraRank), optimizer);
    return session;
}

Trajectory RandomWan::follow(Session& session, int steps) const {
    std::vector<Batch> batches;
    for (int step = 1; step <= steps; ++step) batches.push_back(batch(step));
    return followBatches(session, batches, {.peak = 1e-3});
}

Trajectory RandomWan::follow(const PoolOptions& ranks, const Strategy& strategy, int steps) const {
    return follow(*start(ranks, strategy), steps);
}

Message failureOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.message();
    }
    return {"no error"};
}

}  // namespace danlu::test
