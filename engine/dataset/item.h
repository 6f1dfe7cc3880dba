#pragma once

#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "base/files.h"
#include "dataset/buckets/bucket.h"
#include "dataset/caption_length.h"
#include "dataset/tracks.h"

namespace danlu {

/// Where a caption is written, or would be if there were one.
struct CaptionPlace {
    fs::path file;
    int row = -1;      ///< Among a manifest's rows, from 0. Negative for a file that holds only this caption.
    std::string name;  ///< The path in that row, as written.
};

/// What the user decided about an item in the browser.
struct Marks {
    bool excluded = false;
    bool heldOut = false;
    /// The trim counts from the item's start, which for a scene is not its file's.
    double fromSeconds = 0;
    double toSeconds = 0;  ///< 0 for the clip's end.
    /// The part of the picture that trains, in its pixels as a player shows them.
    std::optional<Crop> crop;

    [[nodiscard]] bool isTrimmed() const { return fromSeconds > 0 || toSeconds > 0; }
    bool operator==(const Marks&) const = default;
};

/// Says that a model wrote an item's text, and that nobody has edited or confirmed it since.
struct Draft {
    std::string model;
    /// Equal for drafts that one model made with the same options.
    std::string recipe;
    /// From 0 to 1, if the model tells.
    std::optional<double> confidence;
    /// The model heard only silence or music, so there is no text.
    bool foundNoSpeech = false;
    /// The text that stood there before the first draft.
    std::string replaced;

    bool operator==(const Draft&) const = default;
};

/// What musubi-tuner's TOML sets for one of its datasets. Zero or empty where it sets nothing.
struct ManifestSettings {
    enum class Cut : std::uint8_t { Head, Chunk, Slide, Uniform, Full };

    int width = 0;
    int height = 0;
    int repeats = 0;
    std::vector<int> lengths;  ///< In frames. Each gives windows of its own.
    Cut cut = Cut::Head;
    int slideStride = 1;
    int uniformCount = 1;

    auto operator<=>(const ManifestSettings&) const = default;
};

/// Under `data.bucket_config`, in each epoch an item draws one lot between 0 and 1, which selects one of its buckets or
/// none.
struct BucketChance {
    /// The same for all buckets that share a lot.
    std::uint64_t item = 0;
    double from = 0;
    double to = 1;
    /// The entry of the table, such as "240p.16", and its batch.
    std::string rule;
    int batch = 1;

    [[nodiscard]] bool covers(double lot) const { return lot >= from && lot < to; }
};

/// One training sample of an item: the arguments for decodeFrames or decodeSound.
struct Window {
    Bucket bucket;
    double startSeconds = 0;
    std::optional<BucketChance> chance;
    /// Of a recording; 0 for all the rest of it.
    double seconds = 0;
    /// For a model with sound: whether there is any to train on.
    bool hasSound = false;
};

/// What a job makes of an item. An item that is left out has one too, if its pictures can be read.
struct Usage {
    std::vector<Window> windows;
    double fps = 0;
    int usableFrames = 0;  ///< At that rate, within the trim.
    int repeats = 1;
    std::optional<CaptionLength> caption;
    /// The part of the picture that the windows are taken from: the user's crop, or what lies between black bars.
    std::optional<Crop> region;
    /// Whether any window has sound. It is set only for a model with sound.
    std::optional<bool> trainsSound;
};

/// One clip, image, recording, conversation or document.
struct DatasetItem {
    /// For a conversation or document, this is the file that holds it.
    fs::path path;
    /// The words that go with it: a clip's caption, a recording's transcript, or the beginning of a text.
    std::string caption;
    bool usable = false;
    /// Why it is unusable, or what the user should know about an item that still trains.
    std::vector<Message> problems;

    /// False while only its name and caption are known.
    bool examined = false;
    /// Equal for items whose content is equal.
    std::size_t contentHash = 0;
    CaptionPlace captionPlace;
    Marks marks;
    ManifestSettings settings;
    /// Filled in by applyTarget.
    Usage usage;

    /// The stretch of its file that it stands for, such as one of Kaldi's segments, a part of a recording or a scene.
    /// An item without one stands for its whole file.
    std::optional<TimeRange> segment;
    /// Whose voice it is, as its list or its folder says.
    std::string speaker;
    /// What trains where the item has no caption of its own: for a scene its video's, and else `data.caption`.
    std::optional<std::string> defaultCaption;
    /// The rest of a manifest's list of captions. They train if `data.caption_lines` asks for alternatives.
    std::vector<std::string> furtherCaptions;
    /// The number before its folder's name, as in kohya's "20_dog"; 0 for none.
    int folderRepeats = 0;
    std::optional<Draft> draft;
    /// For a scene with black bars that its video lacks elsewhere, what lies between them.
    std::optional<Crop> sceneWithinBars;

    // A track is absent until it has been read, and stays so if it cannot be. A usable item has those of its medium.
    std::optional<PictureTrack> picture;
    std::optional<SoundTrack> sound;
    std::optional<TextTrack> text;
    std::optional<MaskTrack> mask;

    [[nodiscard]] const std::string& trainedCaption() const { return defaultCaption ? *defaultCaption : caption; }
    void leaveOut(Message reason) {
        usable = false;
        problems.push_back(std::move(reason));
    }
    /// Whether it plays for a time, as a still or a text does not.
    [[nodiscard]] bool hasDuration() const { return sound || (picture && !picture->isStill()); }
    /// A clip lasts as long as its pictures, whatever its sound does.
    [[nodiscard]] double seconds() const { return picture ? picture->seconds : sound ? sound->seconds : 0; }
    [[nodiscard]] bool isRecording() const { return sound && !picture; }
    /// Whether it is a clip with sound that can be decoded and is more than silence.
    [[nodiscard]] bool isClipWithSound() const { return picture && sound && !sound->audible.empty(); }
};

}  // namespace danlu
