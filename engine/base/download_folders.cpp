#include "base/download_folders.h"

#include <cstdlib>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kDownloadFoldersVersion = 1;

fs::path downloadFoldersFile() {
    const char* config = std::getenv("XDG_CONFIG_HOME");
    const char* home = std::getenv("HOME");
    const fs::path usual = fs::path(home != nullptr ? home : "/") / ".config";
    return (config != nullptr && *config == '/' ? fs::path(config) : usual) / "danlu/download-folders.json";
}

}  // namespace

std::vector<fs::path> downloadFolders() try {
    if (std::error_code absent; !fs::exists(downloadFoldersFile(), absent)) return {};
    const Json record = readJsonFile(downloadFoldersFile());
    if (record.value("version", Json()) != kDownloadFoldersVersion) return {};
    std::vector<fs::path> folders;
    for (const Json& folder : record.value("folders", Json::array())) {
        if (folder.is_string()) folders.emplace_back(folder.get<std::string>());
    }
    return folders;
} catch (const InputError&) {
    return {};
}

void chooseDownloadFolder(const fs::path& folder) {
    const fs::path chosen = fs::absolute(folder).lexically_normal();
    makeFolder(chosen);
    Json folders = Json::array({chosen.string()});
    for (const fs::path& earlier : downloadFolders()) {
        if (earlier != chosen) folders.push_back(earlier.string());
    }
    makeFolder(downloadFoldersFile().parent_path());
    writeFileAtomically(downloadFoldersFile(), toLine({{"version", kDownloadFoldersVersion}, {"folders", folders}}));
}

}  // namespace danlu
