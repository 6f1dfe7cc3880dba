#include "dataset/manifest/syntax/csv_reader.h"

#include <csv.h>

#include <algorithm>
#include <memory>

#include "base/text_files.h"

namespace danlu {
namespace {

/// The first record of the text; nothing if its quotes are out of place.
std::optional<CsvRecord> firstRecord(std::string_view text, char delimiter, char quote) {
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
    csv_set_delim(&parser, delimiter);
    csv_set_quote(&parser, quote);
    csv_set_space_func(&parser, [](unsigned char character) { return static_cast<int>(character == ' '); });
    csv_set_blk_size(&parser, 4096);
    struct Progress {
        CsvRecord record;
        bool hasEnded = false;
    } progress;
    const auto onField = [](void* bytes, std::size_t size, void* state) {
        static_cast<Progress*>(state)->record.fields.emplace_back(static_cast<const char*>(bytes), size);
    };
    const auto onRecord = [](int, void* state) { static_cast<Progress*>(state)->hasEnded = true; };

    // The library does not say where a field stood, which an edit must know, so it is fed up to each possible end.
    const std::string ends{delimiter, '\n'};
    CsvRecord& record = progress.record;
    for (std::size_t fed = 0, fieldStart = 0; !progress.hasEnded;) {
        const std::size_t end = std::min(text.find_first_of(ends, fed), text.size());
        const std::string_view piece = text.substr(fed, end + 1 - fed);
        if (csv_parse(&parser, piece.data(), piece.size(), onField, onRecord, &progress) != piece.size()) return {};
        if (end == text.size()) {
            if (csv_fini(&parser, onField, onRecord, &progress) != 0) return {};
            progress.hasEnded = true;
        }
        if (record.fields.empty() && progress.hasEnded) record.fields.emplace_back();
        fed = end + 1;
        if (record.fields.size() == record.written.size()) continue;
        record.written.push_back(text.substr(fieldStart, end - fieldStart));
        fieldStart = fed;
    }
    return std::move(record);
}

}  // namespace

bool CsvRecord::isBlankFrom(std::size_t field) const {
    return std::all_of(fields.begin() + static_cast<std::ptrdiff_t>(std::min(field, fields.size())), fields.end(),
                       [](const std::string& each) { return trimmed(each).empty(); });
}

std::optional<CsvReader> CsvReader::belowHeader(std::string_view text,
                                                const std::function<bool(const std::vector<std::string>&)>& isHeader) {
    constexpr int kMostLinesAboveHeader = 100;
    constexpr std::size_t kLongestHeader = 1 << 16;
    for (int line = 1; line <= kMostLinesAboveHeader && !text.empty(); ++line) {
        const std::string_view first = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(first.size() + 1, text.size()));
        for (const char delimiter : {',', ';', '\t', '|'}) {
            std::vector<std::string> header = CsvReader(first.substr(0, kLongestHeader), delimiter, line).take().fields;
            while (!header.empty() && trimmed(header.back()).empty()) header.pop_back();
            if (!isHeader(header)) continue;
            CsvReader reader(text, delimiter, line + 1);
            reader.m_header = std::move(header);
            return reader;
        }
    }
    return std::nullopt;
}

std::optional<CsvRecord> CsvReader::next() {
    while (!m_rest.empty()) {
        CsvRecord record = take();
        const bool isHeader = std::ranges::equal(record.fields, m_header, {}, trimmed, trimmed);
        if (!record.isBlankFrom(0) && !isHeader) return record;
    }
    return std::nullopt;
}

CsvRecord CsvReader::take() {
    std::optional<CsvRecord> record = firstRecord(m_rest, m_delimiter, '"');
    if (!record) {
        record = firstRecord(m_rest, m_delimiter, '\0').value();
        record->hasOpenQuote =
            std::ranges::count(record->from(0), '"') % 2 == 1 &&
            std::ranges::any_of(record->fields, [](const std::string& field) { return field.rfind('"') == 0; });
    }
    const std::string_view whole = record->from(0);
    record->line = m_line;
    m_line += 1 + static_cast<int>(std::ranges::count(whole, '\n'));
    m_rest.remove_prefix(std::min(whole.size() + 1, m_rest.size()));
    return std::move(*record);
}

}  // namespace danlu
