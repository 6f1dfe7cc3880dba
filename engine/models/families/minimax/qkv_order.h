#pragma once

#include "models/api/model_files.h"
#include "models/families/minimax/dit.h"

// The makers' shards hold a query, a key and a value for one head after another. ComfyUI's files hold all queries, then
// all keys and then all values, under the same names and shapes. Others have quantised files of both kinds, so a file's
// format does not tell either. Read the wrong way, a file trains without any error, on noise.

namespace danlu::minimax {

enum class QkvOrder : std::uint8_t { Stacked, Interleaved };

/// What the values show. The rows of queries, keys and values grow to different sizes in training, so the heads' sizes
/// fall into thirds, or repeat in threes. Empty unless one of those patterns is far beyond chance, and nothing
/// else explains it.
std::optional<QkvOrder> orderOfValues(const TensorSource& weights, const DitConfig& config);

/// By where the files come from, and by their values. Empty if neither tells, or they disagree. The part must be whole.
std::optional<QkvOrder> orderOf(const Part& transformer);

/// The part that reads, and exports, its files as interleaved.
Part asInterleaved(Part transformer);

}  // namespace danlu::minimax
