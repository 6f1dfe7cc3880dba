#include "remote/wire/file_bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/error.h"
#include "remote/wire/frame.h"

namespace danlu::remote {

Checksum::Checksum() : m_state(XXH3_createState(), XXH3_freeState) {
    XXH3_128bits_reset(m_state.get());
}

void Checksum::add(std::string_view bytes) {
    XXH3_128bits_update(m_state.get(), bytes.data(), bytes.size());
}

std::string Checksum::digits() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(m_state.get());
    std::ostringstream text;
    text << std::hex << std::setfill('0') << std::setw(16) << hash.high64 << std::setw(16) << hash.low64;
    return text.str();
}

std::string Checksum::of(std::string_view bytes) {
    Checksum checksum;
    checksum.add(bytes);
    return checksum.digits();
}

std::string Checksum::ofFile(const fs::path& file, const std::function<void(std::int64_t)>& read) {
    constexpr std::int64_t kPiece = 4 << 20;
    Checksum checksum;
    for (std::int64_t offset = 0;; offset += kPiece) {
        const std::string piece = readSlice(file, offset, kPiece);
        checksum.add(piece);
        if (read) read(std::ssize(piece));
        if (std::ssize(piece) < kPiece) return checksum.digits();
    }
}

bool Checksum::isOne(std::string_view text) {
    return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::int64_t sizeOf(const fs::path& file) {
    struct stat status{};
    return ::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

std::int64_t modifiedAt(const fs::path& file) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) return 0;
    // Nanoseconds reach only to the years 1678 and 2262, and a camera's clock may say anything.
    constexpr std::int64_t kFarthestSeconds = 9'000'000'000;
    return std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, kFarthestSeconds) * 1'000'000'000 +
           status.st_mtim.tv_nsec;
}

std::string readSlice(const fs::path& file, std::int64_t offset, std::int64_t count) {
    const auto unreadable = [&] {
        return InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(errno)}});
    };
    // A pipe in the file's place must not block.
    const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!opened.isOpen() || ::fstat(opened.get(), &status) != 0) throw unreadable();
    std::string bytes(std::max<std::int64_t>(0, std::min(count, status.st_size - offset)), '\0');
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t got =
            ::pread(opened.get(), bytes.data() + done, bytes.size() - done, offset + static_cast<off_t>(done));
        if (got < 0 && errno != EINTR) throw unreadable();
        if (got == 0) bytes.resize(done);
        done += std::max<ssize_t>(got, 0);
    }
    return bytes;
}

void failWriting(const fs::path& file, int errorNumber) {
    throw Error("write_failed", {{"path", file.string()}, {"reason", systemReason(errorNumber)}});
}

Descriptor openForWriting(const fs::path& file) {
    Descriptor opened(::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!opened.isOpen()) failWriting(file, errno);
    return opened;
}

void writeSlice(const Descriptor& opened, const fs::path& file, std::int64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::pwrite(opened.get(), bytes.data(), bytes.size(), offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) failWriting(file, errno);
        bytes.remove_prefix(written);
        offset += written;
    }
}

void replaceQuickly(const fs::path& file, std::string_view contents) {
    const fs::path next = file.string() + ".next";
    ::unlink(next.c_str());
    writeSlice(openForWriting(next), file, 0, contents);
    if (::rename(next.c_str(), file.c_str()) != 0) failWriting(file, errno);
}

void makeFolderFor(const fs::path& file) {
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    if (error) failWriting(file.parent_path(), error.value());
}

Json readRecord(const fs::path& file) try {
    return sizeOf(file) < 0 ? Json() : parseUntrusted(readSlice(file, 0, 4 * kLargestSlice));
} catch (const InputError&) {
    return nullptr;
}

}  // namespace danlu::remote
