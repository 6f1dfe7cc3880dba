#pragma once

#include "tokenizers/tokenizer.h"

// T5's family of tokenizers. Both functions throw Json::exception or std::invalid_argument for what is malformed or of
// another kind.

namespace danlu {

/// Takes the contents of a tokenizer.json.
std::unique_ptr<Tokenizer> unigramTokenizer(const Json& file);

/// The tokenizer.json that transformers would make of a spiece.model.
Json describeSentencePieceModel(std::string_view contents);

}  // namespace danlu
