#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/files.h"
#include "base/message.h"
#include "dataset/buckets/bucket.h"
#include "dataset/turn.h"

// What an item holds. It may have several tracks, as a clip with sound has.

namespace danlu {

/// A stretch of a file.
struct TimeRange {
    double startSeconds = 0;
    double seconds = 0;  ///< 0 reaches to the file's end.

    bool operator==(const TimeRange&) const = default;
};

/// The pictures of a clip or an image, at the size at which a player shows them.
struct PictureTrack {
    int width = 0;
    int height = 0;
    int frames = 0;
    double seconds = 0;
    /// What lies between its black bars, if it has any.
    std::optional<Crop> withinBars;
    /// The length of the whole file. `frames` and `seconds` are the item's, which for a scene is less.
    double fileSeconds = 0;

    [[nodiscard]] bool isStill() const { return frames == 1; }
    /// Its own frames a second. A still has no rate.
    [[nodiscard]] double fps() const { return frames / seconds; }
};

/// Which part of an item's pictures trains. It covers the whole file, whatever the item's crop, trim or scene.
struct MaskTrack {
    fs::path file;
    /// The mask is the opacity of `file`, which is then the item's own or a cut-out of it.
    bool isOpacity = false;
    // The rest is known once the item has been examined.
    bool moves = false;
    /// Its width and its height over the item's.
    double scaleAcross = 1;
    double scaleDown = 1;
    /// Its length over the file's, for one that has the same frames at another rate.
    double timeScale = 1;
    /// It changes when the mask does.
    std::size_t contentHash = 0;

    bool operator==(const MaskTrack&) const = default;
};

/// The sound as its file stores it, before the channels are mixed.
struct SoundTrack {
    int sampleRate = 0;
    int channels = 0;
    double seconds = 0;
    /// Only of a clip: the stretches that are more than digital silence, in order, from the file's first picture.
    std::vector<TimeRange> audible;
    /// Only of a clip: why its sound cannot be decoded. Nothing of it is then audible.
    std::optional<Message> failure;
    /// Only of a clip, whose own hash is of its pictures. It is 0 for silence.
    std::size_t contentHash = 0;

    [[nodiscard]] std::vector<TimeRange> audibleWithin(const TimeRange& range) const {
        std::vector<TimeRange> within;
        std::ranges::copy_if(audible, std::back_inserter(within), [&](const TimeRange& each) {
            return each.startSeconds < range.startSeconds + range.seconds &&
                   range.startSeconds < each.startSeconds + each.seconds;
        });
        return within;
    }
};

/// The words of a conversation, or of a document, which is a single turn.
struct TextTrack {
    std::vector<Turn> turns;

    [[nodiscard]] bool isDocument() const { return turns.front().role == Turn::Role::Document; }
    [[nodiscard]] std::int64_t characters() const {
        const auto beginsCharacter = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
        std::int64_t count = 0;
        for (const Turn& turn : turns) count += std::ranges::count_if(turn.text, beginsCharacter);
        return count;
    }
};

}  // namespace danlu
