#include "base/text_files.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/encoding.h"
#include "base/error.h"

namespace danlu {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\uFEFF";

struct Decoded {
    std::string text;
    std::string encoding;
};

/// Text holds no zeros, except as padding at its end.
std::optional<Decoded> toUtf8(const std::string& bytes, const std::string& encoding) {
    std::optional<std::string> text = convertText(bytes, encoding, "UTF-8");
    if (!text || text->find_first_not_of('\0', text->find('\0')) != std::string::npos) return std::nullopt;
    return Decoded{std::move(*text), encoding};
}

std::optional<Decoded> decode(const std::string& bytes, const std::string& chosen) {
    // A word or two in a double-byte encoding can be valid UTF-8 as well, and the user has said which it is.
    if (!chosen.empty() && hasOnlyTwoByteLetters(bytes)) {
        std::optional<Decoded> text = toUtf8(bytes, chosen);
        if (text && 2 * trimmed(text->text).size() == 3 * trimmed(bytes).size()) return text;
    }
    if (std::optional<Decoded> text = toUtf8(bytes, "UTF-8")) return text;
    const EncodingGuess guess = guessEncoding(bytes);
    if (guess.isSure && (chosen.empty() || guess.name.starts_with("UTF"))) return toUtf8(bytes, guess.name);
    return chosen.empty() ? std::nullopt : toUtf8(bytes, chosen);
}

std::string_view withoutMarks(std::string_view text) {
    while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    if (text.ends_with('\x1A')) text.remove_suffix(1);  // Left by Windows' `copy` when it joins files.
    return text;
}

/// Takes from `rest` what withPlainLineEnds makes one character of.
char takeCharacter(std::string_view& rest) {
    const auto skipZeros = [&] { rest.remove_prefix(std::min(rest.find_first_not_of('\0'), rest.size())); };
    skipZeros();
    if (rest.empty()) return '\0';
    const char character = rest.front();
    rest.remove_prefix(1);
    if (character != '\r') return character;
    skipZeros();
    if (rest.starts_with('\n')) rest.remove_prefix(1);
    return '\n';
}

std::string_view firstLineEnd(std::string_view text) {
    const std::size_t at = text.find_first_of("\r\n");
    if (at == std::string::npos) return "\n";
    return text.substr(at, text.substr(at).starts_with("\r\n") ? 2 : 1);
}

}  // namespace

std::string readText(const fs::path& file, std::int64_t limitBytes, const std::string& encoding) {
    return SavedText(readFile(file, limitBytes), file, encoding).text();
}

bool isEncodingProblem(const Message& problem) {
    return problem.category() == MessageCategory::Encoding;
}

SavedText::SavedText(const std::string& bytes, const fs::path& file, const std::string& encoding)
    : m_chosenEncoding(encoding), m_isSpreadsheet(extensionOf(file) == ".csv" || extensionOf(file) == ".tsv") {
    std::optional<Decoded> decoded = decode(bytes, encoding);
    if (!decoded && convertText(bytes, "UTF-8", "UTF-8"))
        throw InputError("text_encoding_zeros", {{"path", file.string()}});
    if (!decoded && encoding.empty()) throw InputError("text_encoding_unknown", {{"path", file.string()}});
    if (!decoded) throw InputError("text_encoding_other", {{"path", file.string()}, {"encoding", encoding}});
    m_encoding = decoded->encoding;
    m_decoded = std::move(decoded->text);
    m_text = withPlainLineEnds(withoutMarks(m_decoded));
}

std::string SavedText::edited(const std::vector<Replacement>& replacements) const {
    const std::string_view lineEnd = firstLineEnd(m_decoded);
    std::string_view rest = withoutMarks(m_decoded);
    std::size_t position = 0;
    const auto advanceTo = [&](std::size_t offset) {
        for (; position < offset; ++position) takeCharacter(rest);
        return static_cast<std::size_t>(rest.data() - m_decoded.data());
    };
    std::string text;
    std::size_t copied = 0;
    for (const Replacement& replacement : replacements) {
        text.append(m_decoded, copied, advanceTo(replacement.offset) - copied);
        for (const char& character : replacement.text) {
            text += character == '\n' ? lineEnd : std::string_view(&character, 1);
        }
        copied = advanceTo(replacement.offset + replacement.length);
    }
    text.append(m_decoded, copied);

    if (const std::optional<std::string> bytes = convertText(text, "UTF-8", m_encoding)) {
        if (const std::optional<Decoded> again = decode(*bytes, m_chosenEncoding); again && again->text == text)
            return *bytes;
    }
    // Excel takes a file without the mark for its legacy encoding; other trainers would take the mark for text.
    return m_isSpreadsheet && !text.starts_with(kByteOrderMark) ? std::string(kByteOrderMark) + text : text;
}

std::string withPlainLineEnds(std::string_view text) {
    if (text.find_first_of("\r\0"sv) == std::string::npos) return std::string(text);
    std::string plain;
    plain.reserve(text.size());
    for (char character = '\0'; (character = takeCharacter(text)) != '\0';) plain += character;
    return plain;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::array kBlanks{" "sv,      "\t"sv,     "\n"sv, "\r"sv,        "\u00A0"sv,
                                 "\u200B"sv, "\u3000"sv, "\0"sv, kByteOrderMark};
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view blank : kBlanks) {
            if (text.starts_with(blank)) text.remove_prefix(blank.size());
            if (text.ends_with(blank)) text.remove_suffix(blank.size());
        }
    }
    return text;
}

std::string beginningOf(std::string_view text, std::size_t characters) {
    std::string beginning;
    for (const char byte : text) {
        const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
        if (!continues && characters-- == 0) return beginning + "…";
        beginning += byte == '\n' ? ' ' : byte;
    }
    return beginning;
}

std::string nameAsText(const std::string& name, const std::string& encoding) {
    if (const std::optional<Decoded> decoded = decode(name, encoding)) return decoded->text;
    std::string escaped;
    for (const unsigned char byte : name) {
        escaped += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : "\\" + std::to_string(byte);
    }
    return escaped;
}

std::string lowerCase(std::string_view text) {
    std::string lower(text);
    for (char& character : lower) {
        if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
    }
    return lower;
}

std::string extensionOf(const fs::path& file) {
    return lowerCase(file.extension().string());
}

}  // namespace danlu
