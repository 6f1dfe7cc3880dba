#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace danlu {

/// Safe to use from several threads.
class Tokenizer {
public:
    Tokenizer() = default;
    virtual ~Tokenizer() = default;
    Tokenizer(const Tokenizer&) = delete;
    Tokenizer& operator=(const Tokenizer&) = delete;

    /// The ids that Hugging Face's tokenizer gives with truncation to `limit`: special tokens included, no padding.
    [[nodiscard]] virtual std::vector<std::int64_t> encode(std::string_view text, std::int64_t limit) const = 0;
};

/// Takes a tokenizer.json, a spiece.model, a vocab.json with merges.txt beside it, or their folder. Throws InputError.
std::unique_ptr<Tokenizer> openTokenizer(const fs::path& path);

/// Takes the contents of a tokenizer.json or a spiece.model. Throws InputError, naming `origin`.
std::unique_ptr<Tokenizer> parseTokenizer(std::string_view contents, const fs::path& origin);

/// `describe` returns the contents of a tokenizer.json. What is malformed throws InputError, naming `origin`.
std::unique_ptr<Tokenizer> buildTokenizer(const std::function<Json()>& describe, const fs::path& origin);

}  // namespace danlu
