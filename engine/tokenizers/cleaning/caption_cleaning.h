#pragma once

#include <string>
#include <string_view>

namespace danlu {

/// A caption as Wan saw it in training: ftfy's default fixes, HTML unescaped twice, and single spaces between words.
///
/// Of ftfy it leaves out the guessing repair of wrongly decoded text ("Ã©" for "é") and of entities that were turned
/// into capitals ("&EACUTE;").
std::string cleanWanPrompt(std::string_view caption);

}  // namespace danlu
