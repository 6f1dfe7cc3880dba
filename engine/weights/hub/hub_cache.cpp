#include "weights/hub/hub_cache.h"

#include <algorithm>
#include <cstdlib>

#include "base/download_folders.h"
#include "base/installation.h"

namespace danlu {
namespace {

fs::path folderFrom(const char* variable, const fs::path& fallback) {
    const char* value = std::getenv(variable);
    if (value == nullptr || *value == '\0') return fallback;
    const char* home = std::getenv("HOME");
    if (std::string_view(value).starts_with("~/") && home != nullptr) return fs::path(home) / (value + 2);
    return fs::absolute(value);
}

}  // namespace

fs::path hubHomeFolder() {
    return folderFrom("HF_HOME", cacheFolder().parent_path() / "huggingface");
}

fs::path hubCacheFolder() {
    return hubCacheFolders().front();
}

std::vector<fs::path> hubCacheFolders() {
    std::vector<fs::path> folders = downloadFolders();
    const fs::path usual = folderFrom("HF_HUB_CACHE", folderFrom("HUGGINGFACE_HUB_CACHE", hubHomeFolder() / "hub"));
    if (std::ranges::count(folders, usual) == 0) folders.push_back(usual);
    return folders;
}

std::vector<fs::path> modelScopeCacheFolders() {
    const fs::path usual = cacheFolder().parent_path() / "modelscope";
    const fs::path chosen = folderFrom("MODELSCOPE_CACHE", {});
    if (!chosen.empty()) return {chosen / "models"};
    return {usual / "models", usual / "hub/models"};
}

fs::path repositoryFolder(const std::string& name) {
    const fs::path parts(name);
    return hubCacheFolder() / ("models--" + parts.parent_path().string() + "--" + parts.filename().string());
}

std::string repositoryOf(const fs::path& path) {
    constexpr std::string_view kStart = "models--";
    for (const fs::path& folder : path) {
        const std::string& part = folder.native();
        const std::size_t gap = part.find("--", kStart.size());
        if (!part.starts_with(kStart) || gap == std::string::npos) continue;
        return part.substr(kStart.size(), gap - kStart.size()) + "/" + part.substr(gap + 2);
    }
    return {};
}

std::vector<fs::path> findInHubCache(const std::string& name, const std::string& modelScopeName) {
    std::vector<fs::path> folders;
    std::error_code absent;
    for (const fs::path& cache : hubCacheFolders()) {
        const fs::path repository = cache / repositoryFolder(name).filename();
        for (const char* reference : {"main", kModelScopeReference}) {
            if (!fs::exists(repository / "refs" / reference, absent)) continue;
            const std::string revision = readFile(repository / "refs" / reference);
            folders.push_back(repository / "snapshots" / revision.substr(0, revision.find_first_of("\r\n")));
        }
    }
    const fs::path there = modelScopeName.empty() ? name : modelScopeName;
    for (const fs::path& cache : modelScopeCacheFolders()) {
        folders.push_back(cache / (there.parent_path().string() + "--" + there.filename().string()) /
                          "snapshots/master");
        folders.push_back(cache / there);
    }
    std::erase_if(folders, [&](const fs::path& folder) { return !fs::is_directory(folder, absent); });
    return folders;
}

}  // namespace danlu
