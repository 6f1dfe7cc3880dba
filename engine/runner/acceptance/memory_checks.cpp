#include "models/families/wan/releases.h"
#include "models/families/wan/specimens.h"
#include "models/specimens/video_specimen.h"
#include "plan/plan.h"
#include "runner/acceptance/outcome.h"
#include "runner/stopwatch.h"

namespace danlu::acceptance {
namespace {

constexpr double kMemoryTolerance = 0.03;
constexpr int kUsualLoraRank = 32;

/// The largest first: the released model's own size, for a card that has room for it.
std::vector<Bucket> clipsToTry(const Testbed& testbed) {
    if (testbed.hasGpus() && !testbed.isShort) return {{81, 480, 832}, {33, 480, 832}, {5, 480, 832}};
    return {testbed.isShort ? Bucket{5, 48, 112} : Bucket{9, 272, 368}};
}

Json measureLoraStep(const Testbed& testbed, std::int64_t width) {
    Json configs = wan::smallWanConfigs();
    configs[kTransformer] = wan::releasedTransformer(width);
    configs[kTransformer]["num_layers"] = testbed.hasGpus() ? 2 : 1;
    configs[kTransformer]["text_dim"] = configs[kTextEncoder].at("d_model");
    const std::shared_ptr<const VideoModel> model = wan::openRandomWan("2.1-T2V", configs, testbed.scratch);
    const Precision precision{testbed.hasGpus() ? testbed.halfType() : at::kFloat};
    Trainee trainee = pretrained(model->trainable(), model->loss(), precision, false);
    const AdapterSettings lora{.rank = kUsualLoraRank, .alpha = kUsualLoraRank};
    attachAdapters(trainee, AdapterSet::fresh(lora, adaptableModules(*trainee.network), Random(0), trainee.source),
                   true);
    Strategy strategy;
    strategy.checkpointAll(Checkpointing::Selective);

    const Budget budget{{testbed.ranks.front()}};
    Bucket clip;
    Specimen specimen;
    std::int64_t predicted = 0;
    for (const Bucket& size : clipsToTry(testbed)) {
        specimen = videoSpecimen(model, clip = size);
        const DryRun dryRun(*model, trainee, {}, {specimen.placeholder.text}, 1,
                            testbed.ranks.front().computeCapability);
        predicted = dryRun.residence(strategy).kept.device + dryRun.step(strategy, {clip, 1}).value_or(Memory()).device;
        if (predicted <= budget.roomForTensors(0)) break;
    }

    // As in a job, the allocator gets the plan's allowance and no more. The rest of what a plan needs is CUDA's own.
    constexpr std::int64_t kWorkspaceBytes = 64 << 20;
    const std::int64_t allowed = budget.neededBytes(predicted) - budget.neededBytes(0) + kWorkspaceBytes;
    PoolOptions pool = testbed.pool(testbed.onFirstDevice(1));
    pool.capacities = {allowed};
    Session session(pool, strategy);
    session.load(trainee, {});
    const Batch batch = batchOf(specimen, 1, precision.compute);
    session.step(batch, 0);
    const Stopwatch watch;
    session.step(batch, 0);
    const double seconds = watch.seconds();
    const std::int64_t allocated = session.peakBytes().front();
    const std::int64_t reserved = session.peakReservedBytes().front();

    const double distance = std::abs(static_cast<double>(allocated) / static_cast<double>(predicted) - 1);
    return {{"passed", distance <= kMemoryTolerance && reserved <= allowed},
            {"distance", distance},
            {"tolerance", kMemoryTolerance},
            {"clip", {clip.width, clip.height, clip.frames}},
            {"predicted_bytes", predicted},
            {"allocated_bytes", allocated},
            {"allowed_bytes", allowed},
            {"reserved_bytes", reserved},
            {"step_seconds", seconds}};
}

}  // namespace

void addMemoryChecks(Checks& checks, const Testbed& testbed) {
    checks.push_back({"memory", "memory/wan-1.3B", [&testbed] { return measureLoraStep(testbed, 1536); }, "wan"});
    if (testbed.isShort) return;
    checks.push_back({"memory", "memory/wan-14B", [&testbed] { return measureLoraStep(testbed, 5120); }, "wan"});
}

}  // namespace danlu::acceptance
