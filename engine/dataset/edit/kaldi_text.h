#pragma once

#include "dataset/edit/captions.h"

namespace danlu {

/// Kaldi's `text` file with these transcripts. An id that it lacks gets a line in its sorted place. Throws InputError.
std::string editedKaldiText(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits,
                            const std::string& encoding);

}  // namespace danlu
