#pragma once

#include "models/api/family.h"

namespace danlu::wan {

std::vector<Release> releases();

// The released networks' configs, in diffusers' or transformers' form, for files that come without one.
/// Empty if no release has this width. It leaves out what image-to-video adds.
Json releasedTransformer(std::int64_t width);
Json releasedVae21();
Json releasedVae22();
Json releasedTextEncoder();
Json releasedImageEncoder();

/// All of a release's configs, by component.
std::map<std::string, Json> releasedConfigs(const Release& release);

}  // namespace danlu::wan
