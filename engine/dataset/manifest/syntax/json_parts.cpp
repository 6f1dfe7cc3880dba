#include "dataset/manifest/syntax/json_parts.h"

#include <algorithm>

namespace danlu {
namespace {

void skipPast(std::string_view& rest, std::string_view end) {
    const std::size_t at = rest.find(end, 2);
    rest.remove_prefix(at == std::string::npos ? rest.size() : at + end.size());
}

/// A string, a bracket or a scalar. Empty at the end.
std::string_view nextToken(std::string_view& rest) {
    while (true) {
        rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n,:"), rest.size()));
        if (!rest.starts_with('/')) break;
        skipPast(rest, rest.starts_with("/*") ? "*/" : "\n");
    }
    std::size_t length = 1;
    if (rest.starts_with('"')) {
        while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
        ++length;
    } else {
        length = std::max(length, rest.find_first_of(" \t\n,:/[]{}"));
    }
    const std::string_view token = rest.substr(0, length);
    rest.remove_prefix(token.size());
    return token;
}

}  // namespace

std::vector<std::string_view> partsOf(std::string_view container) {
    std::vector<std::string_view> parts;
    nextToken(container);
    const char* start = nullptr;
    for (int depth = 0;;) {
        const std::string_view token = nextToken(container);
        if (depth == 0) start = token.data();
        if (token == "[" || token == "{") ++depth;
        if (token == "]" || token == "}") --depth;
        if (token.empty() || depth < 0) return parts;
        if (depth == 0) parts.emplace_back(start, token.data() + token.size());
    }
}

}  // namespace danlu
