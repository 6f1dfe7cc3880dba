#pragma once

#include "tokenizers/tokenizer.h"

// Both throw InputError, and neither puts any token around a text.

namespace danlu::cosyvoice {

/// CosyVoice-300M's, which is Whisper's. Takes its multilingual.tiktoken, the vocab.json or tokenizer.json of any
/// multilingual Whisper, or their folder. `vocabulary` is the model's, which the file and the special tokens must fill.
std::unique_ptr<Tokenizer> whisperTokenizer(const fs::path& path, std::int64_t languages, std::int64_t vocabulary);

/// What whisperTokenizer looks for in a folder, and the file that it reads for a path.
std::vector<fs::path> whisperVocabularyNames();
fs::path whisperVocabularyAt(const fs::path& path);

/// The later versions': the vocab.json and pruned merges.txt in or beside `path`, and the tokens that the makers' code
/// adds.
std::unique_ptr<Tokenizer> qwenTokenizer(const fs::path& path, int version, std::int64_t vocabulary);

/// The folder that qwenTokenizer reads for a path.
fs::path qwenVocabularyAt(const fs::path& path);

}  // namespace danlu::cosyvoice
