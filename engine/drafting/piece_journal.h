#pragma once

#include <map>

#include "drafting/method.h"

namespace danlu::drafting {

/// The finished pieces of one long recording, kept in the cache until its draft is written. It goes by the sound and
/// not by its path, so it holds when the dataset is moved. A cache that cannot be written only costs the resuming.
class PieceJournal {
public:
    PieceJournal(const DatasetItem& item, const std::vector<TimeRange>& pieces, const std::string& recipe);

    /// By the pieces' indices.
    [[nodiscard]] std::map<std::size_t, PieceText> read() const;
    void add(std::size_t index, const PieceText& text) const;
    void remove() const;

private:
    fs::path m_file;
};

}  // namespace danlu::drafting
