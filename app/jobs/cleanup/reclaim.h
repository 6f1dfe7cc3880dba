#pragma once

#include <vector>

#include "protocol/ledger.h"

namespace danlu {

/// Files that the job's records say Danlu wrote. Links, the newest result, and whatever the user added or changed are
/// never among them.
struct Reclaimable {
    enum class Kind : std::uint8_t {
        EarlierCheckpoints,
        LastCheckpoint,
        Previews,
        Cache,
        SavedLoras,
        EarlierResults,
        FirstNetwork
    };
    Kind kind = Kind::Previews;
    /// The cache lists none, since it knows its own.
    std::vector<fs::path> files;
    std::int64_t bytes = 0;
};

/// One of each kind, in their order. A result that one of `otherJobs` has as its base model is left out. The first
/// network of a finished voice comes with the second's checkpoints, which are of no use without it.
std::vector<Reclaimable> reclaimableIn(const JobFolder& folder, const std::vector<fs::path>& otherJobs = {});
/// The files of the prompts that the user tried out.
std::vector<fs::path> trialFiles(const JobFolder& folder);
/// Whether a file of a checkpoint, or one that the ledger lists, is no longer as Danlu wrote it.
bool wasChanged(const fs::path& file, const JobFolder& folder, const Ledger& ledger);
/// Refuses while the job runs. Throws Error.
void reclaim(const JobFolder& folder, const Reclaimable& what);

}  // namespace danlu
