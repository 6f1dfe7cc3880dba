#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/rows.h"

// Lists of recordings that have no header, and in which quotes are text.

namespace danlu {
namespace {

using Fields = std::vector<std::string_view>;

/// The bars of a tag, such as CosyVoice's <|zh|>, are text.
std::size_t findDelimiter(std::string_view line, char delimiter) {
    std::size_t at = line.find(delimiter);
    while (at != std::string::npos && at > 0 && line.substr(at - 1).starts_with("<|")) {
        const std::size_t end = line.find('|', at + 1);
        if (end == std::string::npos || !line.substr(end).starts_with("|>")) break;
        at = line.find(delimiter, end + 1);
    }
    return at;
}

/// The last of `most` fields takes the rest of the line.
Fields fieldsOf(std::string_view line, char delimiter, std::size_t most) {
    Fields fields;
    for (std::size_t at = 0; fields.size() + 1 < most && (at = findDelimiter(line, delimiter)) != std::string::npos;) {
        fields.push_back(line.substr(0, at));
        line.remove_prefix(at + 1);
    }
    fields.push_back(line);
    return fields;
}

bool isInQuotes(std::string_view field) {
    return field.size() > 1 && field.starts_with('"') && field.ends_with('"');
}

/// A spreadsheet that has saved the list gives itself away by quoting the id too, or by doubling the quotes inside.
std::string withoutSpreadsheetQuotes(std::string_view field, bool isIdQuoted) {
    if (!isInQuotes(field) || !(isIdQuoted || field.find("\"\"") != std::string::npos)) return std::string(field);
    std::string text;
    for (std::size_t at = 1; at + 1 < field.size(); ++at) {
        text += field[at];
        if (field[at] != '"') continue;
        ++at;
        if (field[at] != '"' || at + 1 == field.size()) return std::string(field);
    }
    return text;
}

/// "ZH", "en", "yue", "all_zh".
bool isLanguageCode(std::string_view field) {
    const std::string code = lowerCase(trimmed(field));
    return code.size() >= 2 && code.size() <= 8 &&
           code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string::npos;
}

/// Speakers are numbers, or short names that recur. A sentence in one column is much like its copy in the other.
bool holdsSpeakers(const std::vector<Fields>& sample, std::size_t column) {
    constexpr std::size_t kLongestName = 32;
    std::set<std::string_view> names;
    bool areNumbers = true;
    for (const Fields& fields : sample) {
        const std::string_view name = trimmed(fields[column]);
        if (name.empty() || name.size() > kLongestName || name == trimmed(fields[3 - column])) return false;
        areNumbers &= name.find_first_not_of("0123456789") == std::string::npos;
        names.insert(name);
    }
    return (areNumbers && isRecording(trimmed(sample[0][0]))) || names.size() * 2 <= sample.size();
}

struct ListLayout {
    std::string format;
    char delimiter = '|';
    std::size_t width = 2;
    std::size_t transcript = 1;
    std::optional<std::size_t> speaker;
    std::size_t usedWidth = width;
};

/// LJSpeech's third field says what its second does. A duration, a language or a mood is far shorter.
bool restatesSecondField(const std::vector<Fields>& sample) {
    std::size_t second = 0;
    std::size_t third = 0;
    for (const Fields& fields : sample) {
        const std::string_view text = trimmed(fields[2]);
        if (text.empty()) continue;
        second += fields[1].size();
        if (text.find_first_not_of("0123456789.,:-") != std::string::npos) third += text.size();
    }
    return 3 * third >= 2 * second;
}

/// Bert-VITS2 and others add fields after the text. A bar that only some rows have is part of their text.
std::size_t widthOfMostRows(const std::vector<Fields>& sample, char delimiter) {
    std::map<std::size_t, std::size_t> counts;
    for (const Fields& fields : sample) ++counts[3 + fieldsOf(fields[3], delimiter, SIZE_MAX).size()];
    for (const auto& [width, count] : counts) {
        if (2 * count > sample.size()) return width;
    }
    return 4;
}

/// Goes by most of the first lines, so that a damaged one stays that line's problem.
std::optional<ListLayout> recogniseLayout(std::span<const Line> lines, char delimiter) {
    constexpr std::size_t kMostFields = 4;
    lines = lines.first(std::min<std::size_t>(lines.size(), 200));
    std::array<std::vector<Fields>, kMostFields + 1> byWidth;
    for (const Line& line : lines) {
        Fields fields = fieldsOf(line.text, delimiter, kMostFields);
        const std::string_view name = trimmed(fields.front());
        if (isVisual(name) && fields.size() > 1) return std::nullopt;
        // Tabs are too common to go by alone.
        if (name.empty() || (delimiter == '\t' && !isRecording(name))) continue;
        byWidth.at(fields.size()).push_back(std::move(fields));
    }
    const auto& sample = *std::ranges::max_element(std::span(byWidth).subspan(2), {}, &std::vector<Fields>::size);
    if (sample.empty() || sample.size() < byWidth[1].size()) return std::nullopt;
    const std::size_t width = sample.front().size();
    if (width == 2) return ListLayout{"filelist", delimiter};
    if (width == 4) {
        const auto endsInDelimiter = [](const Fields& fields) {
            return trimmed(fields[3]).empty() && !isLanguageCode(fields[2]);
        };
        if (std::ranges::all_of(sample, endsInDelimiter)) return ListLayout{"ljspeech", delimiter, 4, 2};
        const auto coded =
            std::ranges::count_if(sample, [](const Fields& fields) { return isLanguageCode(fields[2]); });
        if (2 * coded <= std::ssize(sample)) return std::nullopt;
        return ListLayout{"gpt-sovits", delimiter, widthOfMostRows(sample, delimiter), 3, 1, 4};
    }
    if (holdsSpeakers(sample, 1) && (restatesSecondField(sample) || !holdsSpeakers(sample, 2)))
        return ListLayout{"filelist", delimiter, 3, 2, 1};
    if (holdsSpeakers(sample, 2)) return ListLayout{"filelist", delimiter, 3, 1, 2};
    return restatesSecondField(sample) ? ListLayout{"ljspeech", delimiter, 3, 2}
                                       : ListLayout{"filelist", delimiter, 3, 1, std::nullopt, 2};
}

Row toPlainRow(const Line& line, const ListLayout& layout, const fs::path& file) {
    const Fields fields = fieldsOf(line.text, layout.delimiter, layout.width);
    const auto valueOf = [&](std::size_t column) {
        return withoutSpreadsheetQuotes(trimmed(fields[column]), isInQuotes(fields[0]));
    };
    Row row{.number = line.number, .path = valueOf(0)};
    std::size_t column = layout.transcript;
    // LJSpeech's third field spells out numbers and abbreviations, and home-made lists leave it empty.
    if (layout.format == "ljspeech" && (fields.size() < 3 || valueOf(2).empty())) column = 1;
    if (column >= fields.size()) {
        row.fault = Message{"row_too_narrow", {{"path", file.string()}, {"row", line.number}, {"count", layout.width}}};
        return row;
    }
    row.written = fields[column];
    row.caption = valueOf(column);
    if (layout.speaker && *layout.speaker < fields.size()) row.speaker = valueOf(*layout.speaker);
    return row;
}

}  // namespace

std::vector<Line> linesOf(std::string_view text, const fs::path& file) {
    std::vector<Line> lines;
    for (int number = 1; !text.empty(); ++number) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (!trimmed(line).empty()) lines.push_back({number, line});
        checkItemCount(lines.size(), file);
    }
    return lines;
}

