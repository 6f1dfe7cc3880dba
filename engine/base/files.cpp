#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>

#include "base/error.h"

namespace danlu {
namespace {

[[noreturn]] void failToWrite(const fs::path& file) {
    throw Error("write_failed", {{"path", file.string()}, {"reason", systemReason(errno)}});
}

}  // namespace

Message systemReason(int errorNumber) {
    switch (errorNumber) {
        case ENOENT:
            return {"reason.missing"};
        case EACCES:
        case EPERM:
            return {"reason.permission"};
        case EROFS:
            return {"reason.read_only"};
        case ENOSPC:
        case EDQUOT:
            return {"reason.disk_full"};
        case ENOTDIR:
        case EEXIST:
            return {"reason.not_a_folder"};
        case EISDIR:
            return {"reason.is_a_folder"};
        default:
            return {"reason.other", {{"detail", std::generic_category().message(errorNumber)}}};
    }
}

std::string readFile(const fs::path& file, std::int64_t limitBytes) {
    const auto unreadable = [&](int errorNumber) {
        return InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(errorNumber)}});
    };
    std::error_code error;
    const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
    if (error) throw unreadable(error.value());
    if (size > limitBytes) throw InputError("file_too_large", {{"path", file.string()}, {"limit", limitBytes}});
    std::string contents(size, '\0');
    std::ifstream stream(file, std::ios::binary);
    if (!stream.read(contents.data(), size)) throw unreadable(errno);
    return contents;
}

Json readJsonFile(const fs::path& file) {
    Json json = Json::parse(readFile(file), nullptr, false);
    if (!json.is_object()) throw InputError("json_damaged", {{"path", file.string()}});
    return json;
}

void makeFolder(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error) {
        // Permission bits mislead for root and on network drives; only writing tells.
        std::string probe = (folder / ".probe-XXXXXX").string();
        const int descriptor = ::mkostemp(probe.data(), O_CLOEXEC);
        if (descriptor >= 0) {
            ::close(descriptor);
            ::unlink(probe.c_str());
            return;
        }
        error.assign(errno, std::generic_category());
    }
    throw InputError("folder_unwritable", {{"path", folder.string()}, {"reason", systemReason(error.value())}});
}

void makePrivateFolder(const fs::path& folder) {
    makeFolder(folder);
    // Drives that have no modes, such as exFAT, refuse this.
    std::error_code ignored;
    fs::permissions(folder, fs::perms::owner_all, ignored);
}

AtomicFile::AtomicFile(fs::path file) : m_file(std::move(file)), m_partial(m_file) {
    // Ranks and jobs may write the same cache entry at once.
    static std::atomic<int> count;
    m_partial.replace_filename("." + std::to_string(::getpid()) + "-" + std::to_string(++count) + ".partial");
    m_descriptor = ::open(m_partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (m_descriptor < 0) failToWrite(m_file);
}

AtomicFile::~AtomicFile() {
    ::close(m_descriptor);
    if (!m_partial.empty()) ::unlink(m_partial.c_str());
}

void AtomicFile::append(std::string_view bytes) {
    writeAt(m_size, bytes);
}

void AtomicFile::writeAt(std::int64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::pwrite(m_descriptor, bytes.data(), bytes.size(), offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) failToWrite(m_file);
        bytes.remove_prefix(written);
        offset += written;
    }
    m_size = std::max(m_size, offset);
}

void AtomicFile::commit() {
    if (::fsync(m_descriptor) != 0) failToWrite(m_file);
    renameDurably(m_partial, m_file);
    m_partial.clear();
}

void writeFileAtomically(const fs::path& file, std::string_view contents) {
    AtomicFile output(file);
    output.append(contents);
    output.commit();
}

void renameDurably(const fs::path& from, const fs::path& to) {
    if (::rename(from.c_str(), to.c_str()) != 0) failToWrite(to);
    // Some network file systems cannot sync a folder, so this part may fail.
    const int folder = ::open(fs::absolute(to).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    ::fsync(folder);
    ::close(folder);
}

}  // namespace danlu
