#include "tokenizers/token_spelling.h"

#include "base/error.h"
#include "tokenizers/byte_level_tokenizer.h"
#include "tokenizers/byte_pairs.h"
#include "tokenizers/unicode.h"

namespace danlu {

TokenSpelling::TokenSpelling(const fs::path& path) try {
    const fs::path file = fs::is_directory(path) ? path / "tokenizer.json" : path;
    const bool isWhole = fs::exists(file) && file.filename() != "vocab.json" && file.filename() != "merges.txt";
    const Json tokenizer = isWhole ? readJsonFile(file) : describeVocabularyFolder(file.parent_path());

    std::unordered_map<char32_t, char> bytesByLetter;
    for (int byte = 0; byte <= UCHAR_MAX; ++byte) {
        bytesByLetter[unicode::decode(letterOf(static_cast<char>(byte))).front()] = static_cast<char>(byte);
    }
    for (const auto& [piece, id] : tokenizer.at("model").at("vocab").items()) {
        std::string& bytes = m_bytes[id];
        for (const char32_t letter : unicode::decode(piece)) {
            if (bytesByLetter.contains(letter)) bytes += bytesByLetter.at(letter);
        }
    }
    for (const Json& token : tokenizer.at("added_tokens")) {
        m_bytes[token.at("id")] = token.value("special", false) ? "" : token.at("content").get<std::string>();
    }
} catch (const Json::exception&) {
    throw InputError("tokenizer.unusable", {{"path", path.string()}});
}

std::string TokenSpelling::spell(std::span<const std::int64_t> ids) const {
    std::string bytes;
    for (const std::int64_t id : ids) {
        if (const auto found = m_bytes.find(id); found != m_bytes.end()) bytes += found->second;
    }
    // As in transformers, a broken character becomes one U+FFFD however many of its bytes are there.
    return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace danlu
