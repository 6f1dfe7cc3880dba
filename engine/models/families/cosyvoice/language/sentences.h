#pragma once

#include "tokenizers/tokenizer.h"

// What happens to a text before it is spoken. Transcripts are trained on as they are.

namespace danlu::cosyvoice {

/// Numbers are spelt out, in Chinese if the text has a Chinese character and else in English, and Chinese loses the
/// marks that the models stumble over. A text with a tag such as <|zh|> is left alone.
std::string normaliseForSpeech(const std::string& text);

/// The normalised text in runs of sentences that are short enough to be spoken at once. Empty if it has nothing to say.
std::vector<std::string> spokenPassages(const std::string& text, const Tokenizer& tokenizer);

}  // namespace danlu::cosyvoice
