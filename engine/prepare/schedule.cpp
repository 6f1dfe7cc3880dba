#include "prepare/schedule.h"

#include <algorithm>
#include <numbers>

#include "prepare/frame_masks.h"
#include "prepare/shuffle.h"
#include "prepare/size_shift.h"

namespace danlu {
namespace {

/// The samples of sources with this role.
std::vector<const Sample*> samplesIn(const SampleSet& set, SourceRole role) {
    std::vector<const Sample*> samples;
    for (const Sample& sample : set.training) {
        if (sample.role == role) samples.push_back(&sample);
    }
    return samples;
}

const CaptionVariant& variantOf(const Draw& draw) {
    const std::vector<CaptionVariant>& variants = *draw.sample->variants;
    return variants[draw.random.at("variant").bits() % variants.size()];
}

LossTerm termOf(SourceRole role) {
    if (role == SourceRole::Teach) return LossTerm::Teaching;
    return role == SourceRole::Regularise ? LossTerm::Regularising : LossTerm::PreservingSources;
}

}  // namespace

SampleSchedule::SampleSchedule(const SampleSet& samples, DrawSettings settings, std::uint64_t seed)
    : SampleSchedule(samples, std::move(settings), Random(seed), SourceRole::Teach) {
    const auto hasMask = [](const Sample* sample) { return sample->picture && sample->picture->mask; };
    m_preservesOutsideMasks = m_settings.maskPreservation > 0 && std::ranges::any_of(m_own, hasMask);
    for (const auto& [role, name] :
         {std::pair(SourceRole::Regularise, "regularise"), std::pair(SourceRole::Preserve, "preserve")}) {
        SampleSchedule guard(samples, m_settings, m_random.at(name), role);
        if (!guard.m_own.empty()) m_guards.push_back(std::move(guard));
    }
}

SampleSchedule::SampleSchedule(const SampleSet& samples, DrawSettings settings, const Random& random, SourceRole role)
    : m_samples(&samples),
      m_own(samplesIn(samples, role)),
      m_settings(std::move(settings)),
      m_random(random),
      m_ruled(std::ranges::any_of(m_own, [](const Sample* sample) { return sample->chance.has_value(); })),
      m_largest(samples.largest().bucket) {
    for (const Sample* sample : m_own) m_epochLength += sample->repeats;
}

/// Batches of one bucket keep all ranks equally busy, so the order forms as many of them as it can.
SampleSchedule::Run SampleSchedule::orderOf(std::int64_t epoch) const {
    const Random random = m_random.at("order").at(epoch);
    const std::size_t batch = m_settings.batch;
    Run all;
    for (const Sample* sample : m_own) all.insert(all.end(), sample->repeats, sample);
    shuffle(all, random.at("samples"));

    // The first few complete the batch that the previous epoch left open.
    const std::size_t open = (batch - epoch * m_epochLength % batch) % batch;
    Run order;
    std::vector<Run> batches;
    std::map<Bucket, Run> filling;
    for (const Sample* sample : all) {
        Run& run = order.size() < open ? order : filling[sample->bucket];
        run.push_back(sample);
        if (run.size() == batch) batches.push_back(std::exchange(run, {}));
    }
    shuffle(batches, random.at("batches"));
    for (const auto& [bucket, leftovers] : filling) batches.push_back(leftovers);
    for (const Run& run : batches) order.insert(order.end(), run.begin(), run.end());
    return order;
}

/// Nothing is dropped to fill batches: the last of each entry is smaller instead.
std::vector<SampleSchedule::Run> SampleSchedule::ruledBatchesOf(std::int64_t epoch) const {
    const Random random = m_random.at("order").at(epoch);
    const Random lots = random.at("buckets");
    Run drawn;
    for (const Sample* sample : m_own) {
        for (int repeat = 0; repeat < sample->repeats; ++repeat) {
            const std::optional<BucketChance>& chance = sample->chance;
            if (!chance || chance->covers(lots.at(chance->item).at(repeat).uniform())) drawn.push_back(sample);
        }
    }
    // With a few clips and low probabilities, there might be no end to empty epochs.
    if (drawn.empty()) drawn = {m_own[lots.at("any").bits() % m_own.size()]};
    shuffle(drawn, random.at("samples"));

    std::map<std::pair<std::string, int>, Run> byRule;
    for (const Sample* sample : drawn) {
        const std::optional<BucketChance>& chance = sample->chance;
        byRule[chance ? std::pair(chance->rule, chance->batch) : std::pair(std::string(), m_settings.batch)].push_back(
            sample);
    }
    std::vector<Run> batches;
    for (auto& [rule, run] : byRule) {
        // Equal shapes side by side, so that they can share a micro-batch.
        std::ranges::stable_sort(run, {}, &Sample::bucket);
        for (std::int64_t first = 0; first < std::ssize(run); first += rule.second) {
            batches.emplace_back(run.begin() + first, run.begin() + std::min(first + rule.second, std::ssize(run)));
        }
    }
    shuffle(batches, random.at("batches"));
    return batches;
}

SampleSchedule::Run SampleSchedule::evenBatch(std::int64_t step) {
    Run samples;
    for (int slot = 0; slot < m_settings.batch; ++slot) {
        const std::int64_t position = (step - 1) * m_settings.batch + slot;
        if (std::exchange(m_epoch, position / m_epochLength) != position / m_epochLength) m_order = orderOf(m_epoch);
        samples.push_back(m_order[position % m_epochLength]);
    }
    return samples;
}

std::int64_t SampleSchedule::ruledEpochOf(std::int64_t step) {
    while (step >= m_firstSteps.back()) {
        m_epoch = std::ssize(m_firstSteps) - 1;
        m_batches = ruledBatchesOf(m_epoch);
        m_firstSteps.push_back(m_firstSteps.back() + std::ssize(m_batches));
    }
    return std::ranges::upper_bound(m_firstSteps, step) - m_firstSteps.begin() - 1;
}

SampleSchedule::Run SampleSchedule::ruledBatch(std::int64_t step) {
    const std::int64_t epoch = ruledEpochOf(step);
    if (std::exchange(m_epoch, epoch) != epoch) m_batches = ruledBatchesOf(epoch);
    return m_batches[step - m_firstSteps[epoch]];
}

std::int64_t SampleSchedule::stepsIn(int epochs) const {
    if (!m_ruled) return (epochs * m_epochLength + m_settings.batch - 1) / m_settings.batch;
    std::int64_t steps = 0;
    for (int epoch = 0; epoch < epochs; ++epoch) steps += std::ssize(ruledBatchesOf(epoch));
    return steps;
}

std::int64_t SampleSchedule::epochsAfter(std::int64_t step) {
    return m_ruled ? ruledEpochOf(step + 1) : step * m_settings.batch / m_epochLength;
}

int SampleSchedule::packingOf(const Sample& sample) const {
    if (!sample.overhead) return 1;
    return static_cast<int>(std::max<std::int64_t>(1, m_largest.cost() / (sample.bucket.cost() + *sample.overhead)));
}

double SampleSchedule::sigmaAt(double quantile, const Sample& sample) const {
    // The range is applied before the shift, so that the distribution is cut off rather than squeezed.
    const double shift = m_settings.shift.value_or(sample.picture ? shiftForSize(sample.bucket) : 1);
    const auto quantileOf = [&](double sigma) {
        const double level = sigma / (shift - (shift - 1) * sigma);
        if (!m_settings.logitNormal) return level;
        return level >= 1 ? 1 : std::erfc(std::log((1 - level) / level) / std::numbers::sqrt2) / 2;
    };
    const double wanted = std::lerp(quantileOf(m_settings.lowestSigma), quantileOf(m_settings.highestSigma), quantile);
    // The normal distribution has no inverse in the standard library; bisection serves both.
    double low = m_settings.lowestSigma;
    double high = m_settings.highestSigma;
    for (int i = 0; i < 50; ++i) {
        const double middle = (low + high) / 2;
        (quantileOf(middle) < wanted ? low : high) = middle;
    }
    return low;
}

std::vector<Draw> SampleSchedule::ownBatch(std::int64_t step) {
    std::vector<Draw> draws;
    for (const Sample* sample : m_ruled ? ruledBatch(step) : evenBatch(step)) {
        const Random random = m_random.at("draw").at(step).at(draws.size());
        draws.push_back({sample, sigmaAt(random.at("sigma").uniform(), *sample),
                         random.at("caption").uniform() < m_settings.captionDropout, random,
                         drawHeldFrames(m_settings.maskRatios, sample->bucket.frames, random.at("mask")),
                         packingOf(*sample)});
        Draw& draw = draws.back();
        if (sample->variants) draw.caption = &variantOf(draw).text;
        draw.isMirrored = sample->picture && random.at("flip").uniform() < sample->picture->flip;
        draw.term = m_preservesOutsideMasks ? LossTerm::TeachingWithinMasks : termOf(sample->role);
        draw.weight = sample->weight;
        draw.maskPreservation = m_preservesOutsideMasks ? m_settings.maskPreservation : 0;
        draw.guidance = m_settings.guidance;
        draw.soundWeight = m_settings.soundWeight;
    }
    return draws;
}

std::vector<Draw> SampleSchedule::batch(std::int64_t step) {
    std::vector<Draw> draws = ownBatch(step);
    const std::size_t taught = draws.size();
    for (std::size_t slot = 0; m_settings.preservation > 0 && slot < taught; ++slot) {
        // The same noise makes the caption the only difference between the two.
        Draw twin = draws[slot];
        if (twin.sample->variants) twin.caption = &variantOf(twin).preserved.value();
        twin.dropsCaption = false;
        twin.term = LossTerm::PreservingCaptions;
        twin.weight = m_settings.preservation;
        twin.maskPreservation = 0;
        draws.push_back(std::move(twin));
    }
    for (SampleSchedule& guard : m_guards) {
        const std::vector<Draw> added = guard.ownBatch(step);
        // The trainer divides by the slots that teach, and under a bucket table the two batches may differ in size.
        for (const Draw& draw : added)
            draws.emplace_back(draw).weight *= static_cast<double>(taught) / static_cast<double>(added.size());
    }
    return draws;
}

HeaviestRound SampleSchedule::heaviestRound() const {
    constexpr double kAnyWeight = 0.5;
    const auto head = m_settings.maskRatios.find("mask_image_head");
    HeaviestRound round{.guidance = m_settings.guidance,
                        .startedShare = head != m_settings.maskRatios.end() ? head->second : 0};
    if (m_preservesOutsideMasks) {
        round.term = LossTerm::TeachingWithinMasks;
        round.weight = kAnyWeight;
        round.maskPreservation = m_settings.maskPreservation;
        return round;
    }
    const bool preserves = m_settings.preservation > 0;
    if (preserves) round.term = LossTerm::PreservingCaptions;
    if (preserves && m_settings.preservation != 1) round.weight = kAnyWeight;
    for (const Sample& sample : m_samples->training) {
        if (sample.role == SourceRole::Preserve) round.term = LossTerm::PreservingSources;
        const bool isRescaled = sample.role != SourceRole::Teach && (m_ruled || sample.chance);
        if (sample.weight != 1 || isRescaled || (sample.picture && sample.picture->mask)) round.weight = kAnyWeight;
    }
    // The pass without a caption takes as much as the base model's.
    if (round.guidance > 1) round.term = LossTerm::Teaching;
    return round;
}

std::vector<Draw> SampleSchedule::validation() const {
    constexpr std::size_t kLevels = 4;
    std::vector<Draw> draws;
    for (const Sample& sample : m_samples->validation) {
        for (std::size_t turn = 0; turn < (m_samples->validatesAtEveryLevel ? kLevels : 1); ++turn) {
            draws.push_back({.sample = &sample,
                             .sigma = sigmaAt((static_cast<double>(draws.size() % kLevels) + 0.5) / kLevels, sample),
                             .random = m_random.at("validation").at(draws.size()),
                             .training = false,
                             .guidance = m_settings.guidance,
                             .soundWeight = m_settings.soundWeight});
        }
    }
    return draws;
}

std::vector<RoundAssignment> dealRounds(std::span<const Bucket> buckets, std::span<const int> experts, int teams,
                                        int microBatch, std::span<const int> packing, std::span<const LossTerm> terms) {
    std::map<std::pair<int, LossTerm>, std::map<Bucket, std::vector<int>>> slots;
    for (int slot = 0; slot < std::ssize(buckets); ++slot)
        slots[{experts[slot], terms.empty() ? LossTerm::Teaching : terms[slot]}][buckets[slot]].push_back(slot);

    std::vector<RoundAssignment> rounds;
    for (const auto& [kind, slotsByBucket] : slots) {
        std::int64_t count = 0;
        for (const auto& entry : slotsByBucket) count += std::ssize(entry.second);
        // No larger than it takes to give every team some work.
        const std::int64_t share = (count + teams - 1) / teams;
        std::size_t dealt = 0;
        for (const auto& [bucket, alike] : slotsByBucket) {
            const auto size =
                std::min(share, std::int64_t{microBatch} * (packing.empty() ? 1 : packing[alike.front()]));
            for (std::int64_t first = 0; first < std::ssize(alike); first += size, ++dealt) {
                if (dealt % teams == 0)
                    rounds.push_back({kind.first, std::vector<std::vector<int>>(teams), kind.second});
                rounds.back().slotsByTeam[dealt % teams].assign(
                    alike.begin() + first, alike.begin() + std::min(first + size, std::ssize(alike)));
            }
        }
    }
    return rounds;
}

}  // namespace danlu
