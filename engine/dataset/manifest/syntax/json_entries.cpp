#include "dataset/manifest/syntax/json_entries.h"

#include <algorithm>

#include "base/text_files.h"
#include "dataset/manifest/syntax/json_parts.h"

namespace danlu {
namespace {

/// The list itself, or the one list of objects in a wrapper such as {"data": [...]}, with its text. Null if there is
/// none.
std::pair<const Json*, std::string_view> findList(const Json& document, std::string_view text) {
    if (document.is_array()) return {&document, text};
    const auto isList = [](const Json& value) { return value.is_array() && !value.empty() && value[0].is_object(); };
    if (!document.is_object() || std::ranges::count_if(document, isList) != 1) return {};
    const auto list = std::ranges::find_if(document, isList);
    return {&*list, writtenValue(text, list.key())};
}

/// Parses the text as one document; if it is not, gives the line at which it goes wrong.
std::pair<Json, std::ptrdiff_t> parseWhole(std::string_view text) {
    try {
        return {Json::parse(text, nullptr, true, true), 0};
    } catch (const Json::parse_error& error) {
        return {nullptr, 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n')};
    } catch (const Json::out_of_range&) {
        return {nullptr, 1};
    }
}

}  // namespace

int forEachJsonEntry(std::string_view text, const std::function<bool(const Json&)>& isRow,
                     const std::function<void(const JsonEntry&)>& visit) {
    const auto [document, faultyLine] = parseWhole(text);
    const auto [list, writtenList] = findList(document, text);
    if (list != nullptr && !isRow(document)) {
        const std::vector<std::string_view> written = partsOf(writtenList);
        std::size_t counted = 0;
        for (int index = 0, line = 1; index < std::ssize(*list); ++index) {
            const std::size_t offset = written.at(index).data() - text.data();
            line += static_cast<int>(std::ranges::count(text.substr(counted, offset - counted), '\n'));
            counted = offset;
            visit({list->at(index), written[index], index + 1, line});
        }
    } else if (document.is_object()) {
        visit({document, text, 1, 1});
    } else if (!trimmed(text).starts_with('[')) {
        for (int number = 1; !text.empty(); ++number) {
            const std::string_view line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(line.size() + 1, text.size()));
            const std::string_view entry = trimmed(line);
            if (!entry.empty()) visit({Json::parse(entry, nullptr, false), entry, number, number});
        }
    }
    return static_cast<int>(faultyLine);
}

std::string_view writtenValue(std::string_view object, const std::string& key) {
    const std::vector<std::string_view> parts = partsOf(object);
    std::string_view value;
    for (std::size_t index = 0; index + 1 < parts.size(); index += 2) {
        if (Json::parse(parts[index]) == key) value = parts[index + 1];
    }
    return value;
}

}  // namespace danlu
