#pragma once

#include <string_view>
#include <vector>

namespace danlu {

/// The values directly inside a valid JSON list, as written; of an object, its keys and values in turn. The JSON
/// library does not say where in the text a value stood, which an edit that leaves the rest untouched must know.
std::vector<std::string_view> partsOf(std::string_view container);

}  // namespace danlu
