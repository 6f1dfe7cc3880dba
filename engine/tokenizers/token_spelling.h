#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "base/files.h"

namespace danlu {

/// The way back from a byte-level tokenizer's ids to text.
class TokenSpelling {
public:
    /// Takes what openTokenizer does. Throws InputError.
    explicit TokenSpelling(const fs::path& path);

    /// Valid UTF-8, also where the ids end within a character. Special and unknown tokens are left out.
    [[nodiscard]] std::string spell(std::span<const std::int64_t> ids) const;

private:
    std::unordered_map<std::int64_t, std::string> m_bytes;
};

}  // namespace danlu
