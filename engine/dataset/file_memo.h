#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "base/files.h"

namespace danlu {

/// Remembers, between runs, one costly answer about each file of a dataset for as long as the file stays unchanged.
/// Threads may share it. A memo that is damaged or cannot be saved only costs time.
class FileMemo {
public:
    /// `question` is part of the memo's file name, and must change when the answers would.
    FileMemo(const fs::path& dataset, const std::string& question);
    ~FileMemo();
    FileMemo(const FileMemo&) = delete;
    FileMemo& operator=(const FileMemo&) = delete;

    /// The remembered answer, or else that of `find`, which may throw. `part` tells answers about one file apart.
    Json recall(const fs::path& file, const std::function<Json()>& find, const std::string& part = {});

    /// Whether an answer about this file would be remembered. It is not while the file has only just changed.
    static bool canRemember(const fs::path& file);

private:
    struct Entry {
        std::string stamp;
        Json answer;
    };

    void save();

    fs::path m_file;
    std::mutex m_mutex;
    std::unordered_map<std::size_t, Entry> m_entries;  ///< By a hash of the path.
    bool m_hasNews = false;
    std::chrono::steady_clock::time_point m_savedAt = std::chrono::steady_clock::now();
};

}  // namespace danlu
