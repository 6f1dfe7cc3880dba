#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "dataset/dataset.h"
#include "dataset/manifest/syntax/json_entries.h"

namespace danlu {

/// Makes a dataset of one file's rows, each an object as in a JSON list.
class TextRows {
public:
    explicit TextRows(fs::path file) : m_file(std::move(file)) {}

    /// A row that cannot train becomes an item with a problem. Throws InputError if there are too many.
    void add(const JsonEntry& entry);
    /// With notes on the fields that do not train. Its format is empty if no row was one of a text dataset.
    Dataset finish();

private:
    fs::path m_file;
    Dataset m_dataset{.type = &textDatasets()};
    /// How many rows have each key or remark, and each checksum.
    std::map<std::string, int> m_unread;
    std::map<std::string, int> m_remarks;
    std::unordered_map<std::uint64_t, int> m_copies;
};

/// One file of conversations or documents. Nothing if it is of no such kind. `encoding` is as for readText. Throws
/// InputError.
std::optional<Dataset> listTextFile(const fs::path& file, const std::string& encoding = {});

/// All such files among these. Those that describe a dataset, such as its README, are left out.
Dataset listTextFiles(std::span<const fs::path> files, const fs::path& folder, const std::string& encoding = {});

}  // namespace danlu
