#pragma once

#include "prepare/dealing.h"
#include "tasks/generator.h"

namespace danlu {

/// The time of a round of this term, in those that only teach. A round is taken for three forward passes, and the base
/// model's and the guidance loss's are one more each.
constexpr double costOf(LossTerm term, bool isGuided) {
    return (3.0 + (matchesBase(term) ? 1 : 0) + (isGuided && hasTarget(term) ? 1 : 0)) / (isGuided ? 4 : 3);
}

/// The batches of one bucket.
struct Load {
    Bucket bucket;
    /// Over all devices together.
    int batch = 1;
    /// Multiplies the micro-batch.
    int packing = 1;
    /// How many batches of it a step takes on average, in ordinary ones. Regularisation and preservation add theirs, so
    /// the shares add up to 1 only without those.
    double share = 0;
};

/// What a team of ranks computes at once.
struct Portion {
    Bucket bucket;
    int samples = 0;

    auto operator<=>(const Portion&) const = default;
};

/// What a job asks of the devices, without its files and captions.
struct Demand {
    /// The largest bucket first.
    std::vector<Load> training;
    /// Of the largest bucket that is held out.
    std::optional<Load> validation;
    std::optional<GenerationOutline> preview;
    /// Every batch is dealt out alike, because there is one bucket and one expert.
    bool isRegular = false;
    HeaviestRound heaviestRound;

    [[nodiscard]] bool isGuided() const { return heaviestRound.guidance > 1; }

    static Demand of(const Job& job, const SampleSet& samples, std::optional<GenerationOutline> preview,
                     bool hasExperts);

    /// With everything cut down to the frames and the area of `limit`.
    [[nodiscard]] Demand within(const Bucket& limit) const;

    /// The most of a load that `team` is ever given at once.
    [[nodiscard]] Portion portionOf(const Load& load, int team, const Dealing& dealing) const;
    /// The few training portions among which the team's peak lies.
    [[nodiscard]] std::vector<Portion> heaviestPortions(int team, const Dealing& dealing) const;
};

}  // namespace danlu
