#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "tokenizers/token_spelling.h"
#include "tokenizers/tokenizer.h"

namespace danlu::whisper {

using Tokens = std::vector<std::int64_t>;

/// The tokens that steer the decoder. Their ids differ between releases.
struct ControlTokens {
    /// All tokens of text come before this one.
    std::int64_t end = 0;
    std::int64_t start = 0;
    std::int64_t startOfPrompt = 0;
    std::int64_t transcribe = 0;
    std::int64_t noSpeech = 0;
    std::int64_t noTimestamps = 0;
    /// By code, such as "zh". Empty for a model that knows only English.
    std::map<std::string, std::int64_t> languages;
};

class Vocabulary {
public:
    /// Throws InputError.
    Vocabulary(fs::path folder, bool isMultilingual);

    [[nodiscard]] const ControlTokens& control() const { return m_control; }
    /// Those that hold a digit, or a sign that stands for a word beside a number.
    [[nodiscard]] const Tokens& numerals() const { return m_numerals; }

    /// What the decoder is given before its first word. It takes `prompt` for what was said before.
    [[nodiscard]] Tokens prefix(const std::string& language, const std::string& prompt = {}) const;
    [[nodiscard]] std::string spell(std::span<const std::int64_t> tokens) const { return m_spelling.spell(tokens); }

private:
    fs::path m_folder;
    TokenSpelling m_spelling;
    ControlTokens m_control;
    Tokens m_numerals;
    /// Most languages need no prompt, so it is built when first asked for.
    mutable std::once_flag m_tokenizerBuilt;
    mutable std::unique_ptr<Tokenizer> m_tokenizer;
};

}  // namespace danlu::whisper
