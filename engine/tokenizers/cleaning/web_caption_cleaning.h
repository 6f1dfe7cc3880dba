#pragma once

#include <string>
#include <string_view>

namespace danlu {

/// A caption as Open-Sora saw it in training: in lower case, and without links, markup, file names, shop phrases, codes
/// such as "jc6640", most punctuation, or Chinese characters.
///
/// Percent escapes that are broken UTF-8 may leave more U+FFFD than there, which T5 does not read.
std::string cleanWebCaption(std::string_view caption);

}  // namespace danlu
