#include "drafting/transcripts/edit_alignment.h"

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>

namespace danlu::drafting {
namespace {

/// An index into the written text, and one into the spoken.
using LetterPair = std::pair<std::size_t, std::size_t>;

/// Where each phrase of that length begins, or npos if it occurs more than once.
std::unordered_map<std::u32string_view, std::size_t> phrasesIn(std::u32string_view text, std::size_t length) {
    std::unordered_map<std::u32string_view, std::size_t> places;
    for (std::size_t at = 0; at + length <= text.size(); ++at) {
        const auto [entry, isNew] = places.try_emplace(text.substr(at, length), at);
        if (!isNew) entry->second = std::u32string_view::npos;
    }
    return places;
}

/// The middle of the longest chain of unique phrases that both texts have in the same order, as in patience diff.
std::optional<LetterPair> anchorOf(std::u32string_view written, std::u32string_view spoken, std::size_t length) {
    const auto heard = phrasesIn(spoken, length);
    std::vector<LetterPair> pairs;
    for (const auto& [phrase, at] : phrasesIn(written, length)) {
        const auto found = heard.find(phrase);
        if (found != heard.end() && std::max(at, found->second) != std::u32string_view::npos)
            pairs.emplace_back(at + length / 2, found->second + length / 2);
    }
    if (pairs.empty()) return std::nullopt;
    std::ranges::sort(pairs);
    std::vector<std::size_t> chainEnds;
    std::vector<std::size_t> previous(pairs.size());
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        const auto place = std::ranges::lower_bound(chainEnds, pairs[index].second, {},
                                                    [&](std::size_t end) { return pairs[end].second; });
        if (place != chainEnds.begin()) previous[index] = *(place - 1);
        (place == chainEnds.end() ? chainEnds.emplace_back() : *place) = index;
    }
    std::size_t middle = chainEnds.back();
    for (std::size_t step = 0; step < chainEnds.size() / 2; ++step) middle = previous[middle];
    return pairs[middle];
}

/// Gotoh's alignment. A gap costs more to open than to extend, so a passage that one text lacks stays in one piece.
void alignExactly(std::u32string_view written, std::u32string_view spoken, std::span<std::ptrdiff_t> partners,
                  std::size_t offset) {
    constexpr int kMismatch = 4;
    constexpr int kOpening = 3;
    constexpr int kExtension = 2;
    constexpr int kImpossible = 1 << 28;
    /// The least cost up to here, and the least that ends in a letter that was not heard, or not written.
    struct Costs {
        int any = 0;
        int unheard = kImpossible;
        int unwritten = kImpossible;
    };
    const std::size_t width = spoken.size() + 1;
    std::vector<Costs> table((written.size() + 1) * width);
    for (std::size_t at = 1; at < table.size(); ++at) {
        const std::size_t row = at / width;
        const std::size_t column = at % width;
        Costs& costs = table[at];
        if (row > 0) costs.unheard = kExtension + std::min(table[at - width].unheard, table[at - width].any + kOpening);
        if (column > 0) costs.unwritten = kExtension + std::min(table[at - 1].unwritten, table[at - 1].any + kOpening);
        costs.any = std::min(costs.unheard, costs.unwritten);
        if (row == 0 || column == 0) continue;
        const int paired = table[at - width - 1].any + (written[row - 1] == spoken[column - 1] ? 0 : kMismatch);
        costs.any = std::min(costs.any, paired);
    }
    for (std::size_t at = table.size() - 1; at > 0;) {
        if (table[at].any == table[at].unheard) {
            while (table[at].unheard != table[at - width].any + kOpening + kExtension) at -= width;
            at -= width;
        } else if (table[at].any == table[at].unwritten) {
            while (table[at].unwritten != table[at - 1].any + kOpening + kExtension) --at;
            --at;
        } else {
            at -= width + 1;
            partners[at / width] = static_cast<std::ptrdiff_t>(offset + at % width);
        }
    }
}

void alignInHalves(std::u32string_view written, std::u32string_view spoken, std::span<std::ptrdiff_t> partners,
                   std::size_t offset) {
    constexpr std::size_t kLargestTable = 1 << 20;
    if (written.empty() || spoken.empty()) return;
    if (written.size() * spoken.size() <= kLargestTable) return alignExactly(written, spoken, partners, offset);
    std::optional<LetterPair> anchor;
    for (std::size_t length = 16; !anchor && length >= 4; length /= 2) anchor = anchorOf(written, spoken, length);
    const auto [left, right] = anchor.value_or(LetterPair{written.size() / 2, spoken.size() / 2});
    alignInHalves(written.substr(0, left), spoken.substr(0, right), partners.first(left), offset);
    alignInHalves(written.substr(left), spoken.substr(right), partners.subspan(left), offset + right);
}

}  // namespace

std::vector<std::ptrdiff_t> alignLetters(std::u32string_view written, std::u32string_view spoken) {
    std::vector<std::ptrdiff_t> partners(written.size(), -1);
    alignInHalves(written, spoken, partners, 0);
    return partners;
}

}  // namespace danlu::drafting
