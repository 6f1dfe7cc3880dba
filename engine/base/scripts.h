#pragma once

#include <optional>
#include <string>

// What Unicode knows about writing systems. It is here since LibTorch's environment hides the system's ICU headers
// from the layers above.

namespace danlu {

/// A letter or digit in lower case, and nothing for any other character.
std::optional<char32_t> foldedLetter(char32_t character);

/// Han characters, kana and Hangul, each of which is about a syllable.
bool isSyllabic(char32_t character);

/// "Chinese" for "zh". A code that is not known stays as it is.
std::string englishNameOfLanguage(const std::string& code);

// A Chinese text that is already in the wanted characters stays as it is.
std::string inSimplified(const std::string& text);
std::string inTraditional(const std::string& text);

}  // namespace danlu
