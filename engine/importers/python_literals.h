#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"

namespace danlu::setup {

/// Stands for a value that only running the file could tell.
inline Json computedValue() {
    return Json::binary({});
}
bool holdsComputedValue(const Json& value);

struct PythonAssignments {
    Json values = Json::object();
    /// Where other statements begin.
    std::vector<int> skippedLines;
};

/// Reads the top-level `name = value` statements. A value is made of literals, dict(...), earlier names and
/// arithmetic; tuples become lists, and keys become text. Throws InputError past the limits on depth and size.
PythonAssignments readPythonAssignments(std::string_view text);

}  // namespace danlu::setup
