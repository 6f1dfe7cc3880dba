#pragma once

#include "tokenizers/tokenizer.h"

namespace danlu::test {

/// The texts whose ids are wrong. Each of `cases` has a "text", and its "ids" by limit.
inline Json mistokenized(const Tokenizer& tokenizer, const Json& cases) {
    Json wrong = Json::array();
    for (const Json& expected : cases) {
        const auto text = expected.at("text").get<std::string>();
        for (const auto& [limit, ids] : expected.at("ids").items()) {
            if (Json(tokenizer.encode(text, std::stoi(limit))) != ids) wrong.push_back(text);
        }
    }
    return wrong;
}

}  // namespace danlu::test
