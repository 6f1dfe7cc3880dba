#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

/// A regular expression as tokenizer.json files hold them. Safe to use from several threads.
class Pattern {
public:
    struct Piece {
        std::u32string_view text;
        bool matches = false;
    };

    /// Throws std::invalid_argument if the expression is malformed.
    explicit Pattern(std::string_view expression);

    /// The whole text, as matches and what lies between them. No piece is empty.
    [[nodiscard]] std::vector<Piece> split(std::u32string_view text) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> m_compiled;
};

}  // namespace danlu
