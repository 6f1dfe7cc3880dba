#pragma once

#include "prepare/batch.h"
#include "prepare/encoding_cache.h"
#include "protocol/plan_report.h"

namespace danlu {

/// Where a job's samples are encoded, and who is told about it.
struct EncodingContext {
    const Job* job = nullptr;
    RankPool* pool = nullptr;
    EncodingCache cache;
    /// The captions that previews will ask for. They are encoded in the same pass as the dataset's.
    std::vector<std::string> previewCaptions;
    Progress captionProgress;
    Progress mediaProgress;
    std::function<void(const Message&)> warn;
};

/// How a job reads its samples once they are encoded.
struct ExampleReader {
    LoadExample load;
    /// Has the system bring the files that `load` will read into RAM. It runs beside a step, so it does nothing else.
    /// Null if there are no such files.
    std::function<void(const Draw& draw)> prefetch;
};

/// Encoders that run on the training devices. The planner calls them on tensors without data.
struct DeviceEncoders {
    std::function<void(std::span<const std::string> captions, const Placement& placement)> captions;
    std::function<void(const Bucket& bucket, const Placement& placement)> media;
};

/// What the planner has to allow for when samples are encoded.
struct EncodingNeeds {
    /// Absent if all encoding is done on the host.
    std::optional<DeviceEncoders> onDevice;
    bool fillsCache = true;
    /// The RAM that a decoded sample takes while a rank encodes it. Null if that is too little to count.
    std::function<std::int64_t(const Bucket& bucket)> decodedBytes;
};

/// A job that fits its devices under no plan.
struct Shortfall {
    const JobFile* file = nullptr;
    /// Of training and validation.
    std::vector<Bucket> buckets;
    std::optional<Bucket> preview;
    /// Whether the job would fit if all of those were cut down to this size. Each call takes a dry run.
    std::function<bool(const Bucket& limit)> fits;
};

/// Turns the items of a dataset into training samples, and the samples into the examples that a model reads.
class SampleSource {
public:
    SampleSource() = default;
    virtual ~SampleSource() = default;
    SampleSource(const SampleSource&) = delete;
    SampleSource& operator=(const SampleSource&) = delete;

    /// The family's defaults, fitted to the job's goal and to its datasets.
    [[nodiscard]] virtual Json fitDefaults(Json defaults, const JobFile& /*file*/) const { return defaults; }

    /// Adds the dataset's usable items to the training samples. Throws InputError.
    virtual void addSamples(SampleSet& set, const Dataset& dataset, const DataSource& source,
                            const Progress& progress) const = 0;
    /// Follows the holding out, above all to take what validation must not have seen out of training. Throws
    /// InputError.
    virtual void finish(SampleSet& set) const = 0;
    /// A short text that stays the same when a sample is moved or captioned anew. By default it is read from its file.
    [[nodiscard]] virtual std::string contentMark(const Sample& sample) const;

    /// Encodes what the cache lacks, and leaves out the samples that cannot be read. Throws InputError.
    virtual ExampleReader encode(SampleSet& set, const EncodingContext& context) const = 0;

    // Planning.
    /// The largest samples that the job's settings allow. They stand for a dataset that is not chosen yet.
    [[nodiscard]] virtual SampleSet nominal(const Job& job) const = 0;
    [[nodiscard]] virtual EncodingNeeds encodingNeeds() const = 0;
    /// Settings for smaller samples, any one of which would make the job fit.
    [[nodiscard]] virtual std::vector<PlanAdvice> adviseSmaller(const Shortfall& /*shortfall*/) const { return {}; }
};

// What the sources share.

/// The Sample::overhead of a recording or a text.
inline constexpr std::int64_t kSequenceOverhead = 32;

/// Encodes the media of all samples, and warns of those that it leaves out. Throws InputError if none is left to train.
void encodeMedia(SampleSet& set, const MediaEncoding& encoding, const EncodingContext& context);

/// Throws InputError, with the first of the `failures` to encode, if no sample is left to teach.
void requireSamplesToTeach(const SampleSet& set, const std::vector<Message>& failures, const EncodingContext& context);

/// A caption of so many words, for nominal samples.
std::string nominalCaption(int words);

/// The largest number up to `most` for which the test holds, or else `fallback`, which lies just below those tried.
int largestThat(int fallback, int most, const std::function<bool(int)>& holds);

}  // namespace danlu
