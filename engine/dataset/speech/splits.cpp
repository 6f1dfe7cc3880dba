#include "dataset/speech/splits.h"

#include <algorithm>
#include <map>

#include "dataset/item_name.h"
#include "dataset/manifest/listing.h"
#include "dataset/marks.h"
#include "dataset/report.h"
#include "dataset/speech/division.h"
#include "job/error.h"

namespace danlu {
namespace {

constexpr int kSplitsVersion = 1;

struct Split {
    /// The file's size and its transcript when it was split. With others, the parts no longer hold.
    std::uintmax_t bytes = 0;
    std::string transcript;
    std::vector<RecordingPart> parts;
};

using SplitsByName = std::map<std::string, Split>;

fs::path splitsFileOf(const DatasetItem& item) {
    return item.path.parent_path() / kSplitsFileName;
}

std::uintmax_t sizeOnDisk(const fs::path& file) {
    std::error_code ignored;
    return fs::file_size(file, ignored);
}

SplitsByName parseSplits(const FileBytes& bytes, const fs::path& file) {
    SplitsByName all;
    if (!bytes) return all;
    const Json where{{"path", file.string()}};
    try {
        const Json document = Json::parse(*bytes);
        if (document.at("version") != kSplitsVersion) throw InputError("splits_newer", where);
        for (const auto& [name, entry] : document.at("items").items()) {
            Split& split = all[name] = {entry.at("bytes"), entry.at("transcript")};
            for (const Json& part : entry.at("parts")) {
                const RecordingPart& added = split.parts.emplace_back(
                    RecordingPart{part.at("start"), part.at("end"), part.at("text"), part.value("checked", false)});
                if (added.fromSeconds < 0 || added.toSeconds <= added.fromSeconds)
                    throw InputError("splits_damaged", where);
            }
            if (split.parts.empty()) throw InputError("splits_damaged", where);
        }
    } catch (const Json::exception&) {
        throw InputError("splits_damaged", where);
    }
    return all;
}

FileBytes writtenSplits(const SplitsByName& all) {
    if (all.empty()) return std::nullopt;
    Json items = Json::object();
    for (const auto& [name, split] : all) {
        Json parts = Json::array();
        for (const auto& [from, to, transcript, isChecked] : split.parts) {
            parts.push_back({{"start", from}, {"end", to}, {"text", transcript}, {"checked", isChecked}});
        }
        items[name] = {{"bytes", split.bytes}, {"transcript", split.transcript}, {"parts", std::move(parts)}};
    }
    const Json document{{"version", kSplitsVersion}, {"items", std::move(items)}};
    return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// The splits files that an edit touches.
class SplitsEdit {
public:
    SplitsByName& beside(const DatasetItem& item) {
        const auto [entry, isNew] = m_files.try_emplace(splitsFileOf(item));
        auto& [before, splits] = entry->second;
        if (isNew) splits = parseSplits(before = readIfThere(entry->first), entry->first);
        return splits;
    }

    [[nodiscard]] std::vector<FileChange> changes() const {
        std::vector<FileChange> all;
        all.reserve(m_files.size());
        for (const auto& [file, state] : m_files) all.emplace_back(file, state.first, writtenSplits(state.second));
        return all;
    }

private:
    std::map<fs::path, std::pair<FileBytes, SplitsByName>> m_files;
};

/// A part's row counts within its split, so it holds while other recordings are split or joined.
void addParts(std::vector<DatasetItem>& items, const DatasetItem& whole, const std::string& name, const Split& split) {
    int row = 0;
    for (const RecordingPart& part : split.parts) {
        DatasetItem& item = items.emplace_back(DatasetItem{.path = whole.path,
                                                           .caption = asSaved(part.transcript),
                                                           .captionPlace = {splitsFileOf(whole), row++, name},
                                                           .speaker = whole.speaker});
        item.usage.windows = {{.startSeconds = part.fromSeconds, .seconds = part.toSeconds - part.fromSeconds}};
        if (item.caption.empty()) {
            item.problems.push_back(Message{"part_transcript_missing", {{"path", labelOf(item)}}});
        } else if (!part.isChecked) {
            item.problems.push_back(Message{"part_unchecked", {{"path", labelOf(item)}}});
        }
    }
}

}  // namespace

void applySplits(Dataset& dataset) {
    std::map<std::string, SplitsByName> byFolder;
    std::vector<DatasetItem> items;
    for (DatasetItem& item : dataset.items) {
        const auto [folder, isNew] = byFolder.try_emplace(item.path.parent_path().native());
        SplitsByName& splits = folder->second;
        try {
            if (isNew && !item.path.empty()) splits = parseSplits(readIfThere(splitsFileOf(item)), splitsFileOf(item));
        } catch (const InputError& error) {
            dataset.notes.push_back(error.message());
        }
        const auto split = splits.empty() ? splits.end() : splits.find(markKey(item.path, partOf(item)));
        if (split == splits.end()) {
            items.push_back(std::move(item));
        } else if (split->second.bytes != sizeOnDisk(item.path) || split->second.transcript != item.caption) {
            dataset.notes.push_back(Message{"split_outdated", {{"path", labelOf(item)}}});
            items.push_back(std::move(item));
        } else {
            addParts(items, item, split->first, split->second);
            checkItemCount(items.size(), dataset.path);
        }
    }
    dataset.items = std::move(items);
}

bool needsSplitting(const DatasetItem& item) {
    return hasProblem(item, ProblemKind::TooLong) && !item.marks.excluded && !isPartOfSplit(item);
}

bool isPartOfSplit(const DatasetItem& item) {
    return item.captionPlace.file.native().ends_with(kSplitsFileName);
}

std::vector<FileChange> changesToSplit(std::span<const DatasetItem> recordings, const ScanProgress& progress) {
    SplitsEdit edit;
    int done = 0;
    for (const DatasetItem& item : recordings) {
        if (progress && !progress(done++, static_cast<int>(recordings.size()))) return {};
        const Window range = rangeOf(item);
        Split split{sizeOnDisk(item.path), item.caption,
                    divideAtPauses(Loudness::of(item.path, range.startSeconds, range.seconds), item.caption)};
        for (RecordingPart& part : split.parts) {
            part.fromSeconds += range.startSeconds;
            part.toSeconds += range.startSeconds;
        }
        edit.beside(item)[markKey(item.path, partOf(item))] = std::move(split);
    }
    return edit.changes();
}

std::vector<FileChange> changesToJoin(std::span<const DatasetItem> parts) {
    SplitsEdit edit;
    for (const DatasetItem& part : parts) edit.beside(part).erase(part.captionPlace.name);
    return edit.changes();
}

std::string editedSplits(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits) {
    SplitsByName all = parseSplits(bytes, file);
    for (const CaptionEdit* edit : edits) {
        const auto split = all.find(edit->place.name);
        const int index = edit->place.row;
        if (split == all.end() || index < 0 || index >= std::ssize(split->second.parts) ||
            asSaved(split->second.parts[index].transcript) != edit->before) {
            throw InputError("edit_overtaken", {{"path", file.string()}});
        }
        split->second.parts[index].transcript = asSaved(edit->after);
        split->second.parts[index].isChecked = true;
    }
    return writtenSplits(all).value_or("");
}

}  // namespace danlu
