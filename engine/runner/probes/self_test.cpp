#include "runner/probes/self_test.h"

#include "models/families/wan/objective.h"
#include "plan/report.h"
#include "plan/strategies.h"
#include "runner/probes/link_probe.h"
#include "runner/probes/synthetic.h"

namespace danlu {
namespace {

constexpr int kSteps = 3;
constexpr int kLoraRank = 8;
/// Devices sum in other orders than the CPU does, and 16-bit types have three digits.
constexpr double kFp32Tolerance = 1e-3;
constexpr double kHalfTolerance = 5e-2;

}  // namespace

std::vector<SelfTestPlan> selfTestPlans(int ranks, at::ScalarType halfType) {
    std::vector<SelfTestPlan> plans;
    for (int stage = 0; stage <= 3; ++stage) {
        Strategy strategy{.stage = stage, .microBatch = 1 + stage % 2};
        strategy.checkpointAll(static_cast<Checkpointing>(stage % 3));
        for (const int loraRank : {kLoraRank, 0}) plans.push_back({strategy, {}, loraRank});
    }
    Strategy lean{.stage = 3, .offloadOptimizer = true, .offloadWeights = true, .offloadActivations = true};
    lean.checkpointAll(Checkpointing::Selective);
    lean.sequence = ranks % 2 == 0 ? 2 : 1;
    plans.push_back({lean, {}, 0});
    plans.push_back({lean, {halfType}, kLoraRank});
    plans.push_back({{.stage = 2}, {halfType}, 0});
    plans.push_back({{.stage = 3}, {halfType, BaseFormat::Fp8Rows}, kLoraRank});
    return plans;
}

std::vector<Precision> furtherPrecisions(at::ScalarType type) {
    using enum BaseFormat;
    return {{type, Int8Rows, Products::EightBit},
            {type, Nf4Blocks},
            {type, Fp8Rows, Products::EightBit},
            {type, GgufBlocks},
            {type, Int8Rows}};
}

Json runSelfTest(const PoolOptions& pool, at::ScalarType halfType, const std::function<void(const Json&)>& report) {
    // The released models' head width, so that the same attention kernels are chosen.
    const auto config = wan::DitConfig::parse(
        {{"num_attention_heads", 1}, {"ffn_dim", 256}, {"num_layers", 3}, {"text_dim", 32}, {"freq_dim", 32}});
    const Component network = withRandomWeights(wan::dit(config), Random(0));
    const auto follow = [&](const PoolOptions& ranks, const SelfTestPlan& check) {
        std::vector<Batch> batches;
        batches.reserve(kSteps);
        for (int step = 0; step < kSteps; ++step) {
            const Bucket clip{3, 6, 10};
            batches.push_back(syntheticWanBatch(config, {clip, clip, {1, 6, 6}, clip, clip}, 20,
                                                check.precision.compute, Random(step)));
        }
        Session session(ranks, check.strategy);
        session.load(syntheticTrainee(network, flowLoss(), check.precision, check.loraRank), {.maxGradNorm = 1});
        return followBatches(session, batches, {.peak = 1e-4});
    };

    Json result{{"passed", true}};
    std::map<int, Trajectory> references;
    for (const int loraRank : {kLoraRank, 0})
        references[loraRank] = follow({.devices = {at::kCPU}}, {{}, {}, loraRank});
    for (const SelfTestPlan& check : selfTestPlans(static_cast<int>(pool.devices.size()), halfType)) {
        const double distance = follow(pool, check).distanceTo(references[check.loraRank]);
        const double tolerance = check.precision.compute == at::kFloat ? kFp32Tolerance : kHalfTolerance;
        Json row = toSettings(check.strategy, static_cast<int>(config.blocks));
        row.update({{"method", check.loraRank > 0 ? "lora" : "full"},
                    {"precision", precisionName(check.precision)},
                    {"base_precision", nameOf(check.precision.base)},
                    {"distance", distance},
                    {"tolerance", tolerance},
                    {"passed", distance <= tolerance}});
        if (distance > tolerance) result["passed"] = false;
        report(row);
        result["checks"].push_back(row);
    }
    RankPool ranks(pool);
    result["link_bytes_per_second"] = std::llround(measureLink(ranks));
    return result;
}

}  // namespace danlu
