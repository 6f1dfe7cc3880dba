#include "dataset/text.h"

#include <iconv.h>
#include <uchardet.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "job/error.h"

namespace danlu {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\uFEFF";

/// Nothing if the bytes are not valid in the one encoding, or cannot be written in the other.
std::optional<std::string> convert(std::string bytes, const std::string& from, const std::string& to) {
    iconv_t opened = iconv_open(to.c_str(), from.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
    std::string text;
    std::array<char, 4096> block{};
    char* input = bytes.data();
    for (std::size_t inputLeft = bytes.size(); inputLeft > 0;) {
        char* output = block.data();
        std::size_t outputLeft = block.size();
        const bool stopped = iconv(opened, &input, &inputLeft, &output, &outputLeft) == static_cast<std::size_t>(-1);
        if (stopped && errno != E2BIG) return std::nullopt;
        text.append(block.data(), output);
    }
    return text;
}

struct Decoded {
    std::string text;
    std::string encoding;
};

std::optional<Decoded> toUtf8(const std::string& bytes, const std::string& encoding) {
    std::optional<std::string> text = convert(bytes, encoding, "UTF-8");
    return text ? std::optional(Decoded{std::move(*text), encoding}) : std::nullopt;
}

bool isHigh(char byte) {
    return static_cast<unsigned char>(byte) >= 0x80;
}

/// UTF-16 or UTF-32, from a byte-order mark or else from where the zero bytes fall. Empty for other text.
std::string wideEncoding(const std::string& bytes) {
    if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
    if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
    if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
    if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
    std::ptrdiff_t oddOverEven = 0;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        if (bytes[index] == '\0') oddOverEven += index % 2 == 1 ? 1 : -1;
    }
    // A few zeros in good UTF-8 are padding that some export left.
    if (oddOverEven == 0 || (4 * std::abs(oddOverEven) <= std::ssize(bytes) && toUtf8(bytes, "UTF-8"))) return {};
    return oddOverEven > 0 ? "UTF-16LE" : "UTF-16BE";
}

/// An accented letter and its neighbour are often a valid GBK character too ("naïve", "it’s"). But such a character
/// stands alone inside a Latin word, where Chinese ones come in runs.
bool looksChinese(std::string_view bytes) {
    const auto isLetter = [&](std::size_t at) {
        return at < bytes.size() && !isHigh(bytes[at]) && std::isalpha(bytes[at]) != 0;
    };
    int balance = 0;
    for (std::size_t start = 0; start < bytes.size(); ++start) {
        std::size_t end = start;
        while (end + 1 < bytes.size() && isHigh(bytes[end])) end += 2;
        if (end == start) continue;
        const bool alone = end - start == 2;
        const bool inWord = isLetter(start - 1) || isLetter(end) || !isHigh(bytes[end - 1]);
        balance += alone && inWord ? -2 : static_cast<int>(end - start);
        start = end;
    }
    return balance > 0;
}

/// A few common characters in GBK are valid UTF-8 too: "一只猫" reads as a Cyrillic, a Hebrew and a Latin letter. Real
/// text does not change its alphabet within a word.
bool isChineseInDisguise(std::string_view utf8) {
    const auto alphabetOf = [](unsigned char lead) {
        constexpr std::string_view kByLeadByte = "   LLLLLLL    GGCCCCCAHHRRRROOOO";  // From 0xC0; blank for signs.
        return kByLeadByte[lead - 0xC0];
    };
    bool mixes = false;
    char previous = ' ';
    for (std::size_t at = 0; at < utf8.size(); ++at) {
        char alphabet = ' ';
        if (const auto lead = static_cast<unsigned char>(utf8[at]); lead >= 0x80) {
            if (lead >= 0xE0 || static_cast<unsigned char>(utf8[++at]) < 0xA1) return false;
            alphabet = alphabetOf(lead);
        }
        mixes |= alphabet != ' ' && previous != ' ' && alphabet != previous;
        previous = alphabet;
    }
    return mixes;
}

/// The name of another legacy encoding, given enough text for its statistics to be trusted.
std::string otherEncoding(std::string_view bytes) {
    constexpr int kEnoughBytes = 24;
    if (std::ranges::count_if(bytes, isHigh) < kEnoughBytes) return {};
    const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
    const std::string_view head = bytes.substr(0, 1 << 20);
    uchardet_handle_data(detector.get(), head.data(), head.size());
    uchardet_data_end(detector.get());
    const std::string name = uchardet_get_charset(detector.get());
    constexpr std::array kKnown{"BIG5"sv, "SHIFT_JIS"sv, "EUC-JP"sv, "EUC-KR"sv, "UHC"sv, "WINDOWS-1251"sv};
    return std::ranges::count(kKnown, name) > 0 ? name : "";
}

std::optional<Decoded> decode(const std::string& bytes) {
    if (const std::string wide = wideEncoding(bytes); !wide.empty()) return toUtf8(bytes, wide);
    if (auto text = toUtf8(bytes, "UTF-8"); text || bytes.starts_with(kByteOrderMark)) {
        return text && isChineseInDisguise(bytes) ? toUtf8(bytes, "GB18030") : text;
    }
    if (bytes.find('\0') != std::string::npos) return std::nullopt;
    if (const std::string other = otherEncoding(bytes); !other.empty()) return toUtf8(bytes, other);
    if (looksChinese(bytes)) {
        if (auto text = toUtf8(bytes, "GB18030")) return text;
    }
    // Nearly any bytes are valid Windows-1252, but real text in it has no long runs of accents.
    const bool hasRun = !std::ranges::search_n(bytes, 4, true, {}, isHigh).empty();
    return hasRun ? std::nullopt : toUtf8(bytes, "WINDOWS-1252");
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

std::string readText(const fs::path& file, std::int64_t limitBytes) {
    return SavedText(readFile(file, limitBytes), file).text();
}

SavedText::SavedText(const std::string& bytes, const fs::path& file)
    : m_isSpreadsheet(extensionOf(file) == ".csv" || extensionOf(file) == ".tsv") {
    std::optional<Decoded> decoded = decode(bytes);
    if (!decoded) throw InputError("text_encoding_unknown", {{"path", file.string()}});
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

    if (const std::optional<std::string> bytes = convert(text, "UTF-8", m_encoding)) {
        if (const std::optional<Decoded> again = decode(*bytes); again && again->text == text) return *bytes;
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

std::string nameAsText(const std::string& name) {
    const std::optional<Decoded> decoded = decode(name);
    return decoded ? decoded->text : Json::parse(toLine(name)).get<std::string>();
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
