#include "dataset/manifest/path_resolver.h"

#include <algorithm>
#include <climits>

#include "base/text_files.h"
#include "dataset/manifest/folder.h"

namespace danlu {
namespace {

bool isThere(const fs::path& path) {
    std::error_code error;
    return fs::exists(path, error);
}

/// Equal for names that differ only in case, or by a no-break space from a web page.
std::string folded(const fs::path& name) {
    constexpr std::string_view kNoBreakSpace = "\u00A0";
    std::string text = lowerCase(name.native());
    for (std::size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;) {
        text.erase(at, kNoBreakSpace.size() - 1)[at] = ' ';
    }
    return text;
}

}  // namespace

fs::path PathResolver::resolve(std::string_view written) {
    std::string text(trimmed(written));
    if (const auto packed = inPack(text); packed && isThere(*packed)) return *packed;
    if (text.size() > PATH_MAX || isThere(m_folder / text)) return (m_folder / text).lexically_normal();
    // Windows' "Copy as path" adds quotes.
    if (text.size() > 2 && text.front() == '"' && text.back() == '"') text = text.substr(1, text.size() - 2);
    std::ranges::replace(text, '\\', '/');
    const fs::path path = fs::path(text).lexically_normal();
    const bool hasDrive = text.find(":/") == 1;
    for (const fs::path& candidate : candidates(path, path.is_absolute() || hasDrive)) {
        if (const auto found = findInAnyCase(candidate.lexically_normal())) return *found;
    }
    // kohya's metadata names a picture without its extension.
    std::vector<fs::path> completed;
    for (const char* extension : {".mp4", ".png", ".jpg", ".jpeg", ".webp"}) {
        const fs::path whole = m_folder / (text + extension);
        if (mediaKind(path) == MediaKind::None && isThere(whole)) completed.push_back(whole);
    }
    return (completed.size() == 1 ? completed.front() : m_folder / path).lexically_normal();
}

std::optional<fs::path> PathResolver::inPack(const fs::path& path) const {
    return m_origin ? m_origin->inCopy(path) : std::nullopt;
}

std::vector<fs::path> PathResolver::candidates(const fs::path& path, bool isAbsolute) const {
    std::vector<fs::path> all{m_folder / path};
    if (const auto packed = inPack(path)) all.insert(all.begin(), *packed);
    // The dataset has moved, or the path starts where its trainer was run. A relative path may only lose folders that
    // the manifest itself is in, or a missing cats/1.mp4 would become another clip, 1.mp4.
    fs::path dropped;
    for (const fs::path& part : path.parent_path()) {
        dropped /= part;
        if (isAbsolute || m_folder.native().ends_with("/" + dropped.native())) {
            all.push_back(m_folder / path.lexically_relative(dropped));
        }
    }
    // Where FastVideo and early DiffSynth keep their clips.
    if (!path.has_parent_path()) all.insert(all.end(), {m_folder / "videos" / path, m_folder / "train" / path});
    return all;
}

std::optional<fs::path> PathResolver::findInAnyCase(const fs::path& path) {
    fs::path found;
    for (const fs::path& part : path) {
        if (isThere(found / part)) {
            found /= part;
            continue;
        }
        const auto [folder, isNew] = m_entries.try_emplace(found);
        std::error_code error;
        for (auto entry = isNew ? fs::directory_iterator(found, error) : fs::directory_iterator();
             entry != fs::directory_iterator(); entry.increment(error)) {
            folder->second.emplace(folded(entry->path().filename()), entry->path());
        }
        const std::string name = folded(part);
        if (folder->second.count(name) != 1) return std::nullopt;
        found = folder->second.find(name)->second;
    }
    return found;
}

}  // namespace danlu
