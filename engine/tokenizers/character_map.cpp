#include "tokenizers/character_map.h"

#include <cstring>
#include <stdexcept>

#include "tokenizers/unicode.h"

namespace danlu {
namespace {

/// Hugging Face's tokenizers look a grapheme up as a whole only if it has at most this many bytes.
constexpr std::size_t kLongestWholeGrapheme = 5;

/// The bit fields of a node, as the Darts-clone library lays them out.
struct Node {
    std::uint32_t bits;

    [[nodiscard]] std::uint32_t label() const { return bits & 0x800000FFU; }
    [[nodiscard]] bool endsKey() const { return (bits & 0x100U) != 0; }
    [[nodiscard]] std::uint32_t childOffset() const { return (bits >> 10U) << ((bits & 0x200U) != 0 ? 8U : 0U); }
    [[nodiscard]] std::uint32_t value() const { return bits & 0x7FFFFFFFU; }
};

}  // namespace

CharacterMap CharacterMap::fromBase64(std::string_view text) {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    std::size_t pending = 0;
    unsigned pendingBits = 0;
    for (const char digit : text.substr(0, text.find('='))) {
        const std::size_t value = kDigits.find(digit);
        if (value == std::string_view::npos) throw std::invalid_argument("The character map is not base64");
        pending = (pending << 6U) | value;
        pendingBits += 6;
        if (pendingBits < 8) continue;
        pendingBits -= 8;
        bytes += static_cast<char>(pending >> pendingBits);
    }
    return CharacterMap(bytes);
}

CharacterMap::CharacterMap(std::string_view table) {
    std::uint32_t trieBytes = 0;
    if (table.size() >= sizeof trieBytes) std::memcpy(&trieBytes, table.data(), sizeof trieBytes);
    if (trieBytes < sizeof(Node) || trieBytes > table.size() - sizeof trieBytes) {
        throw std::invalid_argument("The character map is cut off");
    }
    m_nodes.resize(trieBytes / sizeof(Node));
    std::memcpy(m_nodes.data(), &table[sizeof trieBytes], m_nodes.size() * sizeof(Node));
    m_replacements = table.substr(sizeof trieBytes + trieBytes);
}

std::optional<std::u32string> CharacterMap::lookUp(std::u32string_view text) const {
    // No byte has this label, and no replacement this offset.
    constexpr Node kNowhere{0xFFFFFFFFU};
    const auto nodeAt = [&](std::uint32_t index) { return index < m_nodes.size() ? Node{m_nodes[index]} : kNowhere; };
    std::uint32_t position = nodeAt(0).childOffset();
    for (const char character : unicode::encode(text)) {
        const auto byte = static_cast<unsigned char>(character);
        const Node node = nodeAt(position ^ byte);
        if (byte == 0 || node.label() != byte) break;
        position ^= byte ^ node.childOffset();
        const std::size_t start = nodeAt(position).value();
        if (node.endsKey() && start < m_replacements.size()) return unicode::decode(&m_replacements[start]);
    }
    return {};
}

std::u32string CharacterMap::operator()(std::u32string_view text) const {
    std::u32string result;
    for (const std::u32string_view grapheme : unicode::graphemes(text)) {
        if (const auto whole = lookUp(grapheme); whole && unicode::encode(grapheme).size() <= kLongestWholeGrapheme) {
            result += *whole;
            continue;
        }
        for (const char32_t character : grapheme) result += lookUp({&character, 1}).value_or(std::u32string{character});
    }
    return result;
}

}  // namespace danlu
