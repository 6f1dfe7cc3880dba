#include "weights/mapped_file.h"

#include <c10/util/ScopeExit.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace danlu {

MappedFile::MappedFile(const fs::path& file) {
    const auto unreadable = [&](int errorNumber) {
        return InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(errorNumber)}});
    };
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) throw unreadable(errno);
    const auto closing = c10::make_scope_exit([descriptor] { ::close(descriptor); });

    struct stat status{};
    if (::fstat(descriptor, &status) != 0) throw unreadable(errno);
    if (S_ISDIR(status.st_mode)) throw unreadable(EISDIR);
    if (status.st_size == 0) return;
    m_size = static_cast<std::size_t>(status.st_size);
    m_address = ::mmap(nullptr, m_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (m_address == MAP_FAILED) throw unreadable(errno);
}

MappedFile::~MappedFile() {
    if (m_address != nullptr) ::munmap(m_address, m_size);
}

}  // namespace danlu