std::optional<Table> parsePlainList(std::string_view text, const fs::path& file) {
    constexpr std::size_t kHeadBytes = 1 << 18;
    const std::vector<Line> head = linesOf(text.substr(0, kHeadBytes), file);
    for (const char delimiter : {'|', '\t'}) {
        const std::optional<ListLayout> layout = recogniseLayout(head, delimiter);
        if (!layout) continue;
        Table table{.format = layout->format, .delimiter = delimiter, .isPlain = true};
        for (std::size_t column = layout->usedWidth; column < layout->width; ++column)
            table.unusedColumns.insert(std::to_string(column + 1));
        for (const Line& line : linesOf(text, file)) {
            // Spreadsheets save an empty row as its delimiters.
            if (line.text.find_first_not_of("| \t") != std::string::npos)
                table.rows.push_back(toPlainRow(line, *layout, file));
        }
        return table;
    }
    return std::nullopt;
}

std::string onOneLine(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    return text;
}

Rewrite rewritePlainCaption(Row& row, const Table& table, const fs::path& file) {
    row.caption = onOneLine(row.caption);
    if (table.delimiter == '\t') std::ranges::replace(row.caption, '\t', ' ');
    if (findDelimiter(row.caption, table.delimiter) != std::string::npos)
        throw InputError("edit_has_bar", {{"path", file.string()}});
    return {row.written, row.caption};
}

}  // namespace danlu
