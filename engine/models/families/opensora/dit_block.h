#pragma once

#include "models/families/opensora/dit.h"

namespace danlu::opensora {

/// Attention within frames, across frames and to the caption, then the feed-forward. Its "x" has one row for each frame
/// of each sample, [B * T, S, D], and so have the modulations, since held frames get their own.
Unit ditBlock(const DitConfig& config, std::int64_t index);

}  // namespace danlu::opensora
