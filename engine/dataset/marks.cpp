#include "dataset/marks.h"

#include <map>
#include <unordered_map>

#include "dataset/item_name.h"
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
        for (const auto& [name, entry] : document.at("items").items()) {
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

}  // namespace

MarkEdit MarkEdit::of(const DatasetItem& item) {
    return {item.path, item.marks, partOf(item)};
}

std::string markKey(const fs::path& file, const std::string& part) {
    return keyOf(file) + part;
}

void readMarks(Dataset& dataset) {
    std::unordered_map<std::string, MarksByName> byFolder;
    for (DatasetItem& item : dataset.items) {
        if (item.path.empty()) continue;
        const auto [folder, isNew] = byFolder.try_emplace(item.path.parent_path().native());
        try {
            if (isNew) {
                const fs::path file = item.path.parent_path() / kMarksFileName;
                folder->second = parseMarks(readIfThere(file), file);
            }
        } catch (const InputError& error) {
            dataset.notes.push_back(error.message());
        }
        if (folder->second.empty()) continue;
        if (const auto found = folder->second.find(markKey(item.path, partOf(item))); found != folder->second.end()) {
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
