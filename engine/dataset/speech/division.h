#pragma once

#include <string>

#include "dataset/speech/loudness.h"

namespace danlu {

struct RecordingPart {
    double fromSeconds = 0;
    double toSeconds = 0;
    std::string transcript;
    /// Whether the user has corrected or confirmed the transcript.
    bool isChecked = false;
};

/// Cuts at pauses into parts that are short enough to train, and that together are all of the sound and all of the
/// text. Nothing recognises the words: pauses are matched with sentence ends by how long the text takes to say.
std::vector<RecordingPart> divideAtPauses(const Loudness& loudness, std::string_view transcript);

}  // namespace danlu
