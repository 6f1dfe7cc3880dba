#include "plan/advice.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/routing.h"

namespace danlu {
namespace {

/// Cards that differ by less, as when the desktop sits on one, count as alike.
constexpr double kAlike = 0.85;
/// A base that rounds more is advised only for a larger gain.
constexpr double kWorthRounding = 0.85;

/// The devices without the one that holds the others back; empty if they are all much alike.
std::vector<RankDevice> withoutWeakest(std::vector<RankDevice> devices) {
    const double mostMemory = static_cast<double>(std::ranges::max(devices, {}, &RankDevice::budgetBytes).budgetBytes);
    const double mostSpeed = std::ranges::max(devices, {}, &RankDevice::flopsPerSecond).flopsPerSecond;
    const auto strength = [&](const RankDevice& device) {
        return std::min(static_cast<double>(device.budgetBytes) / mostMemory, device.flopsPerSecond / mostSpeed);
    };
    const double least = strength(std::ranges::min(devices, {}, strength));
    if (least > kAlike || devices.front().selector.empty()) return {};
    // Its equals go with it, or nothing would be gained.
    std::erase_if(devices, [&](const RankDevice& device) { return strength(device) * kAlike <= least; });
    return devices;
}

/// As a value of `parallel.devices`.
std::string selectorOf(const std::vector<RankDevice>& devices) {
    std::string text;
    for (const RankDevice& device : devices) text += (text.empty() ? "" : ",") + device.selector;
    return text;
}

/// `lean` is the leanest strategy that the job allows.
std::vector<PlanAdvice> adviseSmallerSamples(const PlanContext& context, Search& search, const Strategy& lean) {
    Shortfall shortfall{.file = context.request->file, .fits = [&](const Bucket& limit) {
                            return search.fitsLike(lean, context.demand.within(limit));
                        }};
    for (const Load& load : context.demand.training) shortfall.buckets.push_back(load.bucket);
    if (context.demand.validation) shortfall.buckets.push_back(context.demand.validation->bucket);
    if (context.demand.preview) shortfall.preview = context.demand.preview->size;
    return context.request->task->source->adviseSmaller(shortfall);
}

std::optional<PlanAdvice> adviseLora(const PlanContext& context, const Plan& plan) {
    if (context.job->adapter) return std::nullopt;
    Job adapted = *context.job;
    const int rank = context.model->defaults(false).at("train.lora_rank");
    adapted.adapter = AdapterSettings{.rank = rank, .alpha = 1};
    const Numerics numerics{context.job->baseFormat.value_or(BaseFormat::Fp8Rows), context.job->optimizer.stateFormat};
    if (!context.searchFor(adapted, numerics, context.request->devices).fitsLike(plan.chosen.strategy, context.demand))
        return std::nullopt;
    return PlanAdvice{{{"train.method", "lora"}, {"train.lora_rank", rank}}, {"plan.use_lora", {{"rank", rank}}}};
}

/// The whole percent of a step's time that another base would save. Empty if that is not worth its rounding.
std::optional<long> savingWith(const PlanContext& context, const Plan& plan, BaseFormat base, Products products) {
    const double enough = plan.chosen.stepSeconds * kWorthRounding;
    // A search takes seconds, so there is one only if the base would gain enough even with its weights on the
    // devices.
    Strategy resident = plan.chosen.strategy;
    if (std::exchange(resident.offloadWeights, false)) resident.stage = 0;
    if (context.stepSeconds(base, products, resident) > enough) return std::nullopt;
    const std::optional<Candidate> best =
        context.searchFor(*context.job, {base, plan.optimizer.stateFormat, products}, context.request->devices)
            .fastest(context.demand);
    if (!best || best->stepSeconds > enough) return std::nullopt;
    return std::lround(100 * (1 - best->stepSeconds / plan.chosen.stepSeconds));
}

std::optional<PlanAdvice> adviseInt8(const PlanContext& context, const Plan& plan) {
    const bool isOpen =
        !context.job->baseFormat && !context.job->products && plan.precision.base != BaseFormat::Int8Rows;
    if (!plan.chosen.fits || !isOpen || eightBitRatesOf(context.request->devices, BaseFormat::Int8Rows).products == 0)
        return std::nullopt;
    const std::optional<long> percent = savingWith(context, plan, BaseFormat::Int8Rows, Products::EightBit);
    if (!percent) return std::nullopt;
    return PlanAdvice{{{"train.base_precision", "int8"}, {"train.products", "8bit"}},
                      {"plan.faster_in_int8", {{"percent", *percent}}}};
}

std::optional<PlanAdvice> adviseNf4(const PlanContext& context, const Plan& plan) {
    if (plan.precision.base == BaseFormat::Nf4Blocks || context.stored.hasFourBits) return std::nullopt;
    Json settings{{"train.base_precision", "nf4"}};
    if (context.job->products == Products::EightBit) settings["train.products"] = "same";
    const Message cost{plan.suffersAtFourBits ? "plan.four_bits_harm" : "plan.four_bits_cost"};
    if (!plan.chosen.fits) {
        Search search = context.searchFor(*context.job, {BaseFormat::Nf4Blocks, plan.optimizer.stateFormat},
                                          context.request->devices);
        if (!search.fitsLike(plan.chosen.strategy, context.demand)) return std::nullopt;
        return PlanAdvice{settings, {"plan.fits_in_nf4", {{"cost", cost}}}};
    }
    if (context.job->baseFormat || !plan.chosen.strategy.offloadWeights) return std::nullopt;
    const std::optional<long> percent = savingWith(context, plan, BaseFormat::Nf4Blocks, Products::Same);
    if (!percent) return std::nullopt;
    return PlanAdvice{settings, {"plan.faster_in_nf4", {{"percent", *percent}, {"cost", cost}}}};
}

std::optional<PlanAdvice> adviseFewerDevices(const PlanContext& context, const Plan& plan) {
    const std::vector<RankDevice> others = withoutWeakest(context.request->devices);
    if (others.empty() || std::ssize(others) % context.job->parallel.sequence.value_or(1) != 0) return std::nullopt;
    const Numerics numerics = Numerics::of(plan);
    const std::optional<Candidate> without = context.searchFor(*context.job, numerics, others).fastest(context.demand);
    if (!without || (plan.chosen.fits && without->stepSeconds > plan.chosen.stepSeconds * kClearlyFaster)) {
        return std::nullopt;
    }
    Json leftOut = Json::array();
    for (const RankDevice& device : context.request->devices) {
        if (std::ranges::count(others, device.selector, &RankDevice::selector) == 0) leftOut.push_back(device.name);
    }
    const auto percent = std::lround(100 * (1 - without->stepSeconds / plan.chosen.stepSeconds));
    return PlanAdvice{
        {{"parallel.devices", selectorOf(others)}},
        {plan.chosen.fits ? "plan.faster_without" : "plan.fits_without", {{"names", leftOut}, {"percent", percent}}}};
}

}  // namespace

std::vector<PlanAdvice> advise(const PlanContext& context, const Plan& plan, Search& search) {
    std::vector<PlanAdvice> advice;
    if (!plan.chosen.fits) {
        advice = adviseSmallerSamples(context, search, plan.chosen.strategy);
        if (const std::optional<PlanAdvice> lora = adviseLora(context, plan)) advice.push_back(*lora);
    }
    if (const std::optional<PlanAdvice> fewer = adviseFewerDevices(context, plan)) advice.push_back(*fewer);
    if (context.job->adapter) {
        if (const std::optional<PlanAdvice> int8 = adviseInt8(context, plan)) advice.push_back(*int8);
        if (const std::optional<PlanAdvice> nf4 = adviseNf4(context, plan)) advice.push_back(*nf4);
    }
    const Trainee& trainee = search.dryRun().trainee();
    if (const auto routing = adviseRouting(plan, *context.job, *context.model, trainee, context.demand))
        advice.push_back(*routing);
    return advice;
}

}  // namespace danlu
