#include "dataset/cache_folders.h"

#include <chrono>
#include <regex>

#include "base/error.h"
#include "base/installation.h"

namespace danlu {
namespace {

/// An entry's name holds the checksum of its key, so no other file has such a name.
bool isEntry(const fs::directory_entry& file) {
    static const std::regex kName(R"((media|text|start)-[0-9a-f]{32}\.safetensors)"
                                  R"(|\d{10,20}-(checksums|(facts|looks)(-\d+)+)\.json|\.\d+-\d+\.partial)");
    std::error_code ignored;
    return fs::is_regular_file(file.symlink_status(ignored)) &&
           std::regex_match(file.path().filename().string(), kName);
}

/// An older partial file was left by a kill.
bool isBeingWritten(const fs::path& file) {
    std::error_code ignored;
    return file.extension() == ".partial" &&
           fs::last_write_time(file, ignored) > fs::file_time_type::clock::now() - std::chrono::minutes(10);
}

}  // namespace

fs::path encodedFolder() {
    return cacheFolder() / "encoded";
}

fs::path memoFolder() {
    return cacheFolder() / "scans";
}

void makeCacheFolder(const fs::path& folder) {
    makePrivateFolder(cacheFolder());
    makePrivateFolder(folder);
}

std::vector<fs::path> cachedFiles() {
    std::vector<fs::path> files;
    for (const fs::path& folder : {encodedFolder(), memoFolder()}) {
        std::error_code error;
        for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
            if (isEntry(*entry)) files.push_back(entry->path());
        }
    }
    return files;
}

std::int64_t cacheBytes() {
    std::int64_t bytes = 0;
    for (const fs::path& file : cachedFiles()) {
        std::error_code error;
        const std::uintmax_t size = fs::file_size(file, error);
        if (!error) bytes += static_cast<std::int64_t>(size);
    }
    return bytes;
}

void clearCache() {
    for (const fs::path& file : cachedFiles()) {
        std::error_code error;
        if (!isBeingWritten(file)) fs::remove(file, error);
        if (!error) continue;
        throw InputError("file_unremovable", {{"path", file.string()}, {"reason", systemReason(error.value())}});
    }
}

}  // namespace danlu
