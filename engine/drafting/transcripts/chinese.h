#pragma once

#include "drafting/method.h"

namespace danlu::drafting {

/// Mandarin or Cantonese, by Whisper's code.
bool isChinese(std::string_view language);

/// Gives Chinese its full-width punctuation, a comma where Whisper leaves a space between clauses, and a last stop.
void punctuateAsChinese(std::vector<Span>& tokens);

}  // namespace danlu::drafting
