#include "plan/planner.h"

#include <future>

#include "plan/advice.h"
#include "plan/context.h"
#include "plan/other_work/codec_costs.h"
#include "plan/other_work/disk.h"
#include "plan/other_work/durations.h"
#include "plan/other_work/preview_card.h"
#include "plan/replay.h"

namespace danlu {
namespace {

/// A quantised file stays as it is, which changes nothing and takes the least memory.
BaseFormat firstBase(const PlanContext& context) {
    if (context.job->baseFormat || !context.job->adapter) return context.job->baseFormat.value_or(BaseFormat::Dense);
    return context.job->products == Products::EightBit ? BaseFormat::Int8Rows : context.stored.format;
}

/// Empty unless the devices' 8-bit products have been timed. The strategy is not known yet, and hardly matters.
std::optional<double> eightBitShareOn(const PlanContext& context, BaseFormat base) {
    if (eightBitRatesOf(context.request->devices, base).products == 0) return std::nullopt;
    Strategy usual;
    usual.checkpointAll(Checkpointing::Selective);
    return context.stepSeconds(base, Products::EightBit, usual) / context.stepSeconds(base, Products::Same, usual);
}

/// What the job asks for, and then whatever it leaves open that saves memory. 4 bits are only ever advised.
std::vector<Numerics> leastChangeFirst(const PlanContext& context, std::optional<double> eightBitShare) {
    std::vector<Numerics> ladder{
        {firstBase(context), context.job->optimizer.stateFormat, context.job->products.value_or(Products::Same)}};
    if (eightBitShare.value_or(1) <= kClearlyFaster)
        ladder.insert(ladder.begin(), {firstBase(context), ladder.back().state, Products::EightBit});
    if (context.job->adapter && !context.job->baseFormat && firstBase(context) == BaseFormat::Dense)
        ladder.push_back({BaseFormat::Fp8Rows, ladder.back().state});
    // A LoRA's state is too small to be worth it.
    if (!context.job->adapter && context.request->file->at("train.optimizer") == "auto")
        ladder.push_back({BaseFormat::Dense, StateFormat::Int8});
    return ladder;
}

}  // namespace

Plan makePlan(const PlanRequest& request) {
    // Before any thread of the planner's starts to use LibTorch.
    std::ignore = Rank::imagine(1, 1);
    const PlanContext context(request);
    // They do not depend on the plan, so another core can measure them meanwhile.
    std::future<EncoderCosts> encoders = std::async(std::launch::async, [&] { return measureEncoders(context); });

    Plan plan{.medium = context.model->medium(),
              .budget = context.budgetOn(request.devices),
              .stored = context.stored,
              .suffersAtFourBits = context.model->suffersAtFourBits(),
              .blocks = countBlocks(context.model->trainable().network)};
    if (context.job->adapter && !context.job->products)
        plan.eightBitShare = eightBitShareOn(context, firstBase(context));
    std::optional<Search> search;
    for (const Numerics& numerics : leastChangeFirst(context, plan.eightBitShare)) {
        search.emplace(context.searchFor(*context.job, numerics, request.devices));
        plan.precision = {context.type, numerics.base, numerics.products};
        plan.optimizer = search->dryRun().optimizer();
        plan.chosen = search->fastest(context.demand).value_or(Candidate());
        if (plan.chosen.fits) break;
    }
    if (!plan.chosen.fits) plan.chosen = search->leanest(context.demand);
    const Strategy& strategy = plan.chosen.strategy;
    plan.parts.assign(plan.budget.devices.size(), search->dryRun().parts(strategy));
    for (int rank = 1; rank < std::ssize(strategy.shards); ++rank)
        plan.parts[rank] = search->dryRun().parts(strategy, rank);
    std::future<double> decodingFlops = std::async(std::launch::async, [&] { return measureDecoding(context, plan); });

    if (plan.chosen.fits) plan.alternatives = search->neighboursOf(strategy, context.demand);
    if (request.peakLimitBytes == MemoryAccount::kUnlimited) plan.advice = advise(context, plan, *search);
    plan.diskBytes = diskBytesOf(context, search->dryRun().trainee());
    const StepTime time = search->timeOf(context.demand);
    const double flops = decodingFlops.get();
    // A job that has run short of memory has none to spare.
    if (request.peakLimitBytes == MemoryAccount::kUnlimited) chooseReplay(plan, *context.job, time);
    plan.roundSeconds = time.round(strategy) * costOf(context.demand.heaviestRound.term, context.demand.isGuided());
    if (context.demand.preview) plan.previewSeconds = time.previews(strategy, *context.demand.preview, flops);

    const auto [text, media, flopsPerPixel] = encoders.get();
    estimateDurations(context, plan, time, search->dryRun().trainee(), flopsPerPixel);
    plan.previewCard = choosePreviewCard(context, plan, flops);
    plan.codecs.encodes = context.encoding.onDevice.has_value();
    for (int rank = 0; rank < std::ssize(plan.budget.devices); ++rank) {
        plan.codecs.text.push_back(text <= plan.budget.roomForTensors(rank) ? text : 0);
        plan.codecs.media.push_back(media <= plan.budget.roomForTensors(rank) ? media : 0);
    }
    return plan;
}

}  // namespace danlu
