#include "dataset/manifest/texts.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "dataset/limits.h"
#include "dataset/manifest/conversation.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/json_entries.h"
#include "dataset/manifest/listing.h"
#include "dataset/text.h"
#include "job/error.h"

namespace danlu {
namespace {

bool isDocumentFile(const fs::path& file) {
    return extensionOf(file) == ".txt" || extensionOf(file) == ".md";
}

bool isJsonFile(const fs::path& file) {
    return extensionOf(file) == ".json" || extensionOf(file) == ".jsonl" || extensionOf(file) == ".ndjson";
}

bool describesDataset(const fs::path& file) {
    const std::string stem = lowerCase(file.stem().string());
    return stem == "readme" || stem == "license" || stem == "licence" || stem == "dataset_info" ||
           stem == "dataset_infos";
}

/// It names a row in the marks file, so it must never change.
std::uint64_t checksumOf(const std::vector<Turn>& turns) {
    std::uint64_t sum = 0;
    for (const Turn& turn : turns) sum = XXH64(turn.text.data(), turn.text.size(), sum + static_cast<int>(turn.role));
    return sum;
}

void setTurns(DatasetItem& item, std::vector<Turn> turns) {
    constexpr std::size_t kShownCharacters = 160;
    const auto first = std::ranges::find_if(
        turns, [](const Turn& turn) { return turn.role != Turn::Role::System && !trimmed(turn.text).empty(); });
    item.caption = beginningOf(trimmed(first->text), kShownCharacters);
    item.contentHash = checksumOf(turns);
    item.turns = std::move(turns);
}

Dataset listDocument(const fs::path& file) {
    DatasetItem item{.path = file};
    try {
        std::string text = readText(file, kMostManifestBytes);
        if (trimmed(text).empty()) throw InputError("document_empty", {{"path", file.string()}});
        setTurns(item, {{Turn::Role::Document, std::move(text)}});
    } catch (const InputError& error) {
        item.problems.push_back(error.message());
    }
    Dataset dataset{.format = "documents", .medium = Medium::Text};
    dataset.items.push_back(std::move(item));
    return dataset;
}

/// A list of clips whose column has an odd name should be told so, not be trained as text.
bool namesMediaFile(const Json& row) {
    return row.is_object() && std::ranges::any_of(row, [](const Json& value) {
               if (!value.is_string()) return false;
               const auto& text = value.get_ref<const std::string&>();
               return text.size() < 256 && text.find('\n') == std::string::npos && mediaKind(text) != MediaKind::None;
           });
}

DatasetItem toTextItem(const JsonEntry& entry, const fs::path& file) {
    DatasetItem item{.path = file, .captionPlace = {file, entry.number - 1}};
    try {
        if (!entry.value.is_object()) throw InputError("row_not_object");
        setTurns(item, turnsOf(entry.value));
    } catch (const InputError& error) {
        Message& problem = item.problems.emplace_back(error.message());
        const Json where{{"path", file.string()}, {"line", entry.line}, {"row", entry.number}};
        problem.arguments.update(where);
        problem.arguments["place"] =
            entry.line == entry.number ? Message{"place.line", where} : Message{"place.entry", where};
        item.caption = beginningOf(entry.written, 160);
        item.contentHash = XXH64(entry.written.data(), entry.written.size(), 0);
    }
    return item;
}

/// By content, so that a mark stays with its row when others are added or removed.
void nameRows(std::vector<DatasetItem>& items) {
    std::unordered_map<std::size_t, int> seen;
    for (DatasetItem& item : items) {
        std::array<char, 16> digits{};
        std::string& name = item.captionPlace.name;
        name.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), item.contentHash, 16).ptr);
        if (const int copy = ++seen[item.contentHash]; copy > 1) name += "-" + std::to_string(copy);
    }
}

std::optional<Dataset> listRows(const fs::path& file) {
    std::string text = readText(file, kMostManifestBytes);
    blankOutFences(text);
    Dataset dataset{.medium = Medium::Text};
    std::size_t namingMedia = 0;
    // {"conversations": [...]} may hold one conversation's messages, or whole conversations.
    const auto isRow = [](const Json& object) {
        const auto holdsConversations = [](const Json& list) {
            return list.is_array() && !list.empty() && !textFormatOf(list[0]).empty() &&
                   textFormatOf(list[0]) != "documents";
        };
        return !textFormatOf(object).empty() && std::ranges::none_of(object, holdsConversations);
    };
    const int faultyLine = forEachJsonEntry(text, isRow, [&](const JsonEntry& entry) {
        dataset.items.push_back(toTextItem(entry, file));
        checkItemCount(dataset.items.size(), file);
        if (dataset.format.empty()) dataset.format = textFormatOf(entry.value);
        if (namesMediaFile(entry.value)) ++namingMedia;
    });
    if (dataset.items.empty() && faultyLine > 0 && !trimmed(text).empty()) {
        throw InputError("manifest_syntax", {{"path", file.string()}, {"line", faultyLine}, {"language", "JSON"}});
    }
    if (dataset.format.empty() || (dataset.format == "documents" && 2 * namingMedia > dataset.items.size()))
        return std::nullopt;
    nameRows(dataset.items);
    return dataset;
}

}  // namespace

std::optional<Dataset> listTextFile(const fs::path& file) {
    if (isDocumentFile(file)) return listDocument(file);
    return isJsonFile(file) ? listRows(file) : std::nullopt;
}

Dataset listTextFiles(std::span<const fs::path> files, const fs::path& folder) {
    std::vector<fs::path> candidates;
    std::int64_t bytes = 0;
    for (const fs::path& file : files) {
        if (!(isDocumentFile(file) || isJsonFile(file)) || describesDataset(file)) continue;
        candidates.push_back(file);
        std::error_code error;
        const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
        if (!error && size <= kMostManifestBytes) bytes += size;
    }
    if (bytes > kMostTextBytes)
        throw InputError("texts_too_large", {{"path", folder.string()}, {"limit", kMostTextBytes}});

    Dataset whole{.medium = Medium::Text};
    std::vector<fs::path> others;
    for (const fs::path& file : candidates) {
        std::optional<Dataset> part;
        try {
            part = listTextFile(file);
            if (!part) others.push_back(file);
        } catch (const InputError& error) {
            whole.notes.push_back(error.message());
        }
        if (!part) continue;
        whole.format = whole.format.empty() || whole.format == part->format ? part->format : "mixed";
        append(whole, std::move(*part), folder);
    }
    if (!others.empty())
        whole.notes.push_back(Message{"texts_unread", {{"count", others.size()}, {"names", someNames(others)}}});
    return whole;
}

}  // namespace danlu
