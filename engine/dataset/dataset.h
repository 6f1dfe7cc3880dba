#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/message.h"
#include "dataset/buckets/bucket.h"
#include "dataset/item.h"
#include "dataset/media/frames.h"
#include "dataset/types/dataset_types.h"
#include "job/data_source.h"

namespace danlu {

/// Part of every cache key. It rises whenever decodeFrames would give other pixels for the same file.
inline constexpr int kDecodingVersion = 2;

struct Dataset {
    std::string format;  ///< "sidecar", "diffsynth", "opensora", "fastvideo", "musubi"
    std::vector<DatasetItem> items;
    /// What the user should know that concerns no single item, such as clips that the manifest leaves out.
    std::vector<Message> notes;
    fs::path path;
    /// The listing decides this from the files that it finds.
    const DatasetType* type = &videoDatasets();

    [[nodiscard]] Medium medium() const { return mediumOf(*type); }
};

/// The settings that decide what a dataset's files say. They are as in DataSource.
struct Reading {
    std::string encoding;
    std::optional<std::string> caption;
    MaskSearch masks;
    /// Whether the job has a word to put in the place of "[trigger]".
    bool hasTrigger = false;
    bool linesAreAlternatives = false;

    static Reading of(const DataSource& source) {
        return {source.encoding, source.caption, source.masks, !source.captions.trigger.empty(),
                source.captions.linesAreAlternatives};
    }
    bool operator==(const Reading&) const = default;
};

/// Called as files are examined; returning false abandons the scan, which then gives the items examined so far.
using ScanProgress = std::function<bool(int done, int total)>;

/// Gets the first items of a large folder while the rest is still being listed.
using FirstItemsCallback = std::function<void(Dataset first)>;

/// Lists a folder, a manifest or a single file, in a stable order. A bad file becomes an item's problem; InputError is
/// thrown only when the path or the manifest itself cannot be used.
Dataset scanDataset(const fs::path& path, const ScanProgress& progress = {}, const Reading& reading = {});
/// Its two halves. The first is quick and opens no clip. During the second, `progress` may read the dataset, whose
/// first `done` items are examined. Files that are unchanged since an earlier scan are not opened again.
Dataset openDataset(const fs::path& path, const Reading& reading = {}, const FirstItemsCallback& onFirstItems = {});
void examineDataset(Dataset& dataset, const ScanProgress& progress = {});

/// The size at which a clip or an image trains.
Bucket chooseBucket(const PictureTrack& picture, const DataSource& source, const Geometry& geometry);

/// Exactly what the model sees of a file from `startSeconds` on: resampled by timestamp to `fps`, scaled to cover the
/// bucket and cropped at the centre, of `region` if there is one. Throws InputError.
Frames decodeFrames(const fs::path& file, const Bucket& bucket, double fps, double startSeconds = 0,
                    const std::optional<Crop>& region = {});

}  // namespace danlu
