#include "tokenizers/byte_pairs.h"

#include <array>
#include <limits>
#include <numeric>
#include <queue>
#include <stdexcept>

#include "tokenizers/unicode.h"

namespace danlu {
namespace {

constexpr char32_t kByteValues = 256;

std::uint64_t pairKey(std::uint32_t left, std::uint32_t right) {
    return std::uint64_t{left} << 32 | right;
}

std::string textOr(const Json& model, const char* key) {
    return model.value(key, Json()).is_null() ? "" : model.at(key).get<std::string>();
}

}  // namespace

const std::string& letterOf(char byte) {
    static const auto kLetters = [] {
        std::array<std::string, kByteValues> letters;
        char32_t unused = kByteValues;
        for (char32_t value = 0; value < kByteValues; ++value) {
            const bool visible = (value >= U'!' && value <= U'~') || (value >= U'¡' && value != U'\u00AD');
            letters.at(value) = unicode::encode(std::u32string(1, visible ? value : unused++));
        }
        return letters;
    }();
    return kLetters.at(static_cast<unsigned char>(byte));
}

BytePairs::BytePairs(const Json& model)
    : m_endOfWord(textOr(model, "end_of_word_suffix")), m_prefersWholeWords(model.value("ignore_merges", false)) {
    if (!textOr(model, "continuing_subword_prefix").empty() || model.value("byte_fallback", false) ||
        model.value("fuse_unk", false)) {
        throw std::invalid_argument("Not a byte-level vocabulary");
    }
    model.at("vocab").get_to(m_pieces);
    m_unknown = find(textOr(model, "unk_token"));
    if (model.at("merges").is_null()) addEveryMerge();
    std::uint32_t rank = 0;
    for (const Json& merge : model.at("merges")) {
        if (merge.is_array()) {
            addMerge(merge.at(0), merge.at(1), rank++);
            continue;
        }
        const auto both = merge.get<std::string>();
        const std::size_t space = both.find(' ');
        addMerge(both.substr(0, space), both.substr(space + 1), rank++);
    }
}

std::optional<std::uint32_t> BytePairs::find(const std::string& piece) const {
    const auto found = m_pieces.find(piece);
    return found == m_pieces.end() ? std::nullopt : std::optional(found->second);
}

void BytePairs::addMerge(const std::string& left, const std::string& right, std::uint32_t rank) {
    const std::optional first = find(left);
    const std::optional second = find(right);
    const std::optional result = find(left + right);
    if (!first || !second || !result) throw std::invalid_argument("A merge of pieces that the vocabulary lacks");
    m_merges[pairKey(*first, *second)] = {rank, *result};
}

void BytePairs::addEveryMerge() {
    constexpr std::size_t kLongestPiece = 1024;
    for (const auto& [piece, id] : m_pieces) {
        if (piece.size() > kLongestPiece) throw std::invalid_argument("A piece is too long");
        for (std::size_t cut = 1; cut < piece.size(); ++cut) {
            const std::optional first = find(piece.substr(0, cut));
            const std::optional second = first ? find(piece.substr(cut)) : std::nullopt;
            if (second) m_merges[pairKey(*first, *second)] = {id, id};
        }
    }
}

void BytePairs::appendIds(std::string_view word, std::vector<std::int64_t>& ids) const {
    std::string whole;
    std::vector<std::uint32_t> symbols;
    for (std::size_t i = 0; i < word.size(); ++i) {
        const std::string& letter = letterOf(word[i]);
        whole += letter;
        const std::optional id = find(i + 1 == word.size() ? letter + m_endOfWord : letter);
        if (id || m_unknown) symbols.push_back(id ? *id : *m_unknown);
    }
    if (const std::optional id = m_prefersWholeWords ? find(whole) : std::nullopt) return ids.push_back(*id);
    appendMerged(std::move(symbols), ids);
}

void BytePairs::appendMerged(std::vector<std::uint32_t> symbols, std::vector<std::int64_t>& ids) const {
    // A linked list and a heap, since a caption without spaces is one long word.
    const std::size_t end = symbols.size();
    constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
    std::vector<std::size_t> next(end);
    std::vector<std::size_t> previous(end);
    std::iota(next.begin(), next.end(), 1);
    std::iota(previous.begin(), previous.end(), kNone);
    const auto mergeAt = [&](std::size_t left) -> const Merge* {
        if (left == kNone || next[left] >= end) return nullptr;
        const auto found = m_merges.find(pairKey(symbols[left], symbols[next[left]]));
        return found == m_merges.end() ? nullptr : &found->second;
    };

    using Candidate = std::pair<std::uint32_t, std::size_t>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::size_t left) {
        if (const Merge* merge = mergeAt(left)) candidates.emplace(merge->rank, left);
    };
    for (std::size_t left = 0; left < end; ++left) consider(left);
    while (!candidates.empty()) {
        const auto [rank, left] = candidates.top();
        candidates.pop();
        const Merge* merge = mergeAt(left);
        // An earlier merge may have taken either symbol.
        if (merge == nullptr || merge->rank != rank) continue;
        const std::size_t right = next[left];
        symbols[left] = merge->result;
        next[left] = next[right];
        next[right] = end;
        if (next[left] < end) previous[next[left]] = left;
        consider(previous[left]);
        consider(left);
    }
    for (std::size_t position = 0; position < end; position = next[position]) ids.push_back(symbols[position]);
}

}  // namespace danlu
