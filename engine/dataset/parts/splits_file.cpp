#include "dataset/parts/splits_file.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/edit/draft_record.h"
#include "dataset/item_name.h"
#include "dataset/manifest/folder.h"
#include "dataset/marks.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/subtitles.h"

namespace danlu {
namespace {

/// Version 1 has no scenes and no drafts, and always a transcript.
constexpr int kSplitsVersion = 2;

std::vector<FilePart> parseParts(const Json& entries, const Json& where) {
    std::vector<FilePart> parts;
    for (const Json& entry : entries) {
        FilePart& part = parts.emplace_back(FilePart{entry.at("start"), entry.at("end"), entry.at("text"),
                                                     entry.value("checked", false), entry.value("typed", false)});
        if (part.fromSeconds < 0 || part.toSeconds <= part.fromSeconds) throw InputError("splits_damaged", where);
        if (entry.contains("within_bars")) part.withinBars = cropIn(entry.at("within_bars"));
        if (!entry.contains("draft") || part.isChecked) continue;
        part.draft = draftIn(entry.at("draft"), part.text);
        // Another program has edited it.
        part.isChecked = !part.draft;
    }
    return parts;
}

Split parseSplit(const Json& entry, const Json& where) {
    Split split{.bytes = entry.at("bytes"), .parts = parseParts(entry.at("parts"), where)};
    if (entry.contains("transcript")) split.transcript = entry.at("transcript").get<std::string>();
    if (entry.contains("replaced")) split.replaced = parseParts(entry.at("replaced"), where);
    if (split.parts.empty()) throw InputError("splits_damaged", where);
    return split;
}

Json entriesOf(const std::vector<FilePart>& parts) {
    Json entries = Json::array();
    for (const FilePart& part : parts) {
        Json& entry = entries.emplace_back(Json{
            {"start", part.fromSeconds}, {"end", part.toSeconds}, {"text", part.text}, {"checked", part.isChecked}});
        if (part.isTyped && !part.isChecked) entry["typed"] = true;
        if (part.draft) entry["draft"] = draftRecord(*part.draft, part.text);
        if (part.withinBars) entry["within_bars"] = jsonOf(*part.withinBars);
    }
    return entries;
}

Json entryOf(const Split& split) {
    Json entry{{"bytes", split.bytes}, {"parts", entriesOf(split.parts)}};
    if (split.transcript) entry["transcript"] = *split.transcript;
    if (split.replaced) entry["replaced"] = entriesOf(*split.replaced);
    return entry;
}

/// Whether a part was checked, or the parts no longer add up to the transcript, as after a script's corrections.
bool holdsWork(const Split& split) {
    std::string whole = split.transcript.value_or("");
    std::string joined;
    for (const FilePart& part : split.parts) joined += part.text;
    for (std::string* text : {&whole, &joined})
        std::erase_if(*text, [](char each) { return each == ' ' || each == '\n'; });
    return whole != joined || std::ranges::any_of(split.parts, &FilePart::holdsUsersText) ||
           (split.replaced && !split.replaced->empty());
}

}  // namespace

Splits Splits::parse(const FileBytes& bytes, const fs::path& file) {
    Splits all;
    if (!bytes) return all;
    const Json where{{"path", file.string()}};
    try {
        const Json document = Json::parse(*bytes);
        if (const Json& version = document.at("version"); version != 1 && version != kSplitsVersion)
            throw InputError("splits_newer", where);
        for (const auto& [name, entry] : document.at("items").items()) all.current[name] = parseSplit(entry, where);
        for (const Json& entry : document.value("kept", Json::array()))
            all.kept.emplace(entry.at("name"), parseSplit(entry, where));
    } catch (const Json::exception&) {
        throw InputError("splits_damaged", where);
    }
    return all;
}

FileBytes Splits::written() const {
    if (current.empty() && kept.empty()) return std::nullopt;
    Json document{{"version", kSplitsVersion}, {"items", Json::object()}};
    for (const auto& [name, split] : current) document["items"][name] = entryOf(split);
    for (const auto& [name, split] : kept) document["kept"].emplace_back(entryOf(split))["name"] = name;
    return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void Splits::retire(const std::string& name) {
    auto retired = current.extract(name);
    if (retired && holdsWork(retired.mapped())) kept.emplace(name, std::move(retired.mapped()));
}

void Splits::restoreKept(const std::string& name, Split& fresh) {
    const auto [first, last] = kept.equal_range(name);
    auto latest = last;
    for (auto entry = first; entry != last; ++entry) {
        const Split& old = entry->second;
        if (old.bytes != fresh.bytes) continue;
        if (old.transcript.value_or("") == fresh.transcript.value_or("")) latest = entry;
        for (FilePart& part : fresh.parts) {
            const auto same = std::ranges::find_if(old.parts, [&](const FilePart& each) {
                return each.holdsUsersText() && each.fromSeconds == part.fromSeconds &&
                       each.toSeconds == part.toSeconds;
            });
            if (same != old.parts.end()) part = *same;
        }
    }
    if (latest != last) fresh = std::move(kept.extract(latest).mapped());
}

Split& Splits::toEdit(const std::string& name, const fs::path& folder, const std::string& encoding) {
    const auto found = current.find(name);
    std::error_code error;
    if (found != current.end()) {
        // An item that shows subtitles in place of an outdated split must not edit that split.
        const std::uintmax_t bytes = fs::file_size(folder / name, error);
        if (error || bytes == found->second.bytes) return found->second;
        retire(name);
    }
    for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
        if (markKey(*file, "") != name) continue;
        if (const std::optional<fs::path> subtitles = SubtitleFinder::in(folder).of(*file))
            return current[name] = {.bytes = sizeOnDisk(*file), .parts = readSubtitles(*subtitles, encoding)};
    }
    throw InputError("edit_overtaken", {{"path", (folder / kSplitsFileName).string()}});
}

fs::path splitsFileBeside(const fs::path& media) {
    return media.parent_path() / kSplitsFileName;
}

std::string splitNameOf(const DatasetItem& item) {
    return isPartOfSplit(item) ? item.captionPlace.name : markKey(item.path, partOf(item));
}

std::uintmax_t sizeOnDisk(const fs::path& file) {
    std::error_code ignored;
    return fs::file_size(file, ignored);
}

std::vector<FilePart> withPartsKept(std::vector<FilePart> parts, std::span<const FilePart> kept) {
    std::vector<FilePart> all(kept.begin(), kept.end());
    for (FilePart& part : parts) {
        const double length = part.seconds();
        for (const FilePart& other : kept) {
            if (other.toSeconds <= part.fromSeconds || other.fromSeconds >= part.toSeconds) continue;
            if (other.fromSeconds - part.fromSeconds > part.toSeconds - other.toSeconds) {
                part.toSeconds = other.fromSeconds;
            } else {
                part.fromSeconds = other.toSeconds;
            }
        }
        if (part.seconds() <= length / 2) continue;
        // Words may have been cut off with the sound, so it comes first for proofreading.
        constexpr double kHarmlessSeconds = 0.3;
        if (part.draft && length - part.seconds() > kHarmlessSeconds) part.draft->confidence = 0;
        all.push_back(std::move(part));
    }
    std::ranges::sort(all, {}, &FilePart::fromSeconds);
    return all;
}

Splits& SplitsEdit::beside(const fs::path& media) {
    const fs::path file = splitsFileBeside(media);
    if (const auto found = m_files.find(file); found != m_files.end()) return found->second.second;
    const FileBytes before = readIfThere(file);
    return m_files.try_emplace(file, before, Splits::parse(before, file)).first->second.second;
}

Split& SplitsEdit::splitFor(const DatasetItem& part) {
    return beside(part.path).toEdit(part.captionPlace.name, part.path.parent_path(), m_encoding);
}

FilePart& SplitsEdit::partFor(const DatasetItem& item) {
    std::vector<FilePart>& parts = splitFor(item).parts;
    const auto part = std::ranges::find(parts, rangeOf(item), &FilePart::range);
    if (part == parts.end() || asSaved(part->text) != item.caption)
        throw InputError("edit_overtaken", {{"path", item.captionPlace.file.string()}});
    return *part;
}

std::vector<FileChange> SplitsEdit::changes() const {
    std::vector<FileChange> all;
    for (const auto& [file, state] : m_files) {
        if (const FileBytes after = state.second.written(); after != state.first)
            all.emplace_back(file, state.first, after);
    }
    return all;
}

}  // namespace danlu
