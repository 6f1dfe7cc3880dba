#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

struct CsvRecord {
    int line = 0;
    std::vector<std::string> fields;
    /// Each field within the text, with its quotes.
    std::vector<std::string_view> written;
    bool hasOpenQuote = false;

    /// As written, from this field to the record's end.
    [[nodiscard]] std::string_view from(std::size_t field) const {
        return {written.at(field).begin(), written.back().end()};
    }
    [[nodiscard]] bool isBlankFrom(std::size_t field) const;
};

/// Reads records with libcsv. Where one breaks RFC 4180, its quotes count as text, so that it costs no other row.
class CsvReader {
public:
    CsvReader(std::string_view text, char delimiter, int line) : m_rest(text), m_delimiter(delimiter), m_line(line) {}

    /// A reader for the rows below the first line that `isHeader` under some delimiter, which skips titles.
    static std::optional<CsvReader> belowHeader(std::string_view text,
                                                const std::function<bool(const std::vector<std::string>&)>& isHeader);

    /// Skips empty rows and copies of the header, as files that were joined have. Nothing at the end.
    std::optional<CsvRecord> next();

    [[nodiscard]] const std::vector<std::string>& header() const { return m_header; }
    [[nodiscard]] char delimiter() const { return m_delimiter; }

private:
    CsvRecord take();

    std::string_view m_rest;
    char m_delimiter;
    int m_line;
    std::vector<std::string> m_header;
};

}  // namespace danlu
