#include "drafting/method.h"

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/item_name.h"

namespace danlu::drafting {

std::vector<TimeRange> DraftingMethod::piecesOf(const DatasetItem& item) const {
    return {rangeOf(item)};
}

ItemDraft DraftingMethod::assemble(const DatasetItem& item, std::span<const PieceText> texts, bool /*replaces*/) const {
    const PieceText& only = texts.front();
    if (only.spans.empty() || trimmed(only.spans.front().text).empty())
        throw InputError("drafting.nothing_written", {{"path", labelOf(item)}});
    return {.spans = only.spans, .language = only.language};
}

}  // namespace danlu::drafting
