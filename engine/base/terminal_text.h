#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// Captions and file names are text, never commands for the terminal.

namespace danlu {

/// One line of UTF-8 in the locale's encoding, with a space for each control character and a question mark for what
/// cannot be shown.
std::string forTerminal(std::string_view text);
/// As toLine, with the control characters escaped that JSON would let through.
std::string toPrintableLine(const Json& value);

}  // namespace danlu
