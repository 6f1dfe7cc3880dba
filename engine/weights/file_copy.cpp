#include "weights/file_copy.h"

#include "base/error.h"

namespace danlu {

void copyFile(const fs::path& from, const fs::path& to) {
    makeFolder(to.parent_path());
    std::error_code error;
    fs::copy_file(from, to, fs::copy_options::skip_existing, error);
    if (!error) fs::permissions(to, fs::perms::owner_write, fs::perm_options::add, error);
    if (error) throw Error("write_failed", {{"path", to.string()}, {"reason", systemReason(error.value())}});
}

}  // namespace danlu
