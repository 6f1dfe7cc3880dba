#pragma once

#include <string>

namespace danlu {

/// In any case. "cat" is not in "catalogue"; scripts without spaces have no such bounds.
bool mentionsWord(const std::string& text, const std::string& word);

/// With the word in the place of each "[trigger]". Without a word, the text stays as it is.
std::string withTriggerFilledIn(std::string text, const std::string& trigger);
/// The same, and with the word in front if the caption still lacks it.
std::string withTriggerWord(const std::string& caption, const std::string& trigger);
/// With the class word, or nothing, in the place of the trigger word and of "[trigger]".
std::string withoutTriggerWord(const std::string& caption, const std::string& trigger, const std::string& className);

}  // namespace danlu
