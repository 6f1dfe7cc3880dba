#include "dataset/marks.h"

#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/manifest/folder.h"

namespace danlu {
namespace {

/// Version 1 has no crops. It is still written where there are none, so that scripts which read it go on working.
constexpr int kMarksVersion = 2;

struct MarkEntry {
    Marks marks;
    /// Of a whole file, by which its marks find it again after it is renamed. Scripts may leave it out.
    std::string fingerprint;
};

using MarksByName = std::map<std::string, MarkEntry>;

/// Its size, and a checksum of its first megabyte and of when it was written. The time tells it from a copy, which must
/// not inherit its marks. Empty if it cannot be read.
std::string fingerprintOf(const fs::path& file) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (error) return {};
    std::string head(std::min<std::uintmax_t>(size, 1 << 20), '\0');
    if (!std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head))) return {};
    return std::to_string(size) + "-" +
           std::to_string(XXH64(head.data(), head.size(), fs::last_write_time(file, error).time_since_epoch().count()));
}

/// JSON holds only UTF-8, and archives from Windows unpack to names in GBK.
std::string keyOf(const fs::path& file) {
    std::string name = file.filename().string();
    if (toLine(name).find("\uFFFD") == std::string::npos) return name;
    std::string escaped;
    for (const unsigned char byte : name) {
        escaped += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : "\\" + std::to_string(byte);
    }
    return escaped;
}

MarksByName parseMarks(const std::optional<std::string>& bytes, const fs::path& file) {
    MarksByName all;
    if (!bytes) return all;
    try {
        const Json document = Json::parse(*bytes);
        if (const Json& version = document.at("version"); version != 1 && version != kMarksVersion)
            throw InputError("marks_newer", {{"path", file.string()}});
        for (const auto& [name, entry] : document.at("items").get_ref<const Json::object_t&>()) {
            // A misspelt key would let an excluded clip train.
            const std::size_t known = entry.count("exclude") + entry.count("hold_out") + entry.count("trim_start") +
                                      entry.count("trim_end") + entry.count("file") + entry.count("crop");
            if (known != entry.size()) throw InputError("marks_damaged", {{"path", file.string()}});
            all[name] = {{entry.value("exclude", false), entry.value("hold_out", false), entry.value("trim_start", 0.0),
                          entry.value("trim_end", 0.0)},
                         entry.value("file", "")};
            if (entry.contains("crop")) all[name].marks.crop = cropIn(entry.at("crop"));
        }
    } catch (const Json::exception&) {
        throw InputError("marks_damaged", {{"path", file.string()}});
    }
    return all;
}

/// Nothing if no marks are left.
std::optional<std::string> writtenMarks(const MarksByName& all) {
    Json items = Json::object();
    int version = 1;
    for (const auto& [name, entry] : all) {
        const Marks& marks = entry.marks;
        if (marks != Marks() && !entry.fingerprint.empty()) items[name]["file"] = entry.fingerprint;
        if (marks.excluded) items[name]["exclude"] = true;
        if (marks.heldOut) items[name]["hold_out"] = true;
        if (marks.fromSeconds > 0) items[name]["trim_start"] = marks.fromSeconds;
        if (marks.toSeconds > 0) items[name]["trim_end"] = marks.toSeconds;
        if (marks.crop) {
            items[name]["crop"] = jsonOf(*marks.crop);
            version = kMarksVersion;
        }
    }
    if (items.empty()) return std::nullopt;
    return Json{{"version", version}, {"items", items}}.dump(1) + "\n";
}

