// Gives the tests' sshd the two things that would otherwise take root and a change to the system: an account with a
// known password, and a disk that fills up on cue.

#include <crypt.h>
#include <shadow.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

extern "C" spwd* getspnam(const char* name) {
    static std::string user;
    static std::string hash;
    static spwd entry;
    const char* password = std::getenv("DANLU_TEST_PASSWORD");
    if (password == nullptr) return nullptr;
    user = name;
    hash = ::crypt(password, "$6$rounds=1000$danlu$");
    entry = {user.data(), hash.data(), -1, -1, -1, -1, -1, -1, 0};
    return &entry;
}

extern "C" ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
    if (const char* mark = std::getenv("DANLU_TEST_FULL_DISK"); mark != nullptr && ::access(mark, F_OK) == 0) {
        errno = ENOSPC;
        return -1;
    }
    return ::syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
