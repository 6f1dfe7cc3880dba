#include <algorithm>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/rows.h"
#include "dataset/manifest/syntax/json_entries.h"
#include "dataset/manifest/syntax/json_parts.h"

namespace danlu {
namespace {

/// FastVideo and diffusion-pipe give a list of captions, of which the first is shown and edited.
std::string textOf(const Json& value) {
    const Json& first = value.is_array() && !value.empty() ? value.front() : value;
    if (first.is_number()) return first.dump();
    return first.is_string() ? first.get<std::string>() : "";
}

std::vector<std::string> keysWithValues(const Json& entry) {
    std::vector<std::string> keys;
    for (const auto& member : entry.items()) {
        // A mixed dataset's images have a null "video".
        if (!member.value().is_null()) keys.push_back(member.key());
    }
    return keys;
}

std::vector<std::string> textsAfterFirst(const Json& value) {
    std::vector<std::string> texts;
    if (value.is_array() && !value.empty())
        std::transform(value.begin() + 1, value.end(), std::back_inserter(texts), textOf);
    return texts;
}

/// Takes the values of an object's known keys, and tells the table of the others.
Row rowOfObject(Table& table, const Json& entry) {
    const std::vector<std::string> keys = keysWithValues(entry);
    Columns columns = findColumns(keys);
    Row row = rowOf(columns, [&](std::size_t column) { return textOf(entry.at(keys[column])); });
    table.unusedColumns.merge(columns.unused);
    if (!columns.caption) return row;
    row.furtherCaptions = textsAfterFirst(entry.at(keys[*columns.caption]));
    if (table.captionKey.empty()) table.captionKey = keys[*columns.caption];
    if (table.format.empty() && columns.path) table.format = columns.format;
    return row;
}

void addRow(Table& table, const JsonEntry& entry, const fs::path& file) {
    Row row = entry.value.is_object() ? rowOfObject(table, entry.value) : Row();
    row.number = entry.number;
    row.written = entry.written;
    if (!entry.value.is_object()) row.fault = Message{"row_not_json", {{"path", file.string()}, {"row", entry.number}}};
    if (row.path.empty() && entry.value.contains("latent_path")) {
        throw InputError("manifest_preprocessed", {{"path", file.string()}});
    }
    table.rows.push_back(std::move(row));
    checkItemCount(table.rows.size(), file);
}

/// diffusion-pipe's captions.json, {"a.mp4": ["..."]}, or kohya's metadata, {"a": {"caption": "..."}}.
bool isKeyedByFile(const Json& document) {
    if (!document.is_object() || document.empty()) return false;
    for (const auto& [key, value] : document.items()) {
        if (mediaKind(key) != MediaKind::None) return true;
    }
    return std::ranges::all_of(document, [](const Json& value) { return value.contains("caption"); });
}

Table parseKeyed(std::string_view object, const fs::path& file) {
    Table table{.format = "keyed", .isKeyed = true};
    const std::vector<std::string_view> parts = partsOf(object);
    checkItemCount(parts.size() / 2, file);
    for (std::size_t index = 0; index + 1 < parts.size(); index += 2) {
        const Json value = Json::parse(parts[index + 1], nullptr, true, true);
        Row row = value.is_object() ? rowOfObject(table, value)
                                    : Row{.caption = textOf(value), .furtherCaptions = textsAfterFirst(value)};
        row.number = static_cast<int>(index / 2 + 1);
        row.path = Json::parse(parts[index]);
        row.written = parts[index + 1];
        table.rows.push_back(std::move(row));
    }
    if (table.captionKey.empty()) table.captionKey = "caption";
    return table;
}

Rewrite rewriteValue(std::string_view value, const std::string& literal) {
    if (!value.starts_with('[')) return {value, literal};
    const std::vector<std::string_view> captions = partsOf(value);
    return captions.empty() ? Rewrite(value, "[" + literal + "]") : Rewrite(captions.front(), literal);
}

}  // namespace

Table parseJson(std::string_view text, const fs::path& file) {
    Table table;
    const int faultyLine = forEachJsonEntry(text, isKeyedByFile, [&](const JsonEntry& entry) {
        if (entry.written.size() == text.size() && isKeyedByFile(entry.value)) {
            table = parseKeyed(text, file);
        } else {
            addRow(table, entry, file);
        }
    });
    if (!table.format.empty()) return table;
    // Some lines in the middle of a damaged document may be JSON by themselves.
    if (faultyLine > 0 && (table.rows.empty() || (table.rows.front().fault && table.rows.back().fault))) {
        throw InputError("manifest_syntax", {{"path", file.string()}, {"line", faultyLine}, {"language", "JSON"}});
    }
    throw InputError("manifest_columns_missing", {{"path", file.string()}});
}

Rewrite rewriteJsonCaption(const Row& row, const Table& table) {
    // Python escapes all but ASCII unless told otherwise, and the file should stay as its maker left it.
    const bool escapes = row.written.find("\\u") != std::string::npos;
    const std::string literal = Json(row.caption).dump(-1, ' ', escapes, Json::error_handler_t::replace);
    if (table.isKeyed && !row.written.starts_with('{')) return rewriteValue(row.written, literal);
    const std::vector<std::string> keys = keysWithValues(Json::parse(row.written, nullptr, true, true));
    const std::optional<std::size_t> column = findColumns(keys).caption;
    const std::string_view value = writtenValue(row.written, column ? keys[*column] : table.captionKey);
    if (!value.empty()) return rewriteValue(value, literal);
    const std::string member = toLine(table.captionKey) + ": " + literal;
    const std::vector<std::string_view> parts = partsOf(row.written);
    if (parts.empty()) return {row.written, "{" + member + "}"};
    return {parts.back().substr(parts.back().size()), ", " + member};
}

}  // namespace danlu
