#include "runner/packing/file_tree.h"

#include "base/error.h"

namespace danlu {

bool isRegularFile(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent);
}

fs::path commonFolderOf(const std::set<fs::path>& files) {
    // Paths are ordered part by part, so what the first and the last share, all do.
    fs::path folder = files.begin()->parent_path();
    while (*files.rbegin()->lexically_relative(folder).begin() == "..") folder = folder.parent_path();
    return folder;
}

std::vector<PortableFile> filesBelow(const fs::path& place, const fs::path& top, const std::set<fs::path>& files) {
    std::vector<PortableFile> copies;
    copies.reserve(files.size());
    for (const fs::path& file : files) {
        std::error_code error;
        const auto bytes = static_cast<std::int64_t>(fs::file_size(file, error));
        if (error)
            throw InputError("file_unreadable", {{"path", file.string()}, {"reason", systemReason(error.value())}});
        copies.push_back({.source = file, .name = place / file.lexically_relative(top), .bytes = bytes});
    }
    return copies;
}

PortableFile madeFile(fs::path name, std::string text) {
    const std::int64_t bytes = std::ssize(text);
    return {.name = std::move(name), .bytes = bytes, .text = std::move(text)};
}

}  // namespace danlu
