#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "job/medium.h"

namespace danlu {

class JobFile;

/// One entry of `data.bucket_config`.
struct BucketRule {
    std::string resolution;  ///< "240p"
    int frames = 0;
    double keep = 1;  ///< How likely a clip that fits stays here, rather than moving to a lower resolution.
    int batch = 0;    ///< Over all devices together.
};

/// Which part of a long clip trains.
struct ClipSelection {
    double fromSeconds = 0;
    double toSeconds = 0;  ///< 0 for the clip's end.
    int mostWindows = 1;
};

/// The settings that a manifest may decide for its items, in place of the job.
struct ManifestOverrides {
    bool size = false;
    bool length = false;
    bool repeats = false;
    bool folderRepeats = false;
};

/// What a source sets for its stills alone. Where a value is 0, the source's own applies.
struct StillSettings {
    int width = 0;
    int height = 0;
    int repeats = 0;
};

/// Where the masks of a source's items are looked for.
struct MaskSearch {
    /// Under Transparency, an item's own opacity serves where it has no file.
    enum class Kind : std::uint8_t { Files, Transparency, None };

    Kind kind = Kind::Files;
    /// If it is not empty, it holds further masks, under their items' own names.
    fs::path folder;

    bool operator==(const MaskSearch&) const = default;
};

/// How an item's caption becomes the texts that train.
struct CaptionSettings {
    /// The job's trigger word, and the plain word for what it names. Either may be empty.
    std::string trigger;
    std::string className;
    bool linesAreAlternatives = false;
    bool shufflesTags = false;
    double tagDropout = 0;
    /// So many tags at the start are neither moved nor dropped.
    int keptTags = 1;
    /// How many ways of shuffling and dropping each caption are encoded.
    int tagVariants = 1;

    bool operator==(const CaptionSettings&) const = default;
};

enum class SourceRole : std::uint8_t {
    Teach,
    /// Each step also trains on a batch of such sources, without the trigger word.
    Regularise,
    /// The same, but towards the base model's own prediction for them.
    Preserve,
};

/// [data], or one entry of [[data.sources]].
struct DataSource {
    fs::path path;  ///< A folder or a manifest.
    int width = 0;  ///< With height: the area that buckets aim for.
    int height = 0;
    int frames = 0;  ///< The most; shorter clips and images get buckets of their own.
    double fps = 0;
    int repeats = 1;  ///< How often each item appears in an epoch.
    /// If set, every so many frames of a clip are taken, whatever its rate, and `fps` does not apply.
    int frameInterval = 0;
    /// If there are any, they take the place of the size and the length above.
    std::vector<BucketRule> bucketRules;
    ClipSelection selection;
    ManifestOverrides fromManifest;
    /// If set, all of its recordings count as this speaker's.
    std::string speaker;
    /// The longest text that trains at once.
    int maxTokens = 0;
    /// Of text files that are not Unicode; empty to have it detected.
    std::string encoding;
    /// For items that have none. It may be empty, which trains them without a caption.
    std::optional<std::string> caption;
    StillSettings stills;
    bool cropsBars = true;
    /// Ascending. If there are any, each picture trains at the area of each of these squares, in place of the size
    /// above.
    std::vector<int> resolutions;
    MaskSearch masks;
    /// How much the loss counts where a mask is black.
    double maskOutside = 0;
    /// How likely a sample is to be mirrored each time that it trains.
    double flip = 0;
    CaptionSettings captions;
    SourceRole role = SourceRole::Teach;
    /// Multiplies its samples' loss.
    double weight = 1;
};

/// The part of fillDefaults that concerns [data].
void fillDataDefaults(JobFile& file, const Json& familyDefaults, Medium medium);
/// For a job that resumes: takes from its earlier file what `file` leaves to defaults that can change, with the dataset
/// or with a release.
void inheritDataChoices(JobFile& file, const JobFile& earlier);
/// [data] and then its further sources, from a file whose defaults are filled in. Throws InputError.
std::vector<DataSource> readSources(const JobFile& file);

}  // namespace danlu
