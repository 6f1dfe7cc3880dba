#include "plan/other_work/preview_card.h"

#include <algorithm>

#include "nn/device.h"
#include "nn/shape_kernels.h"
#include "plan/codecs.h"
#include "plan/compute_type.h"

namespace danlu {
namespace {

/// For a further process to start CUDA and check its kernels. An assumption, not a measurement.
constexpr double kSecondsToStartOnGpu = 15;

/// Whether it holds the whole network, a preview's work and its decoder, and can compute as the job does.
bool canPreview(const PlanContext& context, const Plan& plan, const RankDevice& card, const DryRun& dryRun,
                const GenerationOutline& preview) {
    const int oldest = context.computeCapability();
    const int needed = plan.precision.products == Products::EightBit ? oldest : std::min(oldest, kFirstWithBf16);
    const Budget budget = context.budgetOn({card});
    const std::int64_t freeRam = plan.budget.hostBytes - plan.budget.neededHostBytes(plan.chosen);
    if (card.computeCapability < needed || budget.workingBytes > freeRam) return false;
    // It has no optimizer.
    const Strategy whole{.offloadOptimizer = true};
    const std::int64_t room = budget.roomForTensors(0) - dryRun.residence(whole).kept.device;
    if (room <= 0 || dryRun.sampling(whole, preview).device > room) return false;
    const ImaginedGpu imagined(card.computeCapability);
    return !preview.imagineDecoding || previewDecoding(preview, context.type, room).has_value();
}

}  // namespace

std::optional<PreviewCard> choosePreviewCard(const PlanContext& context, const Plan& plan, double decodingFlops) {
    std::optional<PreviewCard> best;
    if (!context.demand.preview || !plan.chosen.fits) return best;
    const Numerics numerics = Numerics::of(plan);
    for (const RankDevice& card : context.request->idleCards) {
        const Search search = context.searchFor(*context.job, numerics, {card});
        const double seconds = search.timeOf(context.demand).previews({}, *context.demand.preview, decodingFlops) +
                               (card.kind == RankDevice::Kind::Gpu ? kSecondsToStartOnGpu + plan.loadingSeconds : 0);
        if ((!best || seconds < best->seconds) &&
            canPreview(context, plan, card, search.dryRun(), *context.demand.preview))
            best = {card, seconds};
    }
    return best;
}

}  // namespace danlu
