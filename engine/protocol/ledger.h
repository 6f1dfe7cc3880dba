#pragma once

#include <optional>

#include "job/job_folder.h"

namespace danlu {

/// What a job exported on one of the times that it finished.
struct JobResult {
    fs::path folder;
    /// The checkpoints that it was made from.
    std::vector<int> steps;
    /// In seconds since 1970.
    double time = 0;
};

/// A job folder's record of the files that Danlu wrote there, with their checksums. Danlu deletes or replaces no
/// others. A checkpoint has a record of its own. The ledger is read whole and written whole, so keep one only for a
/// moment.
class Ledger {
public:
    /// For a folder that has none, or a damaged one, it is made up from the events.
    explicit Ledger(JobFolder folder);

    /// Oldest first, with those that have been deleted. This reads nothing but the ledger.
    static std::vector<JobResult> resultsOf(const JobFolder& folder);

    [[nodiscard]] bool lists(const fs::path& file) const;
    /// Whether the file is still as Danlu wrote it. This reads all of it.
    [[nodiscard]] bool holds(const fs::path& file) const;
    /// Those below a folder that are there and have their recorded size.
    [[nodiscard]] std::vector<fs::path> filesIn(const fs::path& folder) const;

    void add(const fs::path& file);
    void addResult(const JobResult& result);
    void setPlace(const fs::path& place) { m_record["place"] = place.string(); }
    /// Throws Error.
    void save() const;

private:
    [[nodiscard]] std::string keyOf(const fs::path& file) const;
    void adoptFromEvents();

    JobFolder m_folder;
    Json m_record;
};

}  // namespace danlu
