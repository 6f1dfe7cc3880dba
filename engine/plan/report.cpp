#include "plan/report.h"

#include <algorithm>
#include <set>

#include "base/installation.h"
#include "base/words.h"
#include "hardware/cards.h"
#include "plan/strategies.h"

namespace danlu {
namespace {

bool isOnCpu(const Plan& plan) {
    return plan.budget.devices.front().kind == RankDevice::Kind::Cpu;
}

/// The starter asks for stage 3 by itself, so that is no choice of the user's.
bool showsSharding(const Job& job) {
    return job.parallel.stage == 3 && !job.data.empty() && job.data.front().path == starterDatasetFolder();
}

PlanOption describeCandidate(const Plan& plan, const Candidate& candidate) {
    PlanOption option = optionOf(candidate.strategy, plan.blocks);
    option.fits = candidate.fits;
    for (const Footprint& footprint : candidate.footprints) option.peakBytes.push_back(footprint.stepPeak());
    option.hostBytes = plan.budget.neededHostBytes(candidate);
    option.lacksRam =
        !candidate.fits && plan.budget.tightest(candidate).second >= 0 && option.hostBytes > plan.budget.hostBytes;
    option.pinnedBytes = Budget::pinnedBytes(candidate);
    option.stepSeconds = candidate.stepSeconds;
    return option;
}

/// On the device that has the least to spare.
Json needAndBudget(const Plan& plan, const Candidate& candidate) {
    const auto [rank, spare] = plan.budget.tightest(candidate);
    const std::int64_t budget = plan.budget.devices[rank].budgetBytes;
    return {{"needed", budget - spare}, {"budget", budget}};
}

/// For each faster alternative that is too large for the devices.
void explainRejections(const Plan& plan, std::vector<Message>& reasons) {
    for (const Candidate& other : plan.alternatives) {
        Json arguments = needAndBudget(plan, other);
        if (other.stepSeconds > plan.chosen.stepSeconds || arguments["needed"] <= arguments["budget"]) continue;
        arguments["stage"] = other.strategy.stage;
        if (other.strategy.stage != plan.chosen.strategy.stage) {
            reasons.push_back(Message{"plan.stage_too_large", arguments});
        } else if (other.strategy.plainBlocks > 0) {
            reasons.push_back(Message{"plan.no_checkpointing_too_large", arguments});
        } else {
            reasons.push_back(Message{"plan.selective_too_large", arguments});
        }
    }
}

void explainBase(const Plan& plan, std::vector<Message>& reasons) {
    const BaseFormat base = plan.precision.base;
    if (base == BaseFormat::Dense) return;
    const bool isAsStored = base == plan.stored.format;
    reasons.push_back({isAsStored ? "plan.base_as_stored" : "plan." + nameOf(base)});
    if (!isAsStored && plan.stored.format != BaseFormat::Dense) reasons.push_back({"plan.rounded_twice"});
}

/// An fp8 base that the planner chose keeps its products as they are.
bool awaitsTiming(const Plan& plan, const Job& job) {
    if (job.products || plan.ratesMeasured) return false;
    return plan.precision.base == BaseFormat::Int8Rows || (job.baseFormat == BaseFormat::Fp8Rows && !isOnCpu(plan));
}

void explainProducts(const Plan& plan, const Job& job, std::vector<Message>& reasons) {
    const BaseFormat base = plan.precision.base;
    const double share = plan.eightBitShare.value_or(1);
    if (plan.precision.products == Products::EightBit) {
        if (plan.eightBitShare)
            reasons.push_back({"plan.products_faster", {{"percent", std::lround(100 * (1 - share))}}});
        reasons.push_back({"plan.products_in_" + nameOf(base)});
    } else if (plan.eightBitShare) {
        reasons.push_back({"plan.products_not_chosen", {{"percent", std::lround(100 * share)}}});
    } else if (awaitsTiming(plan, job)) {
        reasons.push_back({"plan.products_untimed"});
    }
}

/// As `parallel.devices` and the list of GPUs number it.
int numberOf(const Plan& plan, int rank) {
    const RankDevice& device = plan.budget.devices[rank];
    return static_cast<int>(device.kind == RankDevice::Kind::Gpu ? words::integer(device.selector).value_or(rank)
                                                                 : rank);
}

Json partOfDevice(const Plan& plan, int rank, const char* code, long amount) {
    return Message{code,
                   {{"name", plan.budget.devices[rank].name}, {"number", numberOf(plan, rank)}, {"amount", amount}}};
}

void explainShares(const Plan& plan, const Job& job, std::vector<Message>& reasons) {
    const Strategy& strategy = plan.chosen.strategy;
    const int ranks = static_cast<int>(plan.budget.devices.size());
    if (!strategy.shards.empty()) {
        Json parts = Json::array();
        for (int rank = 0; rank < ranks; ++rank) {
            const long percent = std::lround(100 * fractionOf(strategy.shards, rank, ranks));
            parts.push_back(partOfDevice(plan, rank, "plan.share.percent", percent));
        }
        reasons.push_back({"plan.shards_by_memory", {{"parts", parts}}});
    }
    if (strategy.samples.empty()) return;
    const std::vector<int> quotas = Dealing(strategy, ranks).quotas(job.draws.batch);
    Json parts = Json::array();
    std::set<int> speeds;
    for (int rank = 0; rank < ranks; ++rank) {
        if (strategy.samples[rank] == 0) {
            reasons.push_back(partOfDevice(plan, rank, "plan.no_samples", 0).get<Message>());
        } else {
            parts.push_back(partOfDevice(plan, rank, "plan.share.samples", quotas[rank]));
            speeds.insert(strategy.samples[rank]);
        }
    }
    if (speeds.size() > 1) reasons.push_back({"plan.samples_by_speed", {{"parts", parts}, {"batch", job.draws.batch}}});
}

std::vector<Message> explainChoice(const Plan& plan, const Job& job) {
    const Strategy& strategy = plan.chosen.strategy;
    std::vector<Message> reasons{Message{"plan.fits", needAndBudget(plan, plan.chosen)}};
    const auto addIf = [&](bool applies, const Message& reason) {
        if (applies) reasons.push_back(reason);
    };
    explainRejections(plan, reasons);
    addIf(plan.budget.isUnequal(), {"plan.figures_of_fullest"});
    addIf(job.parallel.stage && !showsSharding(job) && plan.budget.devices.size() > 1,
          {"plan.stage_as_set", {{"stage", strategy.stage}}});
    addIf(strategy.sequence > 1, {"plan.sequence", {{"count", strategy.sequence}}});
    explainShares(plan, job, reasons);
    addIf(strategy.tapeBytes > 0, {"plan.replay"});
    addIf(strategy.tapeBytes == 0 && job.parallel.replay == "on", {"plan.replay_impossible"});
    if (const std::optional<PreviewCard>& card = plan.previewCard)
        reasons.push_back({"plan.previews_aside", {{"name", card->device.name}, {"number", card->device.selector}}});
    const std::int64_t pinned = Budget::pinnedBytes(plan.chosen);
    addIf(pinned > 0, {"plan.offload", {{"bytes", pinned}}});
    explainBase(plan, reasons);
    addIf(plan.suffersAtFourBits && (plan.precision.base == BaseFormat::Nf4Blocks || plan.stored.hasFourBits),
          {"plan.four_bits_harm"});
    explainProducts(plan, job, reasons);
    addIf(job.routing.skipping > 0, {"plan.token_routing", {{"percent", std::lround(100 * job.routing.skipping)}}});
    addIf(plan.precision.compute == at::kHalf, {"plan.fp16"});
    addIf(plan.optimizer.stateFormat == StateFormat::Int8, {"plan.eight_bit"});

    const bool onCpu = isOnCpu(plan);
    addIf(onCpu, {"plan.cpu"});
    const CodecPeaks& codecs = plan.codecs;
    addIf(!onCpu && codecs.encodes && std::ranges::count(codecs.text, 0) + std::ranges::count(codecs.media, 0) > 0,
          {"plan.encodes_on_cpu"});
    addIf(!onCpu && codecs.decodes && codecs.decoding.front() == 0, {"plan.decodes_on_cpu"});
    return reasons;
}

Message summarise(const Plan& plan) {
    const Strategy& strategy = plan.chosen.strategy;
    const std::size_t count = plan.budget.devices.size();
    if (isOnCpu(plan)) return {count == 1 ? "plan.summary.cpu" : "plan.summary.cpu_workers", {{"count", count}}};
    const char* cards = count == 1 ? "plan.cards.one" : (count == 2 ? "plan.cards.both" : "plan.cards.all");
    const char* place = count == 1 ? "plan.place.whole" : "plan.place.copied";
    if (count > 1 && strategy.stage == 3) place = strategy.shards.empty() ? "plan.place.split" : "plan.place.by_memory";
    if (strategy.offloadWeights) place = "plan.place.ram";
    Message summary{"plan.summary", {{"place", Message{place, {{"cards", Message{cards, {{"count", count}}}}}}}}};
    if (plan.precision.base != BaseFormat::Dense) summary.code += "." + nameOf(plan.precision.base);
    return summary;
}

Message explainStage(const Plan& plan, const Job& job) {
    const int stage = plan.chosen.strategy.stage;
    if (plan.budget.devices.size() == 1) return {"plan.sharding.single"};
    const bool othersTooLarge = std::ranges::any_of(
        plan.alternatives, [&](const Candidate& other) { return other.strategy.stage < stage && !other.fits; });
    const char* why = othersTooLarge ? "plan.because.memory" : "plan.because.fastest";
    if (job.parallel.stage) why = showsSharding(job) ? "plan.because.starter" : "plan.because.set";
    const bool weightsInRam = plan.chosen.strategy.offloadWeights;
    return {
        "plan.sharding",
        {{"stage", stage},
         {"what", Message{weightsInRam && stage == 0 ? "plan.sharding.ram" : "plan.sharding." + std::to_string(stage)}},
         {"why", Message{why}}}};
}

Message explainCheckpointing(const Plan& plan, const Job& job) {
    const Strategy& strategy = plan.chosen.strategy;
    const int plain = std::min(strategy.plainBlocks, plan.blocks);
    const int partly = std::min(strategy.selectiveBlocks, plan.blocks - plain);
    const int fully = plan.blocks - plain - partly;
    const char* why = plain == plan.blocks ? "plan.because.room" : "plan.because.memory";
    const char* code =
        partly == 0 ? "plan.recompute.full" : (fully == 0 ? "plan.recompute.selective" : "plan.recompute.mixed");
    return {plain == plan.blocks ? "plan.recompute.none" : code,
            {{"blocks", plan.blocks},
             {"full", fully},
             {"selective", partly},
             {"why", Message{job.parallel.checkpointing.is_null() ? why : "plan.because.set"}}}};
}

SpeedBasis describeSpeed(const Plan& plan) {
    const RankDevice& slowest = *std::ranges::min_element(plan.budget.devices, {}, &RankDevice::flopsPerSecond);
    const bool isBySize = slowest.kind == RankDevice::Kind::Described && !findCardModel(slowest.name);
    const std::string card = isBySize ? typicalCard(slowest.capacityBytes).name : slowest.name;
    const char* code = plan.ratesMeasured ? "plan.speed.measured" : "plan.speed.guessed";
    if (isBySize) code = "plan.speed.by_size";
    if (isOnCpu(plan) && !plan.ratesMeasured) code = "plan.speed.cpu";
    return {card, plan.ratesMeasured, {code, {{"card", card}}}};
}

RankMemory describeRank(const Plan& plan, int rank) {
    const RankDevice& device = plan.budget.devices[rank];
    const Footprint& footprint = plan.chosen.footprints[rank];
    const std::int64_t needed = plan.budget.neededBytes(footprint.highestPeak(), rank, plan.chosen.strategy.sequence);
    return {.name = device.name,
            .capacityBytes = device.capacityBytes,
            .budgetBytes = device.budgetBytes,
            .neededBytes = needed,
            .parts = {.weights = plan.parts[rank].weights,
                      .gradients = plan.parts[rank].gradients,
                      .optimizer = plan.parts[rank].optimizer,
                      .activations = footprint.highestPeak() - footprint.peakWith({}),
                      .reserve = needed - footprint.highestPeak()},
            .number = numberOf(plan, rank)};
}

}  // namespace

std::string precisionName(const Precision& precision) {
    if (precision.compute == at::kFloat) return "fp32";
    return precision.compute == at::kHalf ? "fp16" : "bf16";
}

Message explainRefusal(const Plan& plan) {
    const Json arguments = needAndBudget(plan, plan.chosen);
    if (arguments["needed"] > arguments["budget"]) return Message{"nothing_fits", arguments};
    return Message{"nothing_fits_ram",
                   {{"needed", plan.budget.neededHostBytes(plan.chosen)}, {"budget", plan.budget.hostBytes}}};
}

PlanReport planReport(const Plan& plan, const Job& job) {
    PlanReport report{.chosen = describeCandidate(plan, plan.chosen),
                      .medium = plan.medium,
                      .devices = job.parallel.devices,
                      .hostMemory = job.parallel.hostMemory,
                      .hostBudgetBytes = plan.budget.hostBytes,
                      .precision = precisionName(plan.precision),
                      .basePrecision = nameOf(plan.precision.base),
                      .products = nameOf(plan.precision.products),
                      .optimizer = nameOf(plan.optimizer),
                      .diskBytes = plan.diskBytes,
                      .phases = plan.phases(),
                      .previewSeconds = plan.previewSeconds,
                      .reasons = plan.chosen.fits ? explainChoice(plan, job) : std::vector{explainRefusal(plan)},
                      .advice = plan.advice,
                      .summary = plan.chosen.fits ? summarise(plan) : explainRefusal(plan),
                      .speed = describeSpeed(plan)};
    if (plan.chosen.fits) {
        report.stageReason = explainStage(plan, job);
        report.checkpointingReason = explainCheckpointing(plan, job);
    }
    for (int rank = 0; rank < std::ssize(plan.budget.devices); ++rank) report.ranks.push_back(describeRank(plan, rank));
    for (const PlanAdvice& advice : plan.advice) report.reasons.push_back(advice.reason);
    for (const Candidate& other : plan.alternatives) report.alternatives.push_back(describeCandidate(plan, other));
    return report;
}

}  // namespace danlu
