#pragma once

#include "dataset/edit/file_change.h"
#include "dataset/item.h"

// The user's own cuts, in videos and recordings alike. Each function takes an examined item and a time in its file,
// gives what must be written, and throws InputError. Texts and marks follow the cuts. `encoding` is the dataset's.

namespace danlu {

/// No cut may leave less of a part.
inline constexpr double kShortestPartSeconds = 0.1;

/// Divides a part or a whole file; a video at its nearest frame. Both scenes keep the caption. A transcript is divided
/// at the byte `textOffset`, or without one at a break near the same share of it, and is then to be checked.
std::vector<FileChange> changesToAddCut(const DatasetItem& item, double seconds,
                                        std::optional<std::size_t> textOffset = {}, const std::string& encoding = {});

enum class PartEdge : std::uint8_t { Start, End };

/// Moves one end of a part. A neighbour that touches that end, or would be overlapped, moves with it.
std::vector<FileChange> changesToMoveCut(const DatasetItem& part, PartEdge edge, double seconds,
                                         const std::string& encoding = {});

/// Makes one part of this and the next, with whatever lies between them and with both their texts.
std::vector<FileChange> changesToRemoveCut(const DatasetItem& part, const std::string& encoding = {});

}  // namespace danlu
