#include "dataset/parts/part.h"

#include <algorithm>

namespace danlu {
namespace {

/// By the first byte in UTF-8. Hangul, which has spaces, lies between the two ranges.
bool isWrittenWithoutSpaces(unsigned char firstByte) {
    return (firstByte >= 0xE3 && firstByte <= 0xE9) || firstByte == 0xEF;
}

}  // namespace

std::string joinTexts(std::string_view first, std::string_view second) {
    if (first.empty() || second.empty()) return std::string(first.empty() ? second : first);
    const auto last =
        std::find_if(first.rbegin(), first.rend() - 1, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
    const bool touches = isWrittenWithoutSpaces(*last) && isWrittenWithoutSpaces(second.front());
    return std::string(first).append(touches ? "" : " ").append(second);
}

}  // namespace danlu
