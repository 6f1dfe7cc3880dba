#include "drafting/dataset_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"

namespace danlu::drafting {

fs::path folderOfDataset(const fs::path& dataset) {
    std::error_code ignored;
    const fs::path whole = fs::absolute(dataset, ignored);
    return fs::weakly_canonical(fs::is_directory(whole, ignored) ? whole : whole.parent_path(), ignored);
}

DatasetLock::DatasetLock(const fs::path& dataset) {
    // A dataset that is not there gets the scan's message.
    if (std::error_code ignored; !fs::exists(dataset, ignored)) return;
    int mode = LOCK_EX;
    for (fs::path folder = folderOfDataset(dataset); folder.has_relative_path(); folder = folder.parent_path()) {
        const int descriptor = m_descriptors.emplace_back(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        // Other errors mean a file system without locks, where each write still checks that its file is unchanged.
        if (::flock(descriptor, std::exchange(mode, LOCK_SH) | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            release();
            throw InputError("drafting.running", {{"path", folder.string()}});
        }
    }
}

DatasetLock::~DatasetLock() {
    release();
}

void DatasetLock::release() {
    for (const int descriptor : std::exchange(m_descriptors, {})) {
        if (descriptor >= 0) ::close(descriptor);
    }
}

}  // namespace danlu::drafting
