#include "drafting/piece_journal.h"

#include <fstream>

#include "base/error.h"
#include "base/installation.h"
#include "weights/checksum.h"

namespace danlu::drafting {
namespace {

/// It is part of each file's name, so another release's journals are never read.
constexpr int kJournalVersion = 1;

PieceText parsePiece(const Json& line) {
    PieceText text{.language = line.at("language")};
    for (const Json& span : line.at("spans")) {
        text.spans.push_back({span.at(0), span.at(1), span.at(2)});
        if (!span.at(3).is_null()) text.spans.back().confidence = span.at(3).get<double>();
    }
    return text;
}

}  // namespace

PieceJournal::PieceJournal(const DatasetItem& item, const std::vector<TimeRange>& pieces, const std::string& recipe) {
    Json key{kJournalVersion, recipe, item.contentHash};
    if (item.isClipWithSound()) key.push_back(item.sound.value().contentHash);
    for (const TimeRange& piece : pieces) key.push_back({piece.startSeconds, piece.seconds});
    m_file = cacheFolder() / "drafting" / (checksumOf(toLine(key)) + ".jsonl");
}

std::map<std::size_t, PieceText> PieceJournal::read() const {
    std::map<std::size_t, PieceText> texts;
    std::ifstream file(m_file);
    for (std::string line; std::getline(file, line);) {
        try {
            const Json entry = Json::parse(line);
            texts[entry.at("index")] = parsePiece(entry);
        } catch (const Json::exception&) {
            continue;  // A kill has cut the line short.
        }
    }
    return texts;
}

void PieceJournal::add(std::size_t index, const PieceText& text) const {
    Json spans = Json::array();
    for (const Span& span : text.spans)
        spans.push_back(
            {span.text, span.fromSeconds, span.toSeconds, span.confidence ? Json(*span.confidence) : Json()});
    try {
        makePrivateFolder(m_file.parent_path());
    } catch (const Error&) {
        return;
    }
    // The line break comes first, so that a line that was cut short spoils no other.
    std::ofstream(m_file, std::ios::app) << "\n" +
                                                toLine(
                                                    {{"index", index}, {"language", text.language}, {"spans", spans}});
}

void PieceJournal::remove() const {
    std::error_code ignored;
    fs::remove(m_file, ignored);
}

}  // namespace danlu::drafting
