#pragma once

#include <string_view>
#include <vector>

namespace danlu::drafting {

/// For each letter of `written`, the index of the letter of `spoken` that stands in its place, or -1. The indices
/// rise. Long texts are first divided at phrases that occur once in both, so hours of speech take little memory.
std::vector<std::ptrdiff_t> alignLetters(std::u32string_view written, std::u32string_view spoken);

}  // namespace danlu::drafting
