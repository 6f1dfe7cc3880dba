#include <algorithm>
#include <sstream>
#include <unordered_map>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/recordings.h"

// From a list's rows to items.

namespace danlu {
namespace {

template <class Resolver>
DatasetItem toItem(Row row, const fs::path& manifest, Resolver& resolver) {
    const bool hasPath = !trimmed(row.path).empty() && trimmed(row.path).find('\0') == std::string::npos;
    DatasetItem item{.path = hasPath ? resolver.resolve(row.path) : fs::path()};
    const auto where = [&] { return Json{{"path", manifest.string()}, {"row", row.number}}; };
    if (std::ssize(row.caption) > kMostCaptionBytes) {
        row.fault = Message{"row_caption_too_long", where()};
        row.fault->arguments["limit"] = kMostCaptionBytes;
    } else {
        item.caption = trimmed(row.caption);
    }
    if (row.fault) {
        item.problems.push_back(*row.fault);
    } else if (!hasPath) {
        item.problems.push_back(Message{"row_path_missing", where()});
    } else if (item.caption.empty()) {
        item.problems.push_back(Message{"row_caption_missing", where()});
    }
    return item;
}

template <class Resolver>
Dataset toItems(Table table, const fs::path& manifest, Resolver resolver) {
    Dataset dataset{.format = table.format};
    if (!table.unusedColumns.empty()) {
        constexpr std::size_t kMostNamed = 12;
        std::vector<std::string> names;
        for (const std::string& name : table.unusedColumns) {
            if (names.size() < kMostNamed) names.push_back(beginningOf(name, 40));
        }
        dataset.notes.push_back(Message{"columns_unused", {{"path", manifest.string()}, {"names", names}}});
    }
    const auto hasSeveral = [](const Row& row) { return !row.furtherCaptions.empty(); };
    if (const auto count = std::ranges::count_if(table.rows, hasSeveral); count > 0)
        dataset.notes.push_back(Message{"captions_several", {{"path", manifest.string()}, {"count", count}}});
    std::vector<std::string> written;
    for (Row& row : table.rows) {
        CaptionPlace place{manifest, static_cast<int>(dataset.items.size()), written.emplace_back(row.path)};
        std::string speaker = std::move(row.speaker);
        std::vector<std::string> further = std::move(row.furtherCaptions);
        const TimeRange range{row.startSeconds, row.seconds};
        DatasetItem& item = dataset.items.emplace_back(toItem(std::move(row), manifest, resolver));
        item.captionPlace = std::move(place);
        item.speaker = std::move(speaker);
        item.furtherCaptions = std::move(further);
        if (range.seconds > 0 && isRecording(item.path)) item.segment = range;
    }
    leaveOutNamesakes(dataset, written);
    return dataset;
}

/// The folders of a path as written, in lower case and from the innermost.
std::vector<std::string> foldersOf(std::string_view written) {
    std::string text = lowerCase(trimmed(written));
    std::ranges::replace(text, '\\', '/');
    std::vector<std::string> folders;
    for (const fs::path& part : fs::path(text).lexically_normal().parent_path()) folders.push_back(part);
    std::ranges::reverse(folders);
    return folders;
}

}  // namespace

void leaveOutNamesakes(Dataset& dataset, std::span<const std::string> written) {
    std::unordered_map<std::string_view, std::vector<std::size_t>> byFile;
    for (std::size_t index = 0; index < written.size(); ++index) {
        if (!dataset.items[index].path.empty()) byFile[dataset.items[index].path.native()].push_back(index);
    }
    for (const auto& [file, rows] : byFile) {
        const std::string& first = written[rows.front()];
        if (std::ranges::all_of(rows, [&](std::size_t row) { return written[row] == first; })) continue;
        const std::vector<std::string> real = foldersOf(file);
        for (const std::size_t row : rows) {
            const std::vector<std::string> named = foldersOf(written[row]);
            const auto other = std::ranges::mismatch(named, real).in1;
            if (other == named.end() || *other == "." || *other == "..") continue;
            dataset.items[row].problems.push_back(Message{"row_namesake", {{"name", written[row]}, {"path", file}}});
        }
    }
}

Dataset listParsedTable(Table table, const fs::path& manifest, const fs::path& mediaFolder) {
    if (!namesRecordings(table, mediaFolder)) return toItems(std::move(table), manifest, PathResolver(mediaFolder));
    if (!table.isPlain) table.format = "table";
    table.unusedColumns.erase("offset");
    return asRecordings(toItems(std::move(table), manifest, RecordingFinder(mediaFolder)), mediaFolder);
}

Dataset listTable(const fs::path& manifest, const fs::path& mediaFolder, const std::string& encoding) {
    const std::string text = readText(manifest, kMostManifestBytes, encoding);
    return listParsedTable(parseTable(text, manifest), manifest, mediaFolder);
}

Dataset listMerge(const fs::path& manifest, const std::string& encoding) {
    Dataset whole{.format = "fastvideo"};
    PathResolver resolver(manifest.parent_path());
    std::istringstream lines(readText(manifest, kMostManifestBytes, encoding));
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        if (trimmed(line).empty()) continue;
        const std::size_t comma = line.rfind(',');
        const fs::path list = comma == std::string::npos ? fs::path() : resolver.resolve(line.substr(comma + 1));
        if (!extensionOf(list).starts_with(".json")) {
            // Excel saves "Unicode text" as .txt too.
            if (whole.items.empty()) return listTable(manifest, manifest.parent_path(), encoding);
            throw InputError("merge_line_damaged", {{"path", manifest.string()}, {"line", number}});
        }
        const fs::path folder = resolver.resolve(line.substr(0, comma));
        // A folder that has since been renamed is most likely the list's own.
        std::error_code error;
        append(whole, listTable(list, fs::is_directory(folder, error) ? folder : list.parent_path(), encoding),
               manifest);
    }
    return whole;
}

}  // namespace danlu
