#include <algorithm>

#include "dataset/manifest/json_entries.h"
#include "dataset/manifest/json_parts.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/rows.h"
#include "dataset/text.h"
#include "job/error.h"

namespace danlu {
namespace {

/// FastVideo gives a list of captions, of which the first is used.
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

void addRow(Table& table, const Json& entry, std::string_view written, int number, const fs::path& file) {
    Row& row = table.rows.emplace_back(Row{.number = number, .written = written});
    checkItemCount(table.rows.size(), file);
    if (!entry.is_object()) {
        row.fault = Message{"row_not_json", {{"path", file.string()}, {"row", number}}};
        return;
    }
    const std::vector<std::string> keys = keysWithValues(entry);
    const Columns columns = findColumns(keys);
    if (!columns.path && entry.contains("latent_path")) {
        throw InputError("manifest_preprocessed", {{"path", file.string()}});
    }
    if (columns.path) row.path = textOf(entry.at(keys[*columns.path]));
    if (columns.caption) row.caption = textOf(entry.at(keys[*columns.caption]));
    if (columns.speaker) row.speaker = trimmed(textOf(entry.at(keys[*columns.speaker])));
    if (!columns.path || !columns.caption || !table.format.empty()) return;
    table.format = columns.format;
    table.captionKey = keys[*columns.caption];
}

}  // namespace

Table parseJson(std::string_view text, const fs::path& file) {
    Table table;
    const int faultyLine = forEachJsonEntry(
        text, [](const Json&) { return false; },
        [&](const JsonEntry& entry) { addRow(table, entry.value, entry.written, entry.number, file); });
    if (!table.format.empty()) return table;
    if (faultyLine > 0 && std::ranges::all_of(table.rows, [](const Row& row) { return row.fault.has_value(); })) {
        throw InputError("manifest_syntax", {{"path", file.string()}, {"line", faultyLine}, {"language", "JSON"}});
    }
    throw InputError("manifest_columns_missing", {{"path", file.string()}});
}

Rewrite rewriteJsonCaption(const Row& row, const Table& table) {
    // Python escapes all but ASCII unless told otherwise, and the file should stay as its maker left it.
    const bool escapes = row.written.find("\\u") != std::string::npos;
    const std::string literal = Json(row.caption).dump(-1, ' ', escapes, Json::error_handler_t::replace);
    const std::vector<std::string> keys = keysWithValues(Json::parse(row.written, nullptr, true, true));
    const std::optional<std::size_t> column = findColumns(keys).caption;
    const std::string_view value = writtenValue(row.written, column ? keys[*column] : table.captionKey);
    if (value.starts_with('[')) {
        const std::vector<std::string_view> captions = partsOf(value);
        return captions.empty() ? Rewrite(value, "[" + literal + "]") : Rewrite(captions.front(), literal);
    }
    if (!value.empty()) return {value, literal};
    const std::string member = toLine(table.captionKey) + ": " + literal;
    const std::vector<std::string_view> parts = partsOf(row.written);
    if (parts.empty()) return {row.written, "{" + member + "}"};
    return {parts.back().substr(parts.back().size()), ", " + member};
}

}  // namespace danlu
