#include <algorithm>

#include "dataset/manifest/listing.h"
#include "dataset/manifest/rows.h"
#include "dataset/text.h"
#include "job/error.h"

namespace danlu {
namespace {

struct Record {
    int line = 0;
    std::vector<std::string> fields;
    std::string_view tail;   ///< The text as written, from the field that `Reader::next` was asked for.
    std::string_view field;  ///< That field alone; if the record ends before it, nothing at its end.
    bool hasOpenQuote = false;
};

/// RFC 4180, and what people type by hand. Where a strict reader would run on into the following rows, a stray quote
/// here is text, and stays within its row.
class Reader {
public:
    Reader(std::string_view text, char delimiter, int line) : m_rest(text), m_ends{delimiter, '\n'}, m_line(line) {}

    [[nodiscard]] bool atEnd() const { return m_rest.empty(); }

    Record next(std::size_t tailField = 0) {
        Record record{.line = m_line};
        const std::string_view start = m_rest;
        for (bool more = true; more;) {
            if (record.fields.size() == tailField) record.tail = m_rest;
            std::optional<std::string> field = quotedField();
            record.fields.push_back(field ? std::move(*field) : plainField(record));
            if (record.fields.size() <= tailField) record.field = m_rest.substr(0, 0);
            if (record.fields.size() == tailField + 1)
                record.field = record.tail.substr(0, record.tail.size() - m_rest.size());
            more = m_rest.starts_with(m_ends.front());
            if (!atEnd()) m_rest.remove_prefix(1);
        }
        if (!record.tail.empty()) record.tail.remove_suffix(m_rest.size());
        m_line += static_cast<int>(std::ranges::count(start.substr(0, start.size() - m_rest.size()), '\n'));
        return record;
    }

private:
    std::optional<std::string> quotedField() {
        std::size_t at = m_rest.find_first_not_of(' ');
        if (at == std::string::npos || m_rest[at] != '"') return std::nullopt;
        std::string field;
        while (true) {
            const std::size_t quote = m_rest.find('"', at + 1);
            if (quote == std::string::npos) return std::nullopt;
            field += m_rest.substr(at + 1, quote - at - 1);
            at = quote + 1;
            if (!m_rest.substr(at).starts_with('"')) break;
            field += '"';
        }
        at = std::min(m_rest.find_first_not_of(' ', at), m_rest.size());
        if (at < m_rest.size() && m_ends.find(m_rest[at]) == std::string::npos) return std::nullopt;
        m_rest.remove_prefix(at);
        return field;
    }

    std::string plainField(Record& record) {
        const std::string_view field = m_rest.substr(0, m_rest.find_first_of(m_ends));
        if (trimmed(field).starts_with('"')) {
            record.hasOpenQuote |= std::ranges::count(m_rest.substr(0, m_rest.find('\n')), '"') == 1;
        }
        m_rest.remove_prefix(field.size());
        return std::string(field);
    }

    std::string_view m_rest;
    std::string m_ends;
    int m_line;
};

bool isBlank(std::span<const std::string> fields) {
    return std::ranges::all_of(fields, [](const std::string& field) { return trimmed(field).empty(); });
}

struct Layout {
    std::vector<std::string> header;
    std::size_t path = 0;
    std::size_t caption = 0;
    std::optional<std::size_t> speaker;
};

Row toRow(Record record, const Layout& layout, const fs::path& file) {
    const std::size_t width = layout.header.size();
    const bool hasExtra = record.fields.size() > width && !isBlank(std::span(record.fields).subspan(width));
    const auto missing = std::max<std::ptrdiff_t>(layout.caption + 1 - record.fields.size(), 0);
    record.fields.resize(width);
    Row row{.number = record.line, .path = record.fields[layout.path], .caption = record.fields[layout.caption]};
    row.written = record.field;
    if (layout.speaker) row.speaker = trimmed(record.fields[*layout.speaker]);
    row.missingFields = static_cast<int>(missing);
    const auto where = [&] { return Json{{"path", file.string()}, {"row", record.line}}; };
    if (record.hasOpenQuote) {
        row.fault = Message{"row_quote_open", where()};
    } else if (hasExtra && layout.caption + 1 == width && !trimmed(record.tail).starts_with('"')) {
        row.caption = record.tail;  // Typed without quotes; in the last column, its commas can mean nothing else.
        row.written = record.tail.substr(0, record.tail.find_last_not_of('\n') + 1);
    } else if (hasExtra) {
        row.fault = Message{"row_too_wide", where()};
    }
    return row;
}

std::vector<Row> readRows(Reader& reader, const Layout& layout, const fs::path& file) {
    for (const std::size_t column : {layout.path, layout.caption}) {
        if (std::ranges::count(layout.header, layout.header[column]) == 1) continue;
        throw InputError("manifest_column_twice", {{"path", file.string()}, {"column", layout.header[column]}});
    }
    std::vector<Row> rows;
    while (!reader.atEnd()) {
        Record record = reader.next(layout.caption);
        // Files that were joined repeat their header.
        if (isBlank(record.fields) || record.fields == layout.header) continue;
        rows.push_back(toRow(std::move(record), layout, file));
        checkItemCount(rows.size(), file);
    }
    return rows;
}

}  // namespace

std::optional<Table> parseCsv(std::string_view text, const fs::path& file) {
    // The header is the first line with both columns. That skips titles, and tells the delimiter.
    constexpr int kMostLinesAboveHeader = 100;
    constexpr std::size_t kLongestHeader = 1 << 16;
    for (int line = 1; line <= kMostLinesAboveHeader && !text.empty(); ++line) {
        const std::string_view first = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(first.size() + 1, text.size()));
        for (const char delimiter : {',', ';', '\t', '|'}) {
            std::vector<std::string> header = Reader(first.substr(0, kLongestHeader), delimiter, line).next().fields;
            const Columns columns = findColumns(header);
            if (!columns.path || !columns.caption) continue;
            while (trimmed(header.back()).empty()) header.pop_back();
            Reader reader(text, delimiter, line + 1);
            return Table{columns.format,
                         readRows(reader, {header, *columns.path, *columns.caption, columns.speaker}, file), delimiter};
        }
    }
    return std::nullopt;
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
