#pragma once

#include <optional>

#include "dataset/buckets/bucket_rules.h"
#include "dataset/caption_length.h"
#include "dataset/dataset.h"
#include "models/api/text_model.h"

namespace danlu {

/// Called from any thread as work completes. It may throw to abandon the work.
using Progress = std::function<void(std::int64_t done, std::int64_t total)>;

/// A usable item of a dataset, or one window of it, at the size at which it trains.
struct Sample {
    fs::path path;
    std::string caption;
    Bucket bucket;
    double fps = 0;
    int repeats = 1;
    /// Once it is encoded: a checksum of the file and of how it is cut, and where its latents are.
    std::string content;
    fs::path cached;
    /// As in DataSource.
    int frameInterval = 0;
    /// Set under `data.bucket_config`, where an item has one sample for each bucket that it may fall into.
    std::optional<BucketChance> chance;
    double startSeconds = 0;
    fs::path dataset;  ///< The source that lists it.

    /// Of a recording or a text, before its bucket rounds it up; 0 for a clip.
    int length = 0;
    /// Which of its dataset's items a text is, since a file holds many.
    int row = 0;
    /// By the user.
    bool heldOut = false;
    bool isConversation = false;
    Passage passage;
    /// As in Window.
    double seconds = 0;
    std::string speaker;
    /// The mean over that speaker's recordings, once they are encoded.
    Tensor speakerVector;
    /// As in DatasetItem.
    std::size_t contentHash = 0;
};

struct SampleSet {
    std::vector<Sample> training;
    std::vector<Sample> validation;
    /// One for each item that is left out or flagged.
    std::vector<Message> warnings;

    [[nodiscard]] std::vector<std::string> captions() const;
    /// Of the largest bucket, the longest, and then the one with the longest caption.
    [[nodiscard]] const Sample& largest() const;
    /// The samples in one epoch.
    [[nodiscard]] std::int64_t epochLength() const;
};

/// Scans the job's datasets and holds out its validation samples. Throws InputError if nothing is left to train on.
SampleSet collectSamples(const Job& job, const Model& model, const Progress& progress = {},
                         const MeasureCaption& measure = {});

}  // namespace danlu
