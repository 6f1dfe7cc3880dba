#pragma once

#include <map>

#include "dataset/edit/file_change.h"
#include "dataset/item.h"

// How drafts are stored. A record names its text by a checksum, so any program's edit ends the draft.

namespace danlu {

/// One in each folder that holds a drafted caption file or list. The record of a part is in the file of splits.
inline constexpr std::string_view kDraftsFileName = ".danlu-drafts.json";

Json draftRecord(const Draft& draft, std::string_view text);
/// The draft, if `text` is still what was drafted. Throws Json::exception.
std::optional<Draft> draftIn(const Json& record, std::string_view text);

/// The records of the captions in one folder.
class DraftRecords {
public:
    /// Throws InputError.
    explicit DraftRecords(const fs::path& folder);

    [[nodiscard]] std::optional<Draft> find(const DatasetItem& item) const;
    /// For a text that is about to take the place of the item's. The record holds for both, so it is written first, and
    /// a kill between the two writes loses nothing.
    void set(const DatasetItem& item, const Draft& draft, std::string_view text);
    void erase(const DatasetItem& item);
    /// Adds what must be written, if anything.
    void addChange(std::vector<FileChange>& changes) const;

private:
    fs::path m_file;
    FileBytes m_before;
    Json m_records = Json::object();
};

}  // namespace danlu
