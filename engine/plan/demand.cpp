#include "plan/demand.h"

#include <algorithm>

#include "prepare/schedule.h"

namespace danlu {
namespace {

std::vector<Load> trainingLoads(const Job& job, const SampleSet& samples, const SampleSchedule& schedule) {
    const auto batchOf = [&](const Sample& sample) { return sample.chance ? sample.chance->batch : job.draws.batch; };
    const auto stepsOf = [&](const Sample& sample) {
        return sample.repeats * (sample.chance ? sample.chance->to - sample.chance->from : 1) / batchOf(sample);
    };
    // Each role has a batch in every step.
    std::map<SourceRole, double> steps;
    for (const Sample& sample : samples.training) steps[sample.role] += stepsOf(sample);
    const auto cost = [&](LossTerm term) { return costOf(term, job.draws.guidance > 1); };
    const std::map<SourceRole, double> costs{
        {SourceRole::Teach, (schedule.preservesOutsideMasks() ? cost(LossTerm::TeachingWithinMasks) : 1) +
                                (job.draws.preservation > 0 ? cost(LossTerm::PreservingCaptions) : 0)},
        {SourceRole::Regularise, 1},
        {SourceRole::Preserve, cost(LossTerm::PreservingSources)}};
    std::map<Bucket, Load> byBucket;
    for (const Sample& sample : samples.training) {
        Load& load = byBucket[sample.bucket];
        load = {sample.bucket, std::max(load.batch, batchOf(sample)), schedule.packingOf(sample),
                load.share + costs.at(sample.role) * stepsOf(sample) / steps.at(sample.role)};
    }
    std::vector<Load> loads;
    loads.reserve(byBucket.size());
    for (const auto& [bucket, load] : byBucket) loads.push_back(load);
    std::ranges::stable_sort(loads, std::greater(), [](const Load& load) { return load.bucket.cost(); });
    return loads;
}

}  // namespace

Demand Demand::of(const Job& job, const SampleSet& samples, std::optional<GenerationOutline> preview, bool hasExperts) {
    const SampleSchedule schedule(samples, job.draws, job.seed);
    Demand demand{.training = trainingLoads(job, samples, schedule), .preview = std::move(preview)};
    demand.isRegular = demand.training.size() == 1 && !hasExperts;
    demand.heaviestRound = schedule.heaviestRound();
    const std::vector<Draw> held = schedule.validation();
    if (!held.empty()) {
        const Draw largest = std::ranges::max(held, {}, [](const Draw& draw) { return draw.sample->bucket.cost(); });
        demand.validation = {largest.sample->bucket, static_cast<int>(held.size())};
    }
    return demand;
}

Demand Demand::within(const Bucket& limit) const {
    const auto cut = [&](Bucket& size) {
        size.frames = std::min(size.frames, limit.frames);
        if (size.height * size.width <= limit.height * limit.width) return;
        size.height = limit.height;
        size.width = limit.width;
    };
    Demand smaller = *this;
    for (Load& load : smaller.training) cut(load.bucket);
    if (smaller.validation) cut(smaller.validation->bucket);
    if (smaller.preview) cut(smaller.preview->size);
    return smaller;
}

Portion Demand::portionOf(const Load& load, int team, const Dealing& dealing) const {
    const int microBatch = dealing.microBatchOf(team, load.packing);
    if (!dealing.isEven()) return {load.bucket, std::min(microBatch, dealing.quotas(load.batch)[team])};
    const int most = std::min(microBatch, (load.batch + dealing.teams() - 1) / dealing.teams());
    // With several buckets, those before it may have been given one sample each.
    return {load.bucket, std::clamp(load.batch - team * (isRegular ? most : 1), 0, most)};
}

std::vector<Portion> Demand::heaviestPortions(int team, const Dealing& dealing) const {
    std::vector<Portion> all;
    all.reserve(training.size());
    for (const Load& load : training) all.push_back(portionOf(load, team, dealing));
    // Memory follows the pixels, but each sample also brings its caption.
    const auto pixels = [](const Portion& each) { return each.bucket.cost() * each.samples; };
    const Portion mostPixels = std::ranges::max(all, {}, pixels);
    const Portion mostSamples =
        std::ranges::max(all, {}, [&](const Portion& each) { return std::pair(each.samples, pixels(each)); });
    return mostPixels == mostSamples ? std::vector{mostPixels} : std::vector{mostPixels, mostSamples};
}

}  // namespace danlu
