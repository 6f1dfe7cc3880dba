#pragma once

#include <string_view>

#include "dataset/item.h"

namespace danlu {

/// A scene of a video or a part of a recording. Times count from the start of the file.
struct FilePart {
    double fromSeconds = 0;
    double toSeconds = 0;
    std::string text;
    /// Whether the user has written or confirmed the text.
    bool isChecked = false;
    /// The user wrote the words, but a cut has moved since, so they may not match the sound.
    bool isTyped = false;
    std::optional<Draft> draft;
    /// What lies between the black bars of this scene, if it has any.
    std::optional<Crop> withinBars;

    [[nodiscard]] double seconds() const { return toSeconds - fromSeconds; }
    [[nodiscard]] TimeRange range() const { return {fromSeconds, seconds()}; }
    [[nodiscard]] bool holdsUsersText() const { return isChecked || isTyped; }
    bool operator==(const FilePart&) const = default;
};

/// One text after the other, with a space between them unless Chinese or Japanese meets there.
std::string joinTexts(std::string_view first, std::string_view second);

}  // namespace danlu
