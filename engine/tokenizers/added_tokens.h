#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace danlu {

/// Tokens such as "</s>", which are found in a text before it is split into words.
class AddedTokens {
public:
    /// Plain text, and the token that ends it if there is one.
    struct Stretch {
        std::u32string_view text;
        std::optional<std::int64_t> tokenAfter;
    };

    /// Takes the "added_tokens" of a tokenizer.json. Throws Json::exception or std::invalid_argument.
    explicit AddedTokens(const Json& list);

    /// Takes the next stretch off the front of `rest`.
    Stretch take(std::u32string_view& rest) const;

private:
    struct Token {
        std::u32string text;
        std::int64_t id = 0;
        bool takesSpaceBefore = false;
        bool takesSpaceAfter = false;
    };

    /// The longest first, since that one wins where several match.
    std::vector<Token> m_tokens;
};

}  // namespace danlu
