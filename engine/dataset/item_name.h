#pragma once

#include "dataset/item.h"

// One file can hold many items: the rows of a text dataset, Kaldi's segments, the parts of a split recording.

namespace danlu {

/// The item's segment, or else the one that covers its whole file.
TimeRange rangeOf(const DatasetItem& item);

/// Tells an item from the others of its file, and stays the same when those change. Empty for a whole file.
std::string partOf(const DatasetItem& item);

/// The same for people: " [1:05–1:20]" or ":12".
std::string placeInFile(const DatasetItem& item);
/// The path and that place.
std::string labelOf(const DatasetItem& item);

/// "1:05", or "1:02:05".
std::string asClock(double seconds);

}  // namespace danlu
