#pragma once

#include "drafting/method.h"

namespace danlu::drafting {

/// Mandarin or Cantonese, by Whisper's code.
bool isChinese(std::string_view language);

/// Han characters, kana and Hangul, each of which is a syllable.
bool isSyllabic(char32_t character);

std::string inSimplified(const std::string& text);
std::string inTraditional(const std::string& text);

/// Gives Chinese its full-width punctuation, a comma where Whisper leaves a space between clauses, and a last stop.
void punctuateAsChinese(std::vector<Span>& tokens);

}  // namespace danlu::drafting
