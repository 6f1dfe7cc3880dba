#pragma once

#include <memory>
#include <optional>

#include "dataset/buckets/bucket_rules.h"
#include "dataset/caption_length.h"
#include "dataset/usage.h"
#include "models/api/text_model.h"

namespace danlu {

/// Called from any thread as work completes. It may throw to abandon the work.
using Progress = std::function<void(std::int64_t done, std::int64_t total)>;

// A sample's tracks, which match those of a DatasetItem. Only the tasks read them.

/// A further entry of the cache that a sample needs. The members are as in Sample.
struct SideEntry {
    std::string content;
    fs::path cached;
};

/// How the frames that fill the sample's bucket are taken from its file.
struct SamplePicture {
    double fps = 0;
    /// The value of `data.frame_interval`, or 0.
    int frameInterval = 0;
    /// As for decodeFrames.
    std::optional<Crop> region;
    std::optional<MaskTrack> mask;
    /// These three are as in DataSource.
    double maskOutside = 0;
    double flip = 0;
    CaptionSettings captions;
    /// Its mask at the size of the latents, and the latents of its mirror image.
    SideEntry encodedMask;
    SideEntry encodedMirror;
};

/// One of the texts that a sample may train with.
struct CaptionVariant {
    std::string text;
    /// The same without the trigger word. It is set only under `train.preservation`.
    std::optional<std::string> preserved;
};

struct SampleSound {
    /// How much of the file is taken; 0 for all the rest of it.
    double seconds = 0;
    std::string speaker;
    /// The mean over that speaker's recordings, once they are encoded.
    Tensor speakerVector;
};

struct SampleText {
    Passage passage;
    bool isConversation = false;
};

/// Samples with equal keys are held out together, or a window would be validated against its neighbour.
struct ItemKey {
    /// The lot for holding out is drawn from this, so that adding to a dataset seldom changes what is held out.
    std::string name;
    fs::path file;
    int row = 0;
};

/// A usable item of a dataset, or one window of it, at the size at which it trains.
struct Sample {
    fs::path path;
    /// What messages call it.
    std::string label;
    /// The source that lists it.
    fs::path dataset;
    ItemKey item;
    /// Whether the user marked it for validation.
    bool heldOut = false;
    /// Equal for copies of a file.
    std::size_t contentHash = 0;

    std::string caption;
    /// If set, training draws one of these in the place of `caption`. Samples with the same caption share them.
    std::shared_ptr<const std::vector<CaptionVariant>> variants;
    /// These two are as in DataSource. Only what is taught counts towards an epoch, or is held out.
    SourceRole role = SourceRole::Teach;
    double weight = 1;
    Bucket bucket;
    /// Set for a sample that is padded to its bucket: its own length, in the bucket's units.
    std::optional<int> length;
    /// What it costs whatever its size, in the units of Bucket::cost. If it is set, several small samples may take the
    /// place of one of the largest in a micro-batch.
    std::optional<std::int64_t> overhead;
    int repeats = 1;
    /// Set under `data.bucket_config`, where an item has one sample for each bucket that it may fall into.
    std::optional<BucketChance> chance;

    /// Where in its file the picture and the sound begin.
    double startSeconds = 0;
    std::optional<SamplePicture> picture;
    std::optional<SampleSound> sound;
    std::optional<SampleText> text;

    /// A checksum of what it trains on. Where that has to be encoded, encoding sets it, and the cache's file too.
    std::string content;
    fs::path cached;
};

struct CaptionRange {
    std::string shortest;
    std::string longest;
};

struct SampleSet {
    std::vector<Sample> training;
    std::vector<Sample> validation;
    /// One for each item that is left out or flagged.
    std::vector<Message> warnings;
    /// A few validation samples are each scored at every noise level. Where there are many, they take the levels in
    /// turn.
    bool validatesAtEveryLevel = true;
    /// The datasets' items that are excluded or cannot be used.
    int itemsLeftOut = 0;

    /// With all their variants.
    [[nodiscard]] std::vector<std::string> captions() const;
    /// Of those, by their tokens: a Chinese caption has more for its bytes than an English one. Bytes decide where
    /// `measure` cannot count.
    [[nodiscard]] CaptionRange captionRange(const MeasureCaption& measure) const;
    /// Of the largest bucket, the longest, and then the one with the longest caption.
    [[nodiscard]] const Sample& largest() const;
    /// The samples in one epoch.
    [[nodiscard]] std::int64_t epochLength() const;
};

/// The items that these samples come from, without those that only regularise.
int countItems(const std::vector<Sample>& samples);

/// Scans the target's source, and settles how each item is used. Throws InputError if none can be.
Dataset scanForTraining(const Target& target, const Progress& progress, const MeasureCaption& measure);
/// What a job should tell the user about a dataset's items.
std::vector<Message> warningsAbout(const Dataset& dataset);

/// A sample of that window of a file, still without tracks. The whole file is its item.
Sample sampleOfWindow(const DatasetItem& item, const Window& window, const DataSource& source);

/// Moves the items that the user marked to validation, and as many more as the job asks for. Throws InputError.
void holdOut(SampleSet& set, const Job& job);
/// Drops the training samples that `overlap` a held-out one in a copy of its file, and warns of each. Throws InputError
/// if none is left.
void dropCopiesOfHeldOut(SampleSet& set, const std::function<bool(const Sample& one, const Sample& other)>& overlap);
/// For padded samples. The plan is made for the largest bucket, so that one is cut to the longest sample.
void tightenLargestBuckets(SampleSet& set);

}  // namespace danlu
