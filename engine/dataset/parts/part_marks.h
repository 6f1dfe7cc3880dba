#pragma once

#include "dataset/marks.h"
#include "dataset/parts/part.h"

namespace danlu {

/// Marks go by a part's times, so they must follow when the cuts of `item`'s file change. Each new part gets those of
/// the old one that covers most of it, with the trim at the same pictures. If there were no parts, `item` is the whole.
/// Throws InputError.
std::vector<MarkEdit> marksAfterCutting(const DatasetItem& item, std::span<const FilePart> before,
                                        std::span<const FilePart> after);

}  // namespace danlu
