#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/files.h"

namespace danlu {

struct JsonEntry {
    const Json& value;  ///< Discarded if its line is not JSON.
    std::string_view written;
    int number = 0;  ///< Its line; in a JSON list, its place.
    int line = 0;
    std::optional<Message> fault;  ///< Of a table's row that cannot be read.
};

/// Visits the entries of a JSON list, of the one list in a wrapper such as {"data": [...]}, or of one object a line. An
/// object that `isRow` is no wrapper. Returns the line at which the text fails to be one document, or 0.
int forEachJsonEntry(std::string_view text, const std::function<bool(const Json&)>& isRow,
                     const std::function<void(const JsonEntry&)>& visit);

/// Visits the rows of a CSV or TSV table as objects of strings. Its header is the first line that makes such an object
/// that `isRow`. Throws InputError.
void forEachCsvEntry(std::string_view text, const fs::path& file, const std::function<bool(const Json&)>& isRow,
                     const std::function<void(const JsonEntry&)>& visit);

/// The value of an object's key, as written. Of a key that stands twice the last counts, as in the library.
std::string_view writtenValue(std::string_view object, const std::string& key);

}  // namespace danlu
