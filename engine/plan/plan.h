#pragma once

#include "base/message.h"
#include "hardware/devices.h"
#include "plan/dry_run.h"
#include "protocol/plan_report.h"

namespace danlu {

/// One rank's tensor memory under a strategy.
struct Footprint {
    Residence residence;
    /// What each kind of work adds to the resident memory at its peak; nothing for work that the job does not have.
    Memory step;
    Memory validation;
    Memory sampling;

    [[nodiscard]] std::int64_t peakWith(const Memory& work) const { return residence.kept.device + work.device; }
    [[nodiscard]] std::int64_t stepPeak() const { return peakWith(step); }
    /// Over all the work that must fit. Encoding and decoding need not: they make do with what there is.
    [[nodiscard]] std::int64_t highestPeak() const;
};

struct Candidate {
    Strategy strategy;
    /// By rank. Under equal shares, the first has the most to do.
    std::vector<Footprint> footprints;
    double stepSeconds = 0;
    bool fits = false;
};

/// The hardware that a plan must fit.
struct Budget {
    std::vector<RankDevice> devices;
    std::int64_t hostBytes = 0;
    /// The RAM that the job works in whatever its plan: the program, decoded clips, previews.
    std::int64_t workingBytes = 0;

    /// What a device must have free for tensors of this size, with allowances for all else.
    [[nodiscard]] std::int64_t neededBytes(std::int64_t tensorBytes, int rank = 0, int sequence = 1) const;
    /// The other way round.
    [[nodiscard]] std::int64_t roomForTensors(int rank, int sequence = 1) const;
    /// Whether the devices' memory differs by enough to be worth unequal shards.
    [[nodiscard]] bool isUnequal() const;
    /// How many times the largest device exceeds this one. It is 1 unless they are unequal.
    [[nodiscard]] double scaleOf(int rank) const;
    /// The step's highest peak, each rank's scaled to the largest device. A plan that lowers it relieves the fullest.
    [[nodiscard]] std::int64_t scaledStepPeak(const Candidate& candidate) const;
    /// The rank that the candidate leaves with the least to spare, and how much that is. Negative if it does not fit.
    [[nodiscard]] std::pair<int, std::int64_t> tightest(const Candidate& candidate) const;

    [[nodiscard]] static std::int64_t pinnedBytes(const Candidate& candidate);
    [[nodiscard]] std::int64_t neededHostBytes(const Candidate& candidate) const;
};

/// Each device's peak tensor memory outside training; 0 where the CPU has to stand in.
struct CodecPeaks {
    std::vector<std::int64_t> text;
    std::vector<std::int64_t> media;
    /// Beside what stays resident.
    std::vector<std::int64_t> decoding;
    /// Whether the job has such work for its devices at all. If not, a peak of 0 says nothing.
    bool encodes = false;
    bool decodes = false;
};

/// A card outside the job that makes its previews while training goes on.
struct PreviewCard {
    RankDevice device;
    /// For one preview of every prompt, with loading the model.
    double seconds = 0;
};

struct Plan {
    Medium medium{};
    Budget budget;
    /// The fastest that fits; if none does, the leanest.
    Candidate chosen;
    std::vector<Candidate> alternatives;
    /// If nothing fits, changes of which any one would do. Otherwise, those that would be faster.
    std::vector<PlanAdvice> advice;
    Precision precision;
    StoredBase stored;
    /// If the devices' timings chose the products: the share of a step's time that is left with 8-bit ones.
    std::optional<double> eightBitShare;
    /// Model::suffersAtFourBits.
    bool suffersAtFourBits = false;
    /// The job's, with the format of its state settled.
    OptimizerSettings optimizer;
    int blocks = 0;
    /// By rank.
    std::vector<ResidentParts> parts;
    CodecPeaks codecs;
    /// For one preview of every prompt.
    double previewSeconds = 0;
    /// The last preview is made on the job's own devices all the same, since they have nothing else to do then.
    std::optional<PreviewCard> previewCard;
    /// For measuring all held-out samples once.
    double validationSeconds = 0;
    /// For filling an empty cache.
    double encodingSeconds = 0;
    /// For reading the trained network's files.
    double loadingSeconds = 0;
    /// For which a save holds training up.
    double savingSeconds = 0;
    double exportSeconds = 0;
    /// Whether the devices' rates were measured rather than guessed.
    bool ratesMeasured = false;
    /// For one pass of the largest bucket on all ranks, as the rehearsal makes it.
    double roundSeconds = 0;
    /// For the checkpoints that are kept, the export, and at most the cache.
    std::int64_t diskBytes = 0;

    /// By rank, for "encode_text", "encode_media", "train", "validation", "preview" and "save".
    [[nodiscard]] std::map<std::string, std::vector<std::int64_t>> phases() const;
};

}  // namespace danlu
