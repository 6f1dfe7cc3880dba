#pragma once

#include "tokenizers/tokenizer.h"

// Byte-level BPE, as Llama 3, CLIP and Qwen2 use it. These functions throw Json::exception or std::invalid_argument for
// what is malformed or of another kind.

namespace danlu {

/// Takes the contents of a tokenizer.json.
std::unique_ptr<Tokenizer> byteLevelTokenizer(const Json& file);

/// The tokenizer.json that transformers would make of a folder with vocab.json and merges.txt.
Json describeVocabularyFolder(const fs::path& folder);

/// The vocabulary of a .tiktoken file, as a vocab.json would have it.
Json readTiktokenRanks(const fs::path& file);
/// A tokenizer.json that encodes as tiktoken does with this vocabulary and GPT-2's splitting.
Json describeRanks(Json ranks);

}  // namespace danlu
