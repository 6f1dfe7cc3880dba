#include <algorithm>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/rows.h"
#include "dataset/manifest/syntax/csv_reader.h"
#include "dataset/manifest/syntax/json_entries.h"

namespace danlu {
namespace {

std::optional<Message> faultOf(const CsvRecord& record, std::size_t width, const fs::path& file) {
    if (!record.hasOpenQuote && record.isBlankFrom(width)) return std::nullopt;
    const Json where{{"path", file.string()}, {"row", record.line}};
    return record.hasOpenQuote ? Message{"row_quote_open", where} : Message{"row_too_wide", where};
}

Row toRow(const CsvRecord& record, std::size_t width, const Columns& columns, const fs::path& file) {
    const std::size_t count = record.fields.size();
    Row row = rowOf(columns, [&](std::size_t column) { return column < count ? record.fields[column] : ""; });
    row.number = record.line;
    row.fault = faultOf(record, width, file);
    const std::size_t caption = *columns.caption;
    if (caption >= count) {
        row.written = record.written.back().substr(record.written.back().size());
        row.missingFields = static_cast<int>(caption + 1 - count);
        return row;
    }
    row.written = record.written[caption];
    if (row.fault && !record.hasOpenQuote && caption + 1 == width && !trimmed(row.written).starts_with('"')) {
        // Typed without quotes; in the last column, its commas can mean nothing else.
        row.caption = row.written = record.from(caption);
        row.fault.reset();
    }
    return row;
}

void requireOnce(const std::vector<std::string>& header, const std::string& name, const fs::path& file) {
    if (std::ranges::count(header, name) == 1) return;
    throw InputError("manifest_column_twice", {{"path", file.string()}, {"column", name}});
}

/// Columns without a name, such as the index that pandas writes, are passed over.
Json objectOf(const std::vector<std::string>& header, const std::vector<std::string>& fields) {
    Json object = Json::object();
    for (std::size_t column = 0; column < std::min(header.size(), fields.size()); ++column) {
        std::string name(trimmed(header[column]));
        if (name == "问题") name = "question";
        if (name == "答案" || name == "回答") name = "answer";
        if (!name.empty()) object[name] = fields[column];
    }
    return object;
}

}  // namespace

std::optional<Table> parseCsv(std::string_view text, const fs::path& file) {
    Columns columns;
    std::optional<CsvReader> reader = CsvReader::belowHeader(text, [&](const std::vector<std::string>& names) {
        columns = findColumns(names);
        return columns.path && columns.caption;
    });
    if (!reader) return std::nullopt;
    const std::vector<std::string>& header = reader->header();
    for (const std::size_t column : {*columns.path, *columns.caption}) requireOnce(header, header[column], file);
    Table table{.format = columns.format, .delimiter = reader->delimiter(), .unusedColumns = columns.unused};
    while (const std::optional<CsvRecord> record = reader->next()) {
        table.rows.push_back(toRow(*record, header.size(), columns, file));
        checkItemCount(table.rows.size(), file);
    }
    return table;
}

void forEachCsvEntry(std::string_view text, const fs::path& file, const std::function<bool(const Json&)>& isRow,
                     const std::function<void(const JsonEntry&)>& visit) {
    std::optional<CsvReader> reader = CsvReader::belowHeader(
        text, [&](const std::vector<std::string>& names) { return isRow(objectOf(names, names)); });
    if (!reader) return;
    const std::vector<std::string>& header = reader->header();
    for (const std::string& name : header) {
        if (!name.empty()) requireOnce(header, name, file);
    }
    bool isInBrokenCell = false;
    while (std::optional<CsvRecord> record = reader->next()) {
        // The further lines of a cell whose quotes are broken would pass for rows.
        if (isInBrokenCell) {
            record->hasOpenQuote = true;
            isInBrokenCell = std::ranges::count(record->from(0), '"') % 2 == 0;
        } else {
            isInBrokenCell = record->hasOpenQuote;
        }
        visit({objectOf(header, record->fields), record->from(0), record->line, record->line,
               faultOf(*record, header.size(), file)});
    }
}

Rewrite rewriteCsvCaption(const Row& row, const Table& table) {
    std::string field(row.missingFields, table.delimiter);
    const bool isPlain = row.caption.find_first_of(std::string{table.delimiter, '"', '\n'}) == std::string::npos;
    if (isPlain && !trimmed(row.written).starts_with('"')) return {row.written, field + row.caption};
    field += '"';
    for (const char character : row.caption) field.append(character == '"' ? 2 : 1, character);
    return {row.written, field + '"'};
}

}  // namespace danlu
