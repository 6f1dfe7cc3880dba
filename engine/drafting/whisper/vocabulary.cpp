#include "drafting/whisper/vocabulary.h"

#include <algorithm>

#include "base/error.h"
#include "tokenizers/byte_level_tokenizer.h"

namespace danlu::whisper {
namespace {

ControlTokens controlTokensOf(const Json& tokenizer, bool isMultilingual) {
    Json ids = Json::object();
    for (const Json& token : tokenizer.at("added_tokens")) ids[token.at("content").get<std::string>()] = token.at("id");
    ControlTokens control{.end = ids.at("<|endoftext|>"),
                          .start = ids.at("<|startoftranscript|>"),
                          .startOfPrompt = ids.at("<|startofprev|>"),
                          .transcribe = ids.at("<|transcribe|>"),
                          .noSpeech = ids.at(ids.contains("<|nospeech|>") ? "<|nospeech|>" : "<|nocaptions|>"),
                          .noTimestamps = ids.at("<|notimestamps|>")};
    if (!isMultilingual) return control;
    for (const auto& [name, id] : ids.items()) {
        if (id > control.start && id < ids.at("<|translate|>") && name.size() > 4)
            control.languages[name.substr(2, name.size() - 4)] = id;
    }
    return control;
}

/// The vocabulary spells each byte as a letter, so "Â£" is the pound sign and "âĤ¬" the euro sign.
bool isNumeral(std::string_view piece) {
    return piece.find_first_of("0123456789%$") != std::string_view::npos || piece.ends_with("Â£") ||
           piece.ends_with("âĤ¬");
}

}  // namespace

Vocabulary::Vocabulary(fs::path folder, bool isMultilingual) : m_folder(std::move(folder)), m_spelling(m_folder) {
    const fs::path file = m_folder / "tokenizer.json";
    try {
        const Json tokenizer = fs::exists(file) ? readJsonFile(file) : describeVocabularyFolder(m_folder);
        m_control = controlTokensOf(tokenizer, isMultilingual);
        for (const auto& [piece, id] : tokenizer.at("model").at("vocab").items()) {
            if (id < m_control.end && isNumeral(piece)) m_numerals.push_back(id);
        }
    } catch (const Json::exception&) {
        throw InputError("tokenizer.unusable", {{"path", m_folder.string()}});
    }
}

Tokens Vocabulary::prefix(const std::string& language, const std::string& prompt) const {
    constexpr std::int64_t kLongestPrompt = 48;
    Tokens tokens;
    if (!prompt.empty()) {
        std::call_once(m_tokenizerBuilt, [&] { m_tokenizer = openTokenizer(m_folder); });
        tokens.push_back(m_control.startOfPrompt);
        std::ranges::copy_if(m_tokenizer->encode(" " + prompt, kLongestPrompt), std::back_inserter(tokens),
                             [&](std::int64_t token) { return token < m_control.end; });
    }
    tokens.push_back(m_control.start);
    if (!m_control.languages.empty())
        tokens.insert(tokens.end(), {m_control.languages.at(language), m_control.transcribe});
    tokens.push_back(m_control.noTimestamps);
    return tokens;
}

}  // namespace danlu::whisper
