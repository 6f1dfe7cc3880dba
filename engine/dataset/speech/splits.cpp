#include "dataset/speech/splits.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/manifest/listing.h"
#include "dataset/marks.h"
#include "dataset/report.h"
#include "dataset/speech/division.h"

namespace danlu {
namespace {

constexpr int kSplitsVersion = 1;

struct Split {
    /// The file's size and its transcript when it was split. With others, the parts no longer hold.
    std::uintmax_t bytes = 0;
    std::string transcript;
    std::vector<RecordingPart> parts;
};

struct Splits {
    /// By the recording's name.
    std::map<std::string, Split> current;
    /// Those that were joined or made anew, and hold what the user typed. The latest is last.
    std::multimap<std::string, Split> kept;
};

fs::path splitsFileOf(const DatasetItem& item) {
    return item.path.parent_path() / kSplitsFileName;
}

std::uintmax_t sizeOnDisk(const fs::path& file) {
    std::error_code ignored;
    return fs::file_size(file, ignored);
}

Split parseSplit(const Json& entry, const Json& where) {
    Split split{entry.at("bytes"), entry.at("transcript")};
    for (const Json& part : entry.at("parts")) {
        const RecordingPart& added = split.parts.emplace_back(
            RecordingPart{part.at("start"), part.at("end"), part.at("text"), part.value("checked", false)});
        if (added.fromSeconds < 0 || added.toSeconds <= added.fromSeconds) throw InputError("splits_damaged", where);
    }
    if (split.parts.empty()) throw InputError("splits_damaged", where);
    return split;
}

Splits parseSplits(const FileBytes& bytes, const fs::path& file) {
    Splits all;
    if (!bytes) return all;
    const Json where{{"path", file.string()}};
    try {
        const Json document = Json::parse(*bytes);
        if (document.at("version") != kSplitsVersion) throw InputError("splits_newer", where);
        for (const auto& [name, entry] : document.at("items").items()) all.current[name] = parseSplit(entry, where);
        for (const Json& entry : document.value("kept", Json::array()))
            all.kept.emplace(entry.at("name"), parseSplit(entry, where));
    } catch (const Json::exception&) {
        throw InputError("splits_damaged", where);
    }
    return all;
}

Json entryOf(const Split& split) {
    Json parts = Json::array();
    for (const auto& [from, to, transcript, isChecked] : split.parts) {
        parts.push_back({{"start", from}, {"end", to}, {"text", transcript}, {"checked", isChecked}});
    }
    return {{"bytes", split.bytes}, {"transcript", split.transcript}, {"parts", std::move(parts)}};
}

FileBytes writtenSplits(const Splits& all) {
    if (all.current.empty() && all.kept.empty()) return std::nullopt;
    Json document{{"version", kSplitsVersion}, {"items", Json::object()}};
    for (const auto& [name, split] : all.current) document["items"][name] = entryOf(split);
    for (const auto& [name, split] : all.kept) document["kept"].emplace_back(entryOf(split))["name"] = name;
    return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// Whether a part was checked, or the parts no longer add up to the transcript, as after a script's corrections.
bool holdsUsersWork(const Split& split) {
    std::string whole = split.transcript;
    std::string joined;
    for (const RecordingPart& part : split.parts) joined += part.transcript;
    for (std::string* text : {&whole, &joined})
        std::erase_if(*text, [](char each) { return each == ' ' || each == '\n'; });
    return whole != joined || std::ranges::any_of(split.parts, &RecordingPart::isChecked);
}

void retire(Splits& splits, const std::string& name) {
    auto retired = splits.current.extract(name);
    if (retired && holdsUsersWork(retired.mapped())) splits.kept.emplace(name, std::move(retired.mapped()));
}

/// Brings back what was typed for the same sound: a whole split if the transcript is the same too, and else the
/// checked parts whose cuts have not moved.
void restoreKept(Splits& splits, const std::string& name, Split& fresh) {
    auto [entry, end] = splits.kept.equal_range(name);
    while (entry != end) {
        const Split& kept = entry->second;
        if (kept.bytes == fresh.bytes && kept.transcript == fresh.transcript) {
            fresh = kept;
            entry = splits.kept.erase(entry);
            continue;
        }
        for (RecordingPart& part : fresh.parts) {
            const auto same = std::ranges::find_if(kept.parts, [&](const RecordingPart& old) {
                return old.isChecked && old.fromSeconds == part.fromSeconds && old.toSeconds == part.toSeconds;
            });
            if (kept.bytes == fresh.bytes && same != kept.parts.end()) part = *same;
        }
        ++entry;
    }
}

/// The splits files that an edit touches.
class SplitsEdit {
public:
    Splits& beside(const DatasetItem& item) {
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
    std::map<fs::path, std::pair<FileBytes, Splits>> m_files;
};

/// A part's row counts within its split, so it holds while other recordings are split or joined.
void addParts(std::vector<DatasetItem>& items, const DatasetItem& whole, const std::string& name, const Split& split) {
    int row = 0;
    for (const RecordingPart& part : split.parts) {
        DatasetItem& item = items.emplace_back(DatasetItem{.path = whole.path,
                                                           .caption = asSaved(part.transcript),
                                                           .captionPlace = {splitsFileOf(whole), row++, name},
                                                           .speaker = whole.speaker});
        item.segment = TimeRange{part.fromSeconds, part.toSeconds - part.fromSeconds};
        if (item.caption.empty()) {
            item.problems.push_back(Message{"part_transcript_missing", {{"path", labelOf(item)}}});
        } else if (!part.isChecked) {
            item.problems.push_back(Message{"part_unchecked", {{"path", labelOf(item)}}});
        }
    }
}

}  // namespace

void applySplits(Dataset& dataset) {
    std::map<std::string, Splits> byFolder;
    std::vector<DatasetItem> items;
    for (DatasetItem& item : dataset.items) {
        const auto [folder, isNew] = byFolder.try_emplace(item.path.parent_path().native());
        Splits& splits = folder->second;
        try {
            if (isNew && !item.path.empty()) splits = parseSplits(readIfThere(splitsFileOf(item)), splitsFileOf(item));
        } catch (const InputError& error) {
            dataset.notes.push_back(error.message());
        }
        const auto& current = splits.current;
        const auto split = current.empty() ? current.end() : current.find(markKey(item.path, partOf(item)));
        if (split == current.end()) {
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
    std::vector<MarkEdit> marks;
    int done = 0;
    for (const DatasetItem& item : recordings) {
        if (progress && !progress(done++, static_cast<int>(recordings.size()))) return {};
        const TimeRange range = rangeOf(item);
        Split split{sizeOnDisk(item.path), item.caption,
                    divideAtPauses(Loudness::of(item.path, range.startSeconds, range.seconds), item.caption)};
        for (RecordingPart& part : split.parts) {
            part.fromSeconds += range.startSeconds;
            part.toSeconds += range.startSeconds;
        }
        Splits& splits = edit.beside(item);
        const std::string name = markKey(item.path, partOf(item));
        retire(splits, name);
        restoreKept(splits, name, split);
        if (item.marks.heldOut) {
            std::vector<DatasetItem> parts;
            addParts(parts, item, name, split);
            for (const DatasetItem& part : parts) marks.push_back({part.path, item.marks, partOf(part)});
        }
        splits.current[name] = std::move(split);
    }
    std::vector<FileChange> changes = edit.changes();
    std::ranges::move(changesFor(marks), std::back_inserter(changes));
    return changes;
}

std::vector<FileChange> changesToJoin(std::span<const DatasetItem> parts) {
    SplitsEdit edit;
    for (const DatasetItem& part : parts) retire(edit.beside(part), part.captionPlace.name);
    return edit.changes();
}

std::string editedSplits(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits) {
    Splits all = parseSplits(bytes, file);
    for (const CaptionEdit* edit : edits) {
        const auto split = all.current.find(edit->place.name);
        const int index = edit->place.row;
        if (split == all.current.end() || index < 0 || index >= std::ssize(split->second.parts) ||
            asSaved(split->second.parts[index].transcript) != edit->before) {
            throw InputError("edit_overtaken", {{"path", file.string()}});
        }
        split->second.parts[index].transcript = asSaved(edit->after);
        split->second.parts[index].isChecked = true;
    }
    return writtenSplits(all).value_or("");
}

}  // namespace danlu
