#include "dataset/manifest/rows.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text_files.h"

namespace danlu {
namespace {

using Names = std::span<const std::string_view>;

// The first that is present wins.
constexpr auto kPathNames = std::to_array<std::string_view>(
    {"video", "videopath", "path", "filename", "filepath", "file", "image", "imagepath", "视频", "文件名", "路径",
     "audio", "audiofile", "audiopath", "audiofilepath", "wav", "wavpath", "wavfilename", "音频"});
constexpr auto kCaptionNames =
    std::to_array<std::string_view>({"prompt", "caption", "text", "cap", "description", "提示词", "标签", "描述",
                                     "transcript", "transcription", "sentence", "文本", "txt", "captions"});
constexpr auto kSpeakerNames =
    std::to_array<std::string_view>({"speaker", "speakername", "speakerid", "spk", "clientid", "说话人"});
/// These say nothing about how a row should train.
constexpr auto kDescriptiveNames = std::to_array<std::string_view>(
    {"", "id", "key", "index", "unnamed:0", "width", "height", "resolution", "aspectratio", "fps", "numframes",
     "frames", "duration", "length", "size", "samplerate", "samplingrate", "language", "lang"});

/// "File Name", "file_name" and "fileName" are one name.
std::string simplified(std::string_view name) {
    std::string simple = lowerCase(trimmed(name));
    std::erase_if(simple, [](char character) { return std::string_view(" _-#").find(character) != std::string::npos; });
    return simple;
}

std::optional<std::size_t> findFirstOf(Names wanted, const std::vector<std::string>& names) {
    for (const std::string_view name : wanted) {
        if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
    }
    return std::nullopt;
}

double secondsIn(std::string_view text) {
    constexpr double kLatestSeconds = 1e6;
    double seconds = 0;
    std::from_chars(text.begin(), text.end(), seconds);
    return seconds > 0 && seconds < kLatestSeconds ? seconds : 0;
}

}  // namespace

Table parseTable(std::string_view text, const fs::path& file) {
    // WeNet's data.list is JSONL.
    if (extensionOf(file).find("json") != std::string::npos || trimmed(text).starts_with("{\""))
        return parseJson(text, file);
    if (std::optional<Table> table = parseCsv(text, file)) return std::move(*table);
    if (std::optional<Table> table = parsePlainList(text, file)) return std::move(*table);
    if (extensionOf(file) == ".list") throw InputError("list_unknown", {{"path", file.string()}});
    throw InputError("manifest_columns_missing", {{"path", file.string()}});
}

Columns findColumns(std::span<const std::string> names) {
    std::vector<std::string> simple(names.size());
    std::ranges::transform(names, simple.begin(), simplified);
    Columns columns{findFirstOf(kPathNames, simple),
                    findFirstOf(kCaptionNames, simple),
                    "diffsynth",
                    findFirstOf(kSpeakerNames, simple),
                    findFirstOf(std::array<std::string_view, 1>{"offset"}, simple),
                    findFirstOf(std::array<std::string_view, 1>{"duration"}, simple)};
    for (std::size_t column = 0; column < names.size(); ++column) {
        const bool isUsed = column == columns.path || column == columns.caption || column == columns.speaker;
        if (!isUsed && std::ranges::count(kDescriptiveNames, simple[column]) == 0) columns.unused.insert(names[column]);
    }
    if (!columns.path) return columns;
    const std::string& path = simple[*columns.path];
    if (path == "videopath" || path == "imagepath") columns.format = "musubi";
    if (path == "path") columns.format = std::ranges::count(simple, "cap") > 0 ? "fastvideo" : "opensora";
    return columns;
}

Row rowOf(const Columns& columns, const std::function<std::string(std::size_t column)>& valueOf) {
    const auto at = [&](std::optional<std::size_t> column) { return column ? valueOf(*column) : std::string(); };
    Row row{.path = at(columns.path), .caption = at(columns.caption)};
    row.speaker = trimmed(at(columns.speaker));
    if (columns.offset) {
        row.startSeconds = secondsIn(at(columns.offset));
        row.seconds = secondsIn(at(columns.duration));
    }
    return row;
}

}  // namespace danlu
