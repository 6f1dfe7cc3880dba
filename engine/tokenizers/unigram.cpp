#include "tokenizers/unigram.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "tokenizers/unicode.h"

namespace danlu {
namespace {

/// How much less an unknown character scores than the rarest piece.
constexpr double kUnknownPenalty = 10;
constexpr int kFallbackBytes = 256;

}  // namespace

Unigram::Unigram(const Json& model) : m_unknown{.id = model.at("unk_id").get<std::int64_t>()} {
    double lowestScore = std::numeric_limits<double>::max();
    std::int64_t id = 0;
    for (const Json& entry : model.at("vocab")) {
        const std::u32string text = unicode::decode(entry.at(0).get<std::string>());
        const Piece piece{id++, entry.at(1).get<double>()};
        m_pieces[text] = piece;
        m_longestPiece = std::max(m_longestPiece, text.size());
        lowestScore = std::min(lowestScore, piece.score);
    }
    m_unknown.score = lowestScore - kUnknownPenalty;

    if (!model.value("byte_fallback", false)) return;
    for (int byte = 0; byte < kFallbackBytes; ++byte) {
        const auto found = m_pieces.find(unicode::decode(fmt::format("<0x{:02X}>", byte)));
        m_byteIds.push_back(found == m_pieces.end() ? m_unknown.id : found->second.id);
    }
}

std::vector<Unigram::Step> Unigram::bestSteps(std::u32string_view word) const {
    std::vector<Step> best(word.size() + 1, {.total = -std::numeric_limits<double>::infinity()});
    best.front().total = 0;
    for (std::size_t start = 0; start < word.size(); ++start) {
        std::u32string text;
        for (const char32_t character : word.substr(start, m_longestPiece)) {
            text += character;
            const auto found = m_pieces.find(text);
            if (found == m_pieces.end() && text.size() > 1) continue;
            const Piece& piece = found == m_pieces.end() ? m_unknown : found->second;
            const double total = best[start].total + piece.score;
            Step& step = best[start + text.size()];
            if (total > step.total) step = {start, piece.id, total};
        }
    }
    return best;
}

void Unigram::appendIds(std::u32string_view word, std::vector<std::int64_t>& ids) const {
    const std::vector<Step> best = bestSteps(word);
    std::vector<std::int64_t> backwards;
    for (std::size_t end = word.size(); end > 0; end = best[end].start) {
        const Step& step = best[end];
        if (step.id == m_unknown.id && !m_byteIds.empty()) {
            std::string bytes = unicode::encode(word.substr(step.start, end - step.start));
            std::ranges::reverse(bytes);
            for (const char byte : bytes) backwards.push_back(m_byteIds[static_cast<unsigned char>(byte)]);
            continue;
        }
        const bool continuesUnknown = step.id == m_unknown.id && !backwards.empty() && backwards.back() == m_unknown.id;
        if (!continuesUnknown) backwards.push_back(step.id);
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
}

}  // namespace danlu
