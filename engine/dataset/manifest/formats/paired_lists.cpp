#include "dataset/manifest/formats/paired_lists.h"

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"

namespace danlu {
namespace {

fs::path firstThere(const fs::path& folder, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (std::error_code ignored; fs::is_regular_file(folder / name, ignored)) return folder / name;
    }
    return {};
}

/// Documents may have these names too.
bool beginsWithPath(const fs::path& file) {
    const std::string bytes = readFile(file, kMostManifestBytes);
    const std::string text = withPlainLineEnds(bytes.substr(0, 1 << 13));
    return mediaKind(trimmed(trimmed(text).substr(0, trimmed(text).find('\n')))) != MediaKind::None;
}

}  // namespace

std::optional<PairedLists> PairedLists::at(const fs::path& folderOrFile) {
    const bool isFile = extensionOf(folderOrFile) == ".txt";
    const fs::path folder = isFile ? folderOrFile.parent_path() : folderOrFile;
    PairedLists pair{firstThere(folder, {"videos.txt", "video.txt", "images.txt", "image.txt"}),
                     firstThere(folder, {"prompt.txt", "prompts.txt", "captions.txt", "caption.txt"})};
    if (pair.media.empty() || pair.captions.empty()) return std::nullopt;
    if (isFile && folderOrFile != pair.media && folderOrFile != pair.captions) return std::nullopt;
    return beginsWithPath(pair.media) ? std::optional(std::move(pair)) : std::nullopt;
}

Dataset PairedLists::list(const std::string& encoding) const {
    const std::string mediaText = readText(media, kMostManifestBytes, encoding);
    const std::string captionText = readText(captions, kMostManifestBytes, encoding);
    const std::vector<Line> names = linesOf(mediaText, media);
    std::vector<Line> texts = linesOf(captionText, captions);
    if (texts.size() != names.size()) {
        // Where the counts differ, only a blank line in its place says which clip lacks its caption.
        const std::vector<std::string_view> lines = allLinesOf(captionText, captions);
        if (lines.size() != names.size()) {
            throw InputError("paired_lists_differ", {{"path", media.string()},
                                                     {"count", names.size()},
                                                     {"other", captions.string()},
                                                     {"other_count", texts.size()}});
        }
        texts.clear();
        for (const std::string_view line : lines) texts.push_back({static_cast<int>(texts.size()) + 1, line});
    }
    Table table{.format = "paired"};
    for (std::size_t index = 0; index < names.size(); ++index) {
        table.rows.push_back({texts[index].number, std::string(names[index].text), std::string(texts[index].text)});
    }
    Dataset dataset = listParsedTable(std::move(table), captions, media.parent_path());
    for (std::size_t index = 0; index < texts.size(); ++index)
        dataset.items[index].captionPlace.row = texts[index].number - 1;
    return dataset;
}

std::vector<std::string_view> allLinesOf(std::string_view text, const fs::path& file) {
    std::vector<std::string_view> lines;
    for (text = text.substr(0, text.find_last_not_of(" \n") + 1); !text.empty();) {
        lines.push_back(text.substr(0, text.find('\n')));
        text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
        checkItemCount(lines.size(), file);
    }
    return lines;
}

}  // namespace danlu
