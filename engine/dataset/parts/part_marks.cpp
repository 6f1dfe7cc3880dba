#include "dataset/parts/part_marks.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/problems.h"

namespace danlu {
namespace {

double endOf(const DatasetItem& item) {
    const TimeRange range = rangeOf(item);
    return range.seconds > 0 ? range.startSeconds + range.seconds : HUGE_VAL;
}

double overlapOf(const DatasetItem& item, const FilePart& part) {
    return std::min(endOf(item), part.toSeconds) - std::max(rangeOf(item).startSeconds, part.fromSeconds);
}

/// A trim counts from its item's start. A part that lies outside of it is excluded.
Marks marksWithin(const DatasetItem& old, const FilePart& part) {
    Marks marks = old.marks;
    const double shift = rangeOf(old).startSeconds - part.fromSeconds;
    const double from = marks.fromSeconds > 0 ? std::max(0.0, marks.fromSeconds + shift) : 0;
    const double to = marks.toSeconds > 0 ? marks.toSeconds + shift : part.seconds();
    const bool isOutside = from >= part.seconds() || to <= 0;
    marks.excluded |= isOutside;
    marks.fromSeconds = isOutside ? 0 : from;
    marks.toSeconds = isOutside || to >= part.seconds() ? 0 : to;
    return marks;
}

}  // namespace

std::vector<MarkEdit> marksAfterCutting(const DatasetItem& item, std::span<const FilePart> before,
                                        std::span<const FilePart> after) {
    Dataset old;
    for (const FilePart& part : before) old.items.push_back(itemOfPart(item, part));
    readMarks(old);
    if (!before.empty() && hasProblem(old.items.front(), ProblemKind::DamagedMarks))
        throw InputError(old.items.front().problems.front());
    if (before.empty()) old.items.push_back(item);
    if (std::ranges::all_of(old.items, [](const DatasetItem& each) { return each.marks == Marks(); })) return {};

    // The old entries stay, so that they hold again when the old cuts come back.
    std::vector<MarkEdit> edits;
    for (const FilePart& part : after) {
        const DatasetItem& source =
            *std::ranges::max_element(old.items, {}, [&](const DatasetItem& each) { return overlapOf(each, part); });
        if (overlapOf(source, part) <= 0 || rangeOf(source) == part.range()) continue;
        edits.push_back({item.path, marksWithin(source, part), partOf(itemOfPart(item, part))});
    }
    return edits;
}

}  // namespace danlu
