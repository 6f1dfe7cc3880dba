#include "runner/packing/carried_dataset.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/formats/paired_lists.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/origin.h"
#include "dataset/marks.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/subtitles.h"
#include "job/safekeeping.h"
#include "runner/packing/file_tree.h"

namespace danlu {
namespace {

bool isMusubisList(const fs::path& file, const std::string& encoding) try {
    return extensionOf(file) == ".toml" && !listMusubi(file, encoding).items.empty();
} catch (const InputError&) {
    return false;
}

/// Lists that name the items but hold no caption, so that no item points to them.
std::vector<fs::path> listsWithoutCaptions(const Dataset& dataset, const fs::path& path, const std::string& encoding) {
    std::vector<fs::path> lists{path};
    if (const std::optional<PairedLists> pair = PairedLists::at(path)) lists.push_back(pair->media);
    if (dataset.format == "kaldi" && !dataset.items.empty()) {
        for (const char* name : {"wav.scp", "segments", "utt2spk"})
            lists.push_back(dataset.items.front().captionPlace.file.parent_path() / name);
    }
    std::error_code isFile;
    for (const fs::path& file : fs::directory_iterator(path, isFile)) {
        if (lowerCase(file.filename().native()) == "merge.txt" ||
            (dataset.format == "musubi" && isMusubisList(file, encoding)))
            lists.push_back(file);
    }
    return lists;
}

/// The `wanted` files of items, and all that is read with them.
std::set<fs::path> filesOf(const Dataset& dataset, const Reading& reading, const std::set<fs::path>& wanted) {
    std::set<fs::path> files = wanted;
    const auto addCompanions = [&](const Dataset& listed) {
        for (const DatasetItem& item : listed.items) {
            if (!wanted.contains(item.path)) continue;
            files.insert(item.captionPlace.file);
            if (item.mask) files.insert(item.mask->file);
        }
        std::ranges::copy(listsWithoutCaptions(listed, dataset.path, reading.encoding),
                          std::inserter(files, files.end()));
    };
    addCompanions(dataset);
    // The parts of a split file have taken the place of the item whose caption or transcript they inherit.
    if (std::ranges::any_of(dataset.items, [](const DatasetItem& item) { return item.segment.has_value(); }))
        addCompanions(listDataset(dataset.path, {}, reading));
    std::map<fs::path, std::optional<SubtitleFinder>> folders;
    for (const fs::path& file : wanted) {
        std::optional<SubtitleFinder>& subtitles = folders[file.parent_path()];
        if (dataset.medium() != Medium::Voice) continue;
        if (!subtitles) subtitles = SubtitleFinder::in(file.parent_path());
        files.insert(subtitles->of(file).value_or(""));
    }
    for (const DatasetItem& item : dataset.items) folders.try_emplace(item.path.parent_path());
    for (const auto& [folder, subtitles] : folders) {
        if (!folder.empty()) files.insert({folder / kMarksFileName, folder / kSplitsFileName});
    }
    std::erase_if(files, std::not_fn(isRegularFile));
    return files;
}

/// All that decides how the items train, with their paths from `top`.
auto traitsOf(const Dataset& dataset, const fs::path& top) {
    const auto ofItem = [&](const DatasetItem& item) {
        return std::tuple(item.path.lexically_relative(top), item.caption, item.defaultCaption, item.furtherCaptions,
                          item.speaker, item.segment, item.marks, item.settings, item.folderRepeats,
                          item.mask ? item.mask->file.lexically_relative(top) : fs::path());
    };
    std::vector<decltype(ofItem(DatasetItem()))> traits;
    for (const DatasetItem& item : dataset.items) {
        if (!item.marks.excluded && isRegularFile(item.path)) traits.push_back(ofItem(item));
    }
    return std::pair(dataset.type, traits);
}

class DatasetCarrier {
public:
    DatasetCarrier(const DataSource& source, fs::path place)
        : m_reading(Reading::of(source)), m_dataset(openDataset(source.path, m_reading)), m_place(std::move(place)) {}

    /// Manifests find their files in many ways, and speakers are named after folders. So each copy is tried, and the
    /// one that tells least of this machine is taken.
    [[nodiscard]] CarriedDataset carry() const {
        std::set<fs::path> all;
        std::set<fs::path> training;
        for (const DatasetItem& item : m_dataset.items) {
            if (!isRegularFile(item.path)) continue;
            all.insert(item.path);
            if (!item.marks.excluded) training.insert(item.path);
        }
        if (training.empty()) throw InputError("pack_dataset_empty", {{"path", m_dataset.path.string()}});
        for (const std::set<fs::path>* wanted : {&training, &all}) {
            if (std::optional<CarriedDataset> copy = narrowestCopy(filesOf(m_dataset, m_reading, *wanted))) {
                copy->excludedFiles = static_cast<int>(all.size() - wanted->size());
                return std::move(*copy);
            }
        }
        throw InputError("pack_dataset_tied", {{"path", m_dataset.path.string()}});
    }

private:
    [[nodiscard]] std::optional<CarriedDataset> narrowestCopy(const std::set<fs::path>& files) const {
        std::set<fs::path> held = files;
        for (const fs::path& folder : {m_dataset.path, m_reading.masks.folder}) {
            if (fs::is_directory(folder)) held.insert(folder / "any");
        }
        for (fs::path top = commonFolderOf(held).parent_path();; top = top.parent_path()) {
            CarriedDataset copy = copyFrom(top, files);
            if (readsAlike(copy, top)) return copy;
            copy.files.push_back(madeFile(m_place / DatasetOrigin::kFileName, DatasetOrigin::recordFor(top)));
            if (readsAlike(copy, top)) return copy;
            if (!top.has_relative_path()) return std::nullopt;
        }
    }

    [[nodiscard]] CarriedDataset copyFrom(const fs::path& top, const std::set<fs::path>& files) const {
        CarriedDataset copy{.files = filesBelow(m_place, top, files),
                            .path = m_place / m_dataset.path.lexically_relative(top)};
        if (const fs::path& masks = m_reading.masks.folder; !masks.empty()) {
            copy.maskFolder = m_place / masks.lexically_relative(top);
            // The folder must be there even if no item has a mask in it.
            copy.files.push_back(madeFile(copy.maskFolder / ".keep", {}));
        }
        return copy;
    }

    /// Lays the copy out as links, and lists it.
    [[nodiscard]] bool readsAlike(const CarriedDataset& copy, const fs::path& top) const {
        const PartialFolder trial(fs::temp_directory_path() / "danlu-pack");
        const fs::path root = trial.path();
        std::set<fs::path> folders;
        for (const PortableFile& file : copy.files) {
            if (folders.insert(file.name.parent_path()).second) fs::create_directories(root / file.name.parent_path());
            if (file.source.empty()) {
                writeFileAtomically(root / file.name, file.text);
            } else {
                fs::create_symlink(file.source, root / file.name);
            }
        }
        Reading reading = m_reading;
        if (!copy.maskFolder.empty()) reading.masks.folder = root / copy.maskFolder;
        try {
            return traitsOf(openDataset(root / copy.path, reading), root / m_place) == traitsOf(m_dataset, top);
        } catch (const InputError&) {
            return false;
        }
    }

    Reading m_reading;
    Dataset m_dataset;
    fs::path m_place;
};

}  // namespace

CarriedDataset CarriedDataset::of(const DataSource& source, const fs::path& place) {
    return DatasetCarrier(source, place).carry();
}

}  // namespace danlu
