#pragma once

#include <vector>

#include "base/files.h"

namespace danlu::drafting {

/// The folder that holds a dataset, which may be a manifest or a single recording.
fs::path folderOfDataset(const fs::path& dataset);

/// Keeps a second run out of a dataset's folder, and out of those inside and around it. The folders themselves are
/// locked, so nothing is left behind, and the kernel lets go when the process ends.
class DatasetLock {
public:
    /// Throws InputError if another run has it.
    explicit DatasetLock(const fs::path& dataset);
    ~DatasetLock();
    DatasetLock(const DatasetLock&) = delete;
    DatasetLock& operator=(const DatasetLock&) = delete;

private:
    void release();

    std::vector<int> m_descriptors;
};

}  // namespace danlu::drafting
