#include "dataset/masks/mask_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/folder.h"

namespace danlu {
namespace {

constexpr std::string_view kMaskEnding = "-masklabel";

bool liesWithin(const fs::path& path, const fs::path& folder) {
    const fs::path relative = path.lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
}

/// The pictures and clips of folders, each of which is listed once. Names match in any case, as captions' do.
class MaskFinder {
public:
    /// Of several files with this stem, a clip takes one that moves, and a picture one that does not.
    std::optional<fs::path> find(const fs::path& folder, const std::string& stem, MediaKind wanted) {
        const auto [first, last] = filesIn(folder).equal_range(lowerCase(stem));
        if (first == last) return std::nullopt;
        const auto rank = [&](const Files::value_type& entry) {
            return std::tuple(mediaKind(entry.second) != wanted, extensionOf(entry.second) != ".png", entry.second);
        };
        return *m_claimed.insert(std::ranges::min_element(first, last, {}, rank)->second).first;
    }

    bool has(const fs::path& folder, const std::string& stem) { return filesIn(folder).contains(lowerCase(stem)); }

    /// The masks of the listed folders that `find` never gave.
    [[nodiscard]] std::vector<fs::path> unclaimed() const {
        std::vector<fs::path> masks;
        for (const auto& [folder, files] : m_folders) {
            for (const auto& [stem, file] : files) {
                if (isMaskFile(file) && !m_claimed.contains(file)) masks.push_back(file);
            }
        }
        return masks;
    }

private:
    using Files = std::multimap<std::string, fs::path>;

    const Files& filesIn(const fs::path& folder) {
        const auto [known, isNew] = m_folders.try_emplace(folder);
        if (!isNew) return known->second;
        std::error_code error;
        for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
            const fs::path& file = entry->path();
            const MediaKind kind = mediaKind(file);
            if ((kind == MediaKind::Image || kind == MediaKind::Clip) && !file.filename().native().starts_with('.'))
                known->second.emplace(lowerCase(file.stem().native()), file);
        }
        return known->second;
    }

    std::map<fs::path, Files> m_folders;
    std::set<fs::path> m_claimed;
};

/// The folder of masks may repeat the dataset's subfolders, or hold all masks at its top.
std::optional<fs::path> findInFolder(MaskFinder& finder, const fs::path& media, const fs::path& root,
                                     const fs::path& folder) {
    const fs::path below = liesWithin(media, root) ? media.lexically_relative(root).parent_path() : fs::path();
    std::vector places{below.empty() ? folder : folder / below};
    // Subfolders often number their files alike, and the mask at the top is then that of the file at the top.
    if (!below.empty() && !finder.has(root, media.stem().string())) places.push_back(folder);
    for (const fs::path& place : places) {
        for (const std::string_view ending : {std::string_view(), kMaskEnding}) {
            if (auto found = finder.find(place, media.stem().string().append(ending), mediaKind(media))) return found;
        }
    }
    return std::nullopt;
}

/// One mask is seldom right for two files, such as 1.jpg and 1.png.
std::vector<fs::path> sharedMasks(const Dataset& dataset) {
    std::map<fs::path, fs::path> owners;
    std::set<fs::path> shared;
    for (const DatasetItem& item : dataset.items) {
        if (item.mask && owners.try_emplace(item.mask->file, item.path).first->second != item.path)
            shared.insert(item.mask->file);
    }
    return {shared.begin(), shared.end()};
}

void requireMaskFolder(const fs::path& folder, const Dataset& dataset) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored))
        throw InputError("mask_folder_missing", {{"path", folder.string()}});
    const auto isWithin = [&](const DatasetItem& item) { return liesWithin(item.path, folder); };
    if (!dataset.items.empty() && std::ranges::all_of(dataset.items, isWithin))
        throw InputError("mask_folder_is_dataset", {{"path", folder.string()}});
}

}  // namespace

bool isMaskFile(const fs::path& file) {
    return lowerCase(file.stem().native()).ends_with(kMaskEnding);
}

fs::path maskFileFor(const fs::path& media, bool moves) {
    return media.parent_path() / media.stem().string().append(kMaskEnding).append(moves ? ".mp4" : ".png");
}

void pairMasks(Dataset& dataset, const MaskSearch& search) {
    const fs::path& folder = search.folder;
    if (!folder.empty()) requireMaskFolder(folder, dataset);
    // A list that a script made of a folder names its masks too.
    std::erase_if(dataset.items, [&](const DatasetItem& item) {
        return isMaskFile(item.path) || (!folder.empty() && liesWithin(item.path, folder));
    });
    if (search.kind == MaskSearch::Kind::None) return;

    std::error_code ignored;
    const bool isFolder = fs::is_directory(dataset.path, ignored);
    const fs::path full = fs::absolute(dataset.path, ignored).lexically_normal();
    MaskFinder finder;
    std::vector<fs::path> lacking;
    for (DatasetItem& item : dataset.items) {
        if (item.path.empty()) continue;
        std::optional<fs::path> file =
            finder.find(item.path.parent_path(), item.path.stem().string().append(kMaskEnding), mediaKind(item.path));
        if (!file && !folder.empty())
            file = findInFolder(finder, item.path, isFolder ? full : full.parent_path(), folder);
        if (file) {
            item.mask = {*file};
        } else if (search.kind == MaskSearch::Kind::Transparency) {
            item.mask = {.file = item.path, .isOpacity = true};
        } else if (lacking.empty() || lacking.back() != item.path) {
            lacking.push_back(item.path);
        }
    }
    if (!folder.empty()) noteFiles(dataset.notes, Message{"masks_lacking", {{"path", folder.string()}}}, lacking);
    noteFiles(dataset.notes, Message{"masks_shared"}, sharedMasks(dataset));
    // Beside a list or a single file, other masks may be those of files that are not meant.
    if (isFolder && dataset.format == "sidecar") noteFiles(dataset.notes, Message{"masks_unused"}, finder.unclaimed());
}

}  // namespace danlu
