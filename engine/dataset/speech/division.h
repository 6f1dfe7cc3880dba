#pragma once

#include <string>

#include "dataset/parts/part.h"
#include "dataset/speech/loudness.h"

namespace danlu {

/// Cuts at pauses into parts that are short enough to train, and that together are all of the sound and all of the
/// text. Nothing recognises the words: pauses are matched with sentence ends by how long the text takes to say.
std::vector<FilePart> divideAtPauses(const Loudness& loudness, std::string_view transcript);

}  // namespace danlu
