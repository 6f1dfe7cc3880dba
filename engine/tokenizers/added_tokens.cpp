#include "tokenizers/added_tokens.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tokenizers/unicode.h"

namespace danlu {

AddedTokens::AddedTokens(const Json& list) {
    for (const Json& token : list) {
        m_tokens.push_back({unicode::decode(token.at("content").get<std::string>()), token.at("id").get<std::int64_t>(),
                            token.value("lstrip", false), token.value("rstrip", false)});
        if (m_tokens.back().text.empty()) throw std::invalid_argument("An added token is empty");
    }
    std::ranges::sort(m_tokens, std::greater{}, [](const Token& token) { return token.text.size(); });
}

AddedTokens::Stretch AddedTokens::take(std::u32string_view& rest) const {
    for (std::size_t position = 0; position < rest.size(); ++position) {
        for (const Token& token : m_tokens) {
            if (!rest.substr(position).starts_with(token.text)) continue;
            const std::u32string_view before = rest.substr(0, position);
            rest.remove_prefix(position + token.text.size());
            if (token.takesSpaceAfter) rest = unicode::withoutLeadingSpace(rest);
            return {token.takesSpaceBefore ? unicode::withoutTrailingSpace(before) : before, token.id};
        }
    }
    return {std::exchange(rest, {}), std::nullopt};
}

}  // namespace danlu
