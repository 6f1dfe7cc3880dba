#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace danlu {

/// One entry of a manifest, as written.
struct Row {
    int number = 0;  ///< Its line; in a JSON list, its place.
    std::string path;
    std::string caption;
    std::optional<Message> fault;
    /// Within the parsed text: in CSV the caption's field, or the end of a row that stops short of it; in JSON the
    /// object.
    std::string_view written;
    int missingFields = 0;
    std::string speaker;
    /// The part of its recording that the row is about, as in NeMo's lists. 0 seconds stands for all of it.
    double startSeconds = 0;
    double seconds = 0;
    /// Those after the first, where its caption is a list.
    std::vector<std::string> furtherCaptions;
};

struct Table {
    std::string format;
    std::vector<Row> rows;
    char delimiter = '\0';   ///< None in JSON.
    std::string captionKey;  ///< The first that a JSON object uses.
    bool isPlain = false;    ///< A list of recordings without header or quoting.
    bool isKeyed = false;    ///< One JSON object, whose keys name the files. A row's value is what is written.
    std::set<std::string> unusedColumns;
};

/// Where the path and the caption are among a header's names or an object's keys.
struct Columns {
    std::optional<std::size_t> path;
    std::optional<std::size_t> caption;
    std::string format;  ///< The trainer that uses these names.
    std::optional<std::size_t> speaker;
    std::optional<std::size_t> offset;
    std::optional<std::size_t> duration;
    /// The others, except those that only describe the file.
    std::set<std::string> unused;
};

Columns findColumns(std::span<const std::string> names);
/// A row with the values of these columns.
Row rowOf(const Columns& columns, const std::function<std::string(std::size_t column)>& valueOf);

// These throw InputError if the text cannot be used at all. `file` is for the messages.

/// Nothing if it has no header.
std::optional<Table> parseCsv(std::string_view text, const fs::path& file);
/// A JSON list, or one object a line.
Table parseJson(std::string_view text, const fs::path& file);
/// LJSpeech's, GPT-SoVITS' or VITS' list, if it is one.
std::optional<Table> parsePlainList(std::string_view text, const fs::path& file);
/// Any of these.
Table parseTable(std::string_view text, const fs::path& file);

/// A file of a Kaldi data folder. Each row has its id as the path, and its value as what is written.
std::vector<Row> parseKaldi(std::string_view text, const fs::path& file);

struct Line {
    int number = 0;
    std::string_view text;
};

/// Those that are not blank. Throws InputError if they are more than a dataset may have items.
std::vector<Line> linesOf(std::string_view text, const fs::path& file);
std::string onOneLine(std::string text);

/// A part of the parsed text, and what must stand there for the row to have the caption that it now holds.
using Rewrite = std::pair<std::string_view, std::string>;
Rewrite rewriteCsvCaption(const Row& row, const Table& table);
Rewrite rewriteJsonCaption(const Row& row, const Table& table);
/// Puts the row's caption on one line. Throws InputError if it holds the delimiter.
Rewrite rewritePlainCaption(Row& row, const Table& table, const fs::path& file);

}  // namespace danlu
