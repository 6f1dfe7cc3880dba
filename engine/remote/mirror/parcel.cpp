#include "remote/mirror/parcel.h"

#include <algorithm>
#include <map>
#include <set>

#include "hardware/machine.h"
#include "job/safekeeping.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {
namespace {

constexpr std::size_t kMostListedFiles = 4096;
constexpr std::int64_t kLargestListedFile = std::int64_t{1} << 42;

}  // namespace

Frame FarFolder::call(Json request, const fs::path& name) try {
    request.update({{"job", m_job}, {"name", name}});
    return m_client->call({std::move(request)}, m_stop);
} catch (const Error&) {
    throw Refused(refusalOf(name));
}

Manifest FarFolder::list(const fs::path& name) try {
    const Frame answer = call({{"op", "list"}}, name);
    Manifest files;
    std::set<fs::path> names;
    std::map<std::string, std::int64_t> sizes;
    for (const Json& each : answer.header.at("files")) {
        const ManifestEntry& file = files.emplace_back(
            ManifestEntry{each.at("name").get<std::string>(), each.at("bytes"), each.at("checksum")});
        const std::string start = name.native() + "/";
        const bool isInside =
            file.name.native() == name.native() ||
            (file.name.native().starts_with(start) && isPlainName(file.name.native().substr(start.size())));
        if (!isInside || !Checksum::isOne(file.checksum) || file.bytes < 0 || file.bytes > kLargestListedFile ||
            sizes.emplace(file.checksum, file.bytes).first->second != file.bytes || !names.insert(file.name).second ||
            files.size() > kMostListedFiles) {
            throw Refused(refusalOf(file.name));
        }
    }
    // Paths sort by their parts, so a file that is also given as a folder stands just before what lies in it.
    const auto holds = [](const fs::path& one, const fs::path& next) {
        return next.native().starts_with(one.native() + "/");
    };
    if (std::ranges::adjacent_find(names, holds) != names.end()) throw Refused(refusalOf(name));
    return files;
} catch (const Json::exception&) {
    throw Refused(refusalOf(name));
}

std::string FarFolder::read(const ManifestEntry& file, std::int64_t offset) {
    constexpr std::int64_t kSmallestSlice = 64 << 10;
    const std::int64_t count = std::min(m_sliceBytes, file.bytes - offset);
    const auto start = std::chrono::steady_clock::now();
    Frame answer = call({{"op", "read"}, {"offset", offset}, {"count", count}}, file.name);
    if (std::ssize(answer.payload) != count) throw Refused(refusalOf(file.name));
    const auto time = std::chrono::steady_clock::now() - start;
    if (time > std::chrono::seconds(3)) m_sliceBytes = std::max(kSmallestSlice, m_sliceBytes / 2);
    if (time < std::chrono::milliseconds(1500) && count == m_sliceBytes)
        m_sliceBytes = std::min(kLargestSlice, m_sliceBytes * 2);
    return std::move(answer.payload);
}

Parcel::Parcel(Manifest files, fs::path parts) : m_files(std::move(files)), m_parts(std::move(parts)) {}

TransferProgress Parcel::progress() const {
    TransferProgress progress{Transfer::Fetching};
    for (const ManifestEntry& file : m_files) {
        progress.totalBytes += file.bytes;
        progress.doneBytes += std::clamp<std::int64_t>(sizeOf(partOf(file)), 0, file.bytes);
    }
    return progress;
}

bool Parcel::advance(FarFolder& far) {
    if (m_current == m_files.size()) return true;
    const ManifestEntry& file = m_files[m_current];
    const fs::path part = partOf(file);
    makeFolderFor(part);
    const Descriptor opened = openForWriting(part);
    // What an earlier parcel has left is read back instead.
    std::string slice = readSlice(part, m_checkedBytes, 4 * kLargestSlice);
    if (slice.empty() && m_checkedBytes < file.bytes) {
        const TransferProgress all = progress();
        requireRoom(m_parts, all.totalBytes - all.doneBytes);
        slice = far.read(file, m_checkedBytes);
        writeSlice(opened, part, m_checkedBytes, slice);
    }
    m_checksum.add(slice);
    m_checkedBytes += std::ssize(slice);
    if (m_checkedBytes < file.bytes) return false;
    if (m_checksum.digits() != file.checksum || sizeOf(part) != file.bytes) {
        ::unlink(part.c_str());
        throw Refused("remote.arrived_damaged", {{"name", file.name}});
    }
    if (::fsync(opened.get()) != 0) failWriting(part, errno);
    m_checksum = {};
    m_checkedBytes = 0;
    return ++m_current == m_files.size();
}

void Parcel::moveInto(const fs::path& folder, const fs::path& top) const {
    std::map<std::string, fs::path> moved;
    for (const ManifestEntry& file : m_files) {
        const fs::path target = folder / file.name.lexically_relative(top);
        makeFolderFor(target);
        if (const auto [first, isFirst] = moved.emplace(file.checksum, target); !isFirst) {
            linkOrCopy(first->second, target);
        } else if (::rename(partOf(file).c_str(), target.c_str()) != 0) {
            // The user may have made checkpoints/ a link to another disk.
            linkOrCopy(partOf(file), target);
        }
    }
    discard();
}

void Parcel::discard() const {
    for (const ManifestEntry& file : m_files) ::unlink(partOf(file).c_str());
}

void requireRoom(const fs::path& folder, std::int64_t bytes) {
    constexpr std::int64_t kReserve = 128 << 20;
    if (const std::int64_t free = freeDiskBytes(folder); bytes + kReserve > free)
        throw Error("remote.no_room_here", {{"needed", bytes + kReserve}, {"free", free}});
}

}  // namespace danlu::remote
