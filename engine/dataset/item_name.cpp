#include "dataset/item_name.h"

#include <cmath>

#include "dataset/parts/splits.h"

namespace danlu {
namespace {

bool isTextRow(const DatasetItem& item) {
    return item.captionPlace.row >= 0 && item.captionPlace.file.native() == item.path.native();
}

}  // namespace

TimeRange rangeOf(const DatasetItem& item) {
    return item.segment.value_or(TimeRange());
}

std::string partOf(const DatasetItem& item) {
    if (isTextRow(item)) return "#" + item.captionPlace.name;
    const TimeRange range = rangeOf(item);
    if (range.seconds <= 0) return {};
    // A table's row without an offset stands for its file. Kaldi's `text` and the file of splits list only parts.
    const fs::path& list = item.captionPlace.file;
    if (range.startSeconds == 0 && list.has_extension() && !isPartOfSplit(item)) return {};
    const auto inMilliseconds = [](double seconds) { return std::to_string(std::llround(seconds * 1000)); };
    return "@" + inMilliseconds(range.startSeconds) + "+" + inMilliseconds(range.seconds);
}

std::string placeInFile(const DatasetItem& item) {
    if (isTextRow(item)) return ":" + std::to_string(item.captionPlace.row + 1);
    const TimeRange range = rangeOf(item);
    if (range.seconds <= 0) return {};
    return " [" + asClock(range.startSeconds) + "–" + asClock(range.startSeconds + range.seconds) + "]";
}

std::string labelOf(const DatasetItem& item) {
    return item.path.string() + placeInFile(item);
}

std::string asClock(double seconds) {
    const std::int64_t whole = std::llround(seconds);
    const auto twoDigits = [](std::int64_t number) { return (number < 10 ? ":0" : ":") + std::to_string(number); };
    if (whole < 3600) return std::to_string(whole / 60) + twoDigits(whole % 60);
    return std::to_string(whole / 3600) + twoDigits(whole / 60 % 60) + twoDigits(whole % 60);
}

}  // namespace danlu
