#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace danlu {

using Json = nlohmann::json;

/// One line of JSON. Bytes that are not UTF-8, as file names may hold, become U+FFFD instead of an exception.
inline std::string toLine(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace danlu
