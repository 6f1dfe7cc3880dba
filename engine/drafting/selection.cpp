#include "drafting/selection.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "dataset/edit/dialogue.h"
#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/problems.h"
#include "drafting/dataset_lock.h"

namespace danlu::drafting {
namespace {

using ItemsByFile = std::multimap<fs::path, const DatasetItem*>;

/// Links to folders are followed, but two links to one file are two items.
fs::path comparablePath(const fs::path& file) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(file, ignored).parent_path(), ignored) / file.filename();
}

std::vector<const DatasetItem*> itemsOfFile(const ItemsByFile& byFile, const fs::path& folder, const fs::path& name) {
    std::vector<const DatasetItem*> items;
    for (const fs::path& file : {name, folder / name}) {
        for (auto [entry, end] = byFile.equal_range(comparablePath(file)); entry != end; ++entry)
            items.push_back(entry->second);
        if (!items.empty()) break;
    }
    return items;
}

std::vector<const DatasetItem*> itemsNamed(const ItemsByFile& byFile, const fs::path& folder, const std::string& name) {
    std::vector<const DatasetItem*> items = itemsOfFile(byFile, folder, name);
    const std::size_t mark = name.rfind('@');
    if (!items.empty() || mark == std::string::npos) return items;
    double seconds = 0;
    const char* end = name.data() + name.size();
    if (const auto read = std::from_chars(&name[mark + 1], end, seconds); read.ec != std::errc() || read.ptr != end)
        return {};
    items = itemsOfFile(byFile, folder, name.substr(0, mark));
    std::erase_if(items,
                  [&](const DatasetItem* item) { return !(std::abs(rangeOf(*item).startSeconds - seconds) < 0.01); });
    return items;
}

}  // namespace

std::vector<const DatasetItem*> namedItems(const Dataset& dataset, DraftKind kind,
                                           const std::vector<std::string>& names) {
    const Json where{{"path", dataset.path.string()}};
    if (dataset.items.empty()) throw InputError("dataset_holds_nothing", where);
    if (kind == DraftKind::Transcript && dataset.medium() != Medium::Voice)
        throw InputError("transcribe.no_recordings", where);
    const auto mayHaveSound = [](const DatasetItem& item) { return !item.examined || item.sound; };
    if (kind == DraftKind::Dialogue && std::ranges::none_of(dataset.items, mayHaveSound))
        throw InputError("transcribe.no_recordings", where);
    if (kind == DraftKind::Caption && dataset.medium() != Medium::Video)
        throw InputError("drafting.no_pictures", where);
    if (kind == DraftKind::Mask && dataset.medium() != Medium::Video) throw InputError("masking.no_pictures", where);

    std::vector<const DatasetItem*> all;
    all.reserve(dataset.items.size());
    for (const DatasetItem& item : dataset.items) all.push_back(&item);
    if (names.empty()) return all;
    ItemsByFile byFile;
    for (const DatasetItem* item : all) byFile.emplace(comparablePath(item->path), item);
    std::set<const DatasetItem*> chosen;
    for (const std::string& name : names) {
        const std::vector<const DatasetItem*> items = itemsNamed(byFile, folderOfDataset(dataset.path), name);
        if (items.empty()) throw InputError("drafting.item_unknown", {{"name", name}, {"path", dataset.path.string()}});
        chosen.insert(items.begin(), items.end());
    }
    return {chosen.begin(), chosen.end()};
}

bool needsModel(const DatasetItem& item, DraftKind kind, bool replaces, const std::string& recipe) {
    if (kind == DraftKind::Dialogue) return wantsDialogue(item, replaces);
    if (!item.sound && !item.picture) return false;
    return wantsDraft(item, replaces, recipe) || (needsSplitting(item) && !item.caption.empty());
}

std::optional<Message> obstacleOf(const DatasetItem& item, DraftKind kind, bool replaces) {
    if (item.marks.excluded || needsModel(item, kind, replaces, {})) return std::nullopt;
    if (kind == DraftKind::Dialogue) {
        if (item.sound && item.sound->failure) return item.sound->failure;
        if ((item.picture && !item.isClipWithSound()) || hasDialogue(item.trainedCaption())) return std::nullopt;
        // Words alone would pass for a caption, and the clip would never get its description.
        if (item.picture && item.trainedCaption().empty())
            return Message{"dialogue_needs_caption", {{"path", labelOf(item)}}};
    } else if (!replaces && (item.draft || !item.caption.empty())) {
        return std::nullopt;
    }
    const auto found = std::ranges::find_if(item.problems, [](const Message& problem) {
        return kindOf(problem) != ProblemKind::NoCaption && kindOf(problem) != ProblemKind::NoTranscript;
    });
    return found == item.problems.end() ? std::nullopt : std::optional(*found);
}

}  // namespace danlu::drafting