/// Moves the marks of each file that was renamed to its new name. Returns the names of those that are gone and may
/// have been renamed too.
std::vector<fs::path> followRenames(MarksByName& all, const fs::path& folder) {
    std::vector<fs::path> untraced;
    std::multimap<std::string, std::string> namesBySize;
    std::error_code error;
    for (const auto& [name, entry] : all) {
        if (!entry.fingerprint.empty()) {
            // After renumbering, the name is another file's.
            if (fingerprintOf(folder / name) != entry.fingerprint)
                namesBySize.emplace(entry.fingerprint.substr(0, entry.fingerprint.find('-')), name);
        } else if (name.find('\\') == std::string::npos && !fs::exists(folder / name, error) &&
                   !fs::exists(folder / name.substr(0, name.find_last_of("#@")), error)) {
            untraced.emplace_back(name);
        }
    }
    MarksByName moved;
    for (fs::directory_iterator file(folder, error), end; !namesBySize.empty() && !error && file != end;
         file.increment(error)) {
        std::error_code ignored;
        const auto [first, last] = namesBySize.equal_range(std::to_string(file->file_size(ignored)));
        if (first == last) continue;
        const std::string fingerprint = fingerprintOf(*file);
        const auto old =
            std::find_if(first, last, [&](const auto& each) { return all.at(each.second).fingerprint == fingerprint; });
        if (old == last) continue;
        moved[keyOf(*file)] = all.extract(old->second).mapped();
        namesBySize.erase(old);
    }
    for (auto& [name, entry] : moved) all[name] = std::move(entry);
    return untraced;
}

struct FolderMarks {
    MarksByName marks;
    std::optional<Message> failure;
};

FolderMarks readFolderMarks(const fs::path& folder, std::vector<Message>& notes) try {
    const fs::path file = folder / kMarksFileName;
    FolderMarks found{parseMarks(readIfThere(file), file)};
    noteFiles(notes, Message{"marks_orphaned", {{"path", file.string()}}}, followRenames(found.marks, folder));
    return found;
} catch (const InputError& error) {
    notes.push_back(error.message());
    return {.failure = error.message()};
}

}  // namespace

MarkEdit MarkEdit::of(const DatasetItem& item) {
    return {item.path, item.marks, partOf(item)};
}

std::string markKey(const fs::path& file, const std::string& part) {
    return keyOf(file) + part;
}

Json jsonOf(const Crop& crop) {
    return {{"left", crop.left}, {"top", crop.top}, {"width", crop.width}, {"height", crop.height}};
}

Crop cropIn(const Json& json) {
    const auto pixels = [&](const char* key) {
        return static_cast<int>(std::clamp(json.at(key).get<double>(), -1e8, 1e8));
    };
    return {pixels("left"), pixels("top"), pixels("width"), pixels("height")};
}

void readMarks(Dataset& dataset) {
    std::unordered_map<std::string, FolderMarks> byFolder;
    for (DatasetItem& item : dataset.items) {
        if (item.path.empty()) continue;
        const auto [entry, isNew] = byFolder.try_emplace(item.path.parent_path().native());
        FolderMarks& folder = entry->second;
        if (isNew) folder = readFolderMarks(item.path.parent_path(), dataset.notes);
        if (folder.failure) item.problems.insert(item.problems.begin(), *folder.failure);
        if (folder.marks.empty()) continue;
        if (const auto found = folder.marks.find(markKey(item.path, partOf(item))); found != folder.marks.end()) {
            item.marks = found->second.marks;
        }
    }
}

std::vector<FileChange> changesFor(std::span<const MarkEdit> edits) {
    std::map<fs::path, MarksByName> byFile;
    for (const MarkEdit& edit : edits) {
        const bool isTraced = edit.part.empty() && edit.marks != Marks();
        byFile[edit.path.parent_path() / kMarksFileName][markKey(edit.path, edit.part)] = {
            edit.marks, isTraced ? fingerprintOf(edit.path) : ""};
    }
    std::vector<FileChange> changes;
    for (auto& [file, marks] : byFile) {
        const std::optional<std::string> before = readIfThere(file);
        MarksByName earlier = parseMarks(before, file);
        followRenames(earlier, file.parent_path());
        marks.merge(earlier);
        if (const auto after = writtenMarks(marks); after != before) changes.emplace_back(file, before, after);
    }
    return changes;
}

}  // namespace danlu
