#pragma once

#include <string>
#include <string_view>

namespace danlu {

/// Replaces character references as a browser does in running text, and as Python's html.unescape does: "&amp;",
/// "&#233;", and also "&copy" with no semicolon.
std::u32string unescapeHtml(std::u32string_view text);

/// Replaces only references that are complete with their semicolon, as ftfy does.
std::u32string unescapeCompleteHtml(std::u32string_view text);

}  // namespace danlu
