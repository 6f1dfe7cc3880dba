#include "remote/server/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "base/error.h"
#include "hardware/machine.h"
#include "job/safekeeping.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

constexpr const char* kManifestName = "manifest";
/// Above this a file is flushed when it has arrived, and shared even if its time differs.
constexpr std::int64_t kLargeStoredFile = 256 << 20;

std::string requireChecksum(std::string text) {
    if (!Checksum::isOne(text)) throw Error("remote.bad_request");
    return text;
}

void setModified(const fs::path& file, std::int64_t nanoseconds) {
    const timespec time{.tv_sec = nanoseconds / 1'000'000'000, .tv_nsec = nanoseconds % 1'000'000'000};
    ::utimensat(AT_FDCWD, file.c_str(), std::array{time, time}.data(), 0);
}

bool hasLainForAWeek(const fs::path& path) {
    constexpr std::time_t kWeek = 7 * 24 * 3600;
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && std::time(nullptr) - status.st_ctime > kWeek;
}

Manifest manifestOfSet(const fs::path& folder) try {
    return decodeManifest(readFile(folder / kManifestName));
} catch (const Error&) {
    return {};
}

}  // namespace

fs::path Store::fileOf(const std::string& checksum) const {
    return m_root / "files" / requireChecksum(checksum);
}

fs::path Store::partOf(const std::string& checksum) const {
    return m_root / "parts" / requireChecksum(checksum);
}

fs::path Store::setFolder(const std::string& set) const {
    return m_root / "sets" / requireChecksum(set);
}

Json Store::missingOf(const Manifest& manifest) const {
    Json missing = Json::array();
    std::set<std::string> seen;
    std::int64_t needed = 0;
    for (std::size_t index = 0; index < manifest.size(); ++index) {
        const ManifestEntry& entry = manifest[index];
        if (!seen.insert(entry.checksum).second || sizeOf(fileOf(entry.checksum)) == entry.bytes) continue;
        const std::int64_t arrived = std::clamp<std::int64_t>(sizeOf(partOf(entry.checksum)), 0, entry.bytes);
        missing.push_back({index, arrived});
        needed += entry.bytes - arrived;
    }
    if (const std::int64_t free = freeDiskBytes(m_root); needed > free)
        throw Error("remote.no_room_there", {{"path", m_root.parent_path()}, {"needed", needed}, {"free", free}});
    return missing;
}

void Store::put(const std::string& checksum, std::int64_t totalBytes, std::int64_t offset,
                std::string_view piece) const {
    const fs::path file = fileOf(checksum);
    const fs::path part = partOf(checksum);
    if (sizeOf(file) == totalBytes) return;
    makeFolderFor(part);
    const Descriptor opened = openForWriting(part);
    // Another job may be sending the same file, and may have finished it while this one waited.
    ::flock(opened.get(), LOCK_EX);
    if (sizeOf(file) == totalBytes) return;
    const std::int64_t end = offset + std::ssize(piece);
    if (offset < 0 || offset > sizeOf(part) || end > totalBytes) throw Error("remote.send_again");
    writeSlice(opened, part, offset, piece);
    if (end < totalBytes) return;
    if ((offset == 0 && sizeOf(part) == end ? Checksum::of(piece) : Checksum::ofFile(part)) != checksum) {
        ::unlink(part.c_str());
        throw Error("remote.send_again");
    }
    // A small file that a power cut has emptied is known by its size, and is sent again.
    if (totalBytes > kLargeStoredFile && ::fsync(opened.get()) != 0) failWriting(part, errno);
    makeFolderFor(file);
    if (::rename(part.c_str(), file.c_str()) != 0) failWriting(file, errno);
    ::chmod(file.c_str(), 0444);
}

void Store::place(const ManifestEntry& entry, const fs::path& target) const {
    const fs::path file = fileOf(entry.checksum);
    if (sizeOf(file) != entry.bytes) throw Error("remote.send_again");
    makeFolderFor(target);
    std::error_code error;
    // All links have one time, so a file that is already in use under another is copied.
    const bool isUnused = fs::hard_link_count(file, error) == 1;
    if (isUnused) setModified(file, entry.modified);
    const bool isShared = isUnused || entry.bytes > kLargeStoredFile || modifiedAt(file) == entry.modified;
    if (isShared && ::link(file.c_str(), target.c_str()) == 0) return;
    if (!fs::copy_file(file, target, error)) failWriting(target, error.value());
    setModified(target, entry.modified);
}

bool Store::hasSet(const std::string& set) const {
    const fs::path folder = setFolder(set);
    return Checksum::of(sizeOf(folder / kManifestName) < 0 ? "absent" : readFile(folder / kManifestName)) == set &&
           std::ranges::all_of(manifestOfSet(folder),
                               [&](const ManifestEntry& entry) { return sizeOf(folder / entry.name) == entry.bytes; });
}

void Store::keepSet(std::string_view manifestText) const {
    const Descriptor turn = lock();
    const fs::path folder = setFolder(Checksum::of(manifestText));
    // It is filled in where it lies, since a job may be reading a set of which somebody has deleted a file.
    for (const ManifestEntry& entry : decodeManifest(manifestText)) {
        const fs::path target = folder / entry.name;
        if (sizeOf(target) == entry.bytes) continue;
        ::unlink(target.c_str());
        place(entry, target);
    }
    makeFolder(folder / "inputs");
    writeFileAtomically(folder / kManifestName, manifestText);
}

void Store::handOver(const Manifest& manifest, const fs::path& folder) const {
    const Descriptor turn = lock();
    for (const ManifestEntry& entry : manifest) {
        ::unlink((folder / entry.name).c_str());
        place(entry, folder / entry.name);
    }
    // Otherwise pruning a checkpoint would free no room. A file that a set also has keeps a third link.
    for (const ManifestEntry& entry : manifest) {
        std::error_code absent;
        if (fs::hard_link_count(fileOf(entry.checksum), absent) <= 2) ::unlink(fileOf(entry.checksum).c_str());
    }
}

Descriptor Store::lock() const {
    makeFolderFor(m_root / "lock");
    Descriptor opened = openForWriting(m_root / "lock");
    ::flock(opened.get(), LOCK_EX);
    return opened;
}

void Store::dropUnlinked(const std::string& checksum) const {
    std::error_code absent;
    if (fs::hard_link_count(fileOf(checksum), absent) == 1) fs::remove(fileOf(checksum), absent);
}

void Store::collect(const std::string& released, const std::vector<std::string>& inUse) const {
    std::error_code ignored;
    for (const fs::path& folder : std::vector<fs::path>(fs::directory_iterator(m_root / "sets", ignored), {})) {
        const std::string set = folder.filename().string();
        if (!Checksum::isOne(set) || std::ranges::count(inUse, set) > 0) continue;
        if (set != released && !hasLainForAWeek(folder)) continue;
        const Manifest manifest = manifestOfSet(folder);
        fs::remove_all(folder, ignored);
        for (const ManifestEntry& entry : manifest) dropUnlinked(entry.checksum);
    }
    // These are left by sending that was given up.
    for (const char* place : {"files", "parts"}) {
        for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(m_root / place, ignored), {})) {
            if (Checksum::isOne(file.filename().string()) && hasLainForAWeek(file) &&
                fs::hard_link_count(file, ignored) == 1)
                fs::remove(file, ignored);
        }
    }
}

}  // namespace danlu::remote
