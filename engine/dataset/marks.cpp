#include "dataset/marks.h"

#include <map>
#include <unordered_map>

#include "dataset/item_name.h"
#include "dataset/manifest/folder.h"
#include "job/error.h"

namespace danlu {
namespace {

constexpr int kMarksVersion = 1;

using MarksByName = std::map<std::string, Marks>;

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
        if (document.at("version") != kMarksVersion) throw InputError("marks_newer", {{"path", file.string()}});
        for (const auto& [name, entry] : document.at("items").get_ref<const Json::object_t&>()) {
            // A misspelt key would let an excluded clip train.
            const std::size_t known =
                entry.count("exclude") + entry.count("hold_out") + entry.count("trim_start") + entry.count("trim_end");
            if (known != entry.size()) throw InputError("marks_damaged", {{"path", file.string()}});
            all[name] = {entry.value("exclude", false), entry.value("hold_out", false), entry.value("trim_start", 0.0),
                         entry.value("trim_end", 0.0)};
        }
    } catch (const Json::exception&) {
        throw InputError("marks_damaged", {{"path", file.string()}});
    }
    return all;
}

/// Nothing if no marks are left.
std::optional<std::string> writtenMarks(const MarksByName& all) {
    Json items = Json::object();
    for (const auto& [name, marks] : all) {
        if (marks.excluded) items[name]["exclude"] = true;
        if (marks.heldOut) items[name]["hold_out"] = true;
        if (marks.fromSeconds > 0) items[name]["trim_start"] = marks.fromSeconds;
        if (marks.toSeconds > 0) items[name]["trim_end"] = marks.toSeconds;
    }
    if (items.empty()) return std::nullopt;
    return Json{{"version", kMarksVersion}, {"items", items}}.dump(1) + "\n";
}

struct FolderMarks {
    MarksByName marks;
    std::optional<Message> failure;
};

FolderMarks readFolderMarks(const fs::path& folder, std::vector<Message>& notes) try {
    const fs::path file = folder / kMarksFileName;
    FolderMarks found{parseMarks(readIfThere(file), file)};
    // A clip that was renamed would train in silence, although it was excluded or held out.
    std::vector<fs::path> gone;
    for (const auto& [name, marks] : found.marks) {
        std::error_code ignored;
        if (name.find_first_of("#@\\") == std::string::npos && !fs::exists(folder / name, ignored))
            gone.emplace_back(name);
    }
    noteFiles(notes, Message{"marks_orphaned", {{"path", file.string()}}}, gone);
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
            item.marks = found->second;
        }
    }
}

std::vector<FileChange> changesFor(std::span<const MarkEdit> edits) {
    std::map<fs::path, MarksByName> byFile;
    for (const MarkEdit& edit : edits)
        byFile[edit.path.parent_path() / kMarksFileName][markKey(edit.path, edit.part)] = edit.marks;
    std::vector<FileChange> changes;
    for (auto& [file, marks] : byFile) {
        const std::optional<std::string> before = readIfThere(file);
        marks.merge(parseMarks(before, file));
        if (const auto after = writtenMarks(marks); after != before) changes.emplace_back(file, before, after);
    }
    return changes;
}

}  // namespace danlu
