#include "dataset/manifest/listing.h"

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "dataset/limits.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/path_resolver.h"
#include "dataset/manifest/recordings.h"
#include "dataset/manifest/rows.h"
#include "dataset/manifest/texts.h"
#include "dataset/text.h"
#include "job/error.h"

namespace danlu {
namespace {

bool isTable(const fs::path& file) {
    const std::string extension = extensionOf(file);
    return extension == ".csv" || extension == ".tsv" || extension == ".json" || extension == ".jsonl";
}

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
    for (Row& row : table.rows) {
        CaptionPlace place{manifest, static_cast<int>(dataset.items.size()), row.path};
        std::string speaker = std::move(row.speaker);
        DatasetItem& item = dataset.items.emplace_back(toItem(std::move(row), manifest, resolver));
        item.captionPlace = std::move(place);
        item.speaker = std::move(speaker);
    }
    return dataset;
}

bool namesAnyMedia(const Dataset& dataset) {
    return std::ranges::any_of(dataset.items, [&](const DatasetItem& item) {
        // A bare id is given its extension, found or not.
        std::error_code ignored;
        return mediaKind(trimmed(item.captionPlace.name)) != MediaKind::None ||
               (mediaKind(item.path) != MediaKind::None && fs::exists(item.path, ignored));
    });
}

bool mayHoldText(const fs::path& file) {
    return extensionOf(file) == ".txt" || extensionOf(file).starts_with(".json");
}

/// A list of clips or recordings.
Dataset listManifest(const fs::path& file) {
    if (const std::optional<fs::path> kaldi = kaldiListOf(file)) return listKaldi(*kaldi);
    if (isTable(file) || extensionOf(file) == ".list") return listTable(file, file.parent_path());
    if (extensionOf(file) == ".toml") return listMusubi(file);
    if (extensionOf(file) == ".txt") return listMerge(file);
    throw InputError("manifest_unknown", {{"path", file.string()}});
}

/// Whether the first line holds the name of a clip or recording, as a list without its header does.
bool beginsWithMedia(const fs::path& file) {
    const std::string text = readText(file, kMostManifestBytes);
    return mediaKind(trimmed(trimmed(text).substr(0, trimmed(text).find_first_of(",;|\t\n")))) != MediaKind::None;
}

/// What names no clip or recording may itself be the text to train on.
Dataset listFile(const fs::path& file) {
    const bool isMerge = lowerCase(file.filename().string()) == "merge.txt";
    try {
        Dataset listed = listManifest(file);
        if (isMerge || namesAnyMedia(listed)) return listed;
        std::optional<Dataset> texts = listTextFile(file);
        return std::move(texts ? *texts : listed);
    } catch (const InputError& error) {
        const std::string& code = error.message().code;
        const bool isNoList = code == "manifest_columns_missing" || code == "manifest_unknown";
        if (!isNoList || isMerge || (extensionOf(file) == ".txt" && beginsWithMedia(file))) throw;
        if (std::optional<Dataset> texts = listTextFile(file)) return std::move(*texts);
        throw;
    }
}

Dataset withNoteOnUnlisted(Dataset dataset, const fs::path& manifest, std::vector<fs::path> files) {
    const bool isVoice = dataset.medium == Medium::Voice;
    std::unordered_set<std::string> listed;
    for (const DatasetItem& item : dataset.items) listed.insert(item.path.native());
    std::erase_if(files, [&](const fs::path& file) {
        return !(isVoice ? isRecording(file) : isVisual(file)) || listed.contains(file.native());
    });
    if (files.empty()) return dataset;
    const Json arguments{{"path", manifest.string()}, {"count", files.size()}, {"names", someNames(files)}};
    dataset.notes.push_back(isVoice ? Message{"recordings_unlisted", arguments} : Message{"media_unlisted", arguments});
    return dataset;
}

/// The one of the candidates that reads as a manifest. Near misses add to `notes`.
std::optional<Dataset> listOnlyManifest(const fs::path& folder, const std::vector<fs::path>& files,
                                        const std::function<bool(const fs::path&)>& isCandidate,
                                        std::vector<Message>& notes) {
    std::vector<fs::path> manifests;
    std::optional<Dataset> dataset;
    for (const fs::path& file : files) {
        if (!isCandidate(file)) continue;
        // Job files, notes and other tools' settings lie around in datasets too, and were never meant as manifests.
        const bool mayBeOther =
            extensionOf(file) == ".toml" || extensionOf(file) == ".json" || extensionOf(file) == ".txt";
        try {
            Dataset listed = listManifest(file);
            if (mayHoldText(file) && !namesAnyMedia(listed)) continue;
            dataset = std::move(listed);
            manifests.push_back(file);
        } catch (const InputError& error) {
            if (error.message().code == "manifest_preprocessed") throw;
            if (!mayBeOther) notes.push_back(error.message());
        }
        if (manifests.size() > 1) {
            // Kaldi's are all called wav.scp.
            Json names = Json::array();
            for (const fs::path& each : manifests) names.push_back(each.lexically_relative(folder).string());
            throw InputError("manifest_ambiguous", {{"path", folder.string()}, {"names", names}});
        }
    }
    if (!dataset) return std::nullopt;
    return withNoteOnUnlisted(std::move(*dataset), manifests.front(), files);
}

std::optional<fs::path> usualManifest(const fs::path& folder, const std::vector<fs::path>& files) {
    for (const std::string name : {"/metadata.csv", "/metadata.jsonl", "/metadata.json", "/merge.txt", "/wav.scp"}) {
        const auto manifest = std::ranges::find_if(files, [&](const fs::path& file) {
            const std::string_view text = file.native();
            return text.size() >= name.size() && lowerCase(text.substr(text.size() - name.size())) == name &&
                   file.parent_path() == folder;
        });
        if (manifest != files.end()) return *manifest;
    }
    return std::nullopt;
}

std::ptrdiff_t countCaptions(const Dataset& dataset) {
    return std::ranges::count_if(dataset.items, [](const DatasetItem& item) { return !item.caption.empty(); });
}

fs::path fullPath(const fs::path& path) {
    std::error_code ignored;
    const fs::path full = fs::absolute(path, ignored).lexically_normal();
    return full.has_filename() ? full : full.parent_path();
}

/// Reading a file for each caption is most of the work, and on a cold disk takes many seconds.
void showFirstFiles(const fs::path& folder, std::span<const fs::path> files, const Glimpse& glimpse) {
    constexpr std::size_t kFirstFiles = 600;
    if (!glimpse || files.size() <= kFirstFiles) return;
    Dataset first = pairSidecars(files.first(kFirstFiles));
    if (first.items.empty() && std::ranges::none_of(files, isVisual))
        first = pairTranscripts(files.first(kFirstFiles), folder);
    first.items.resize(first.items.size() / 2);  // The last ones' captions may lie beyond.
    first.notes.clear();
    if (countCaptions(first) > 0) glimpse(std::move(first));
}

/// For a folder in which no clip or recording has a caption: what it seems to be meant as.
Dataset listUncaptioned(const fs::path& folder, const std::vector<fs::path>& files, Dataset clips, Dataset recordings,
                        const std::vector<Message>& nearMisses) {
    Dataset& media = recordings.items.size() > clips.items.size() ? recordings : clips;
    // A download of conversations may come with a chart or a logo.
    const bool hasOnlyImages = recordings.items.empty() && std::ranges::none_of(files, [](const fs::path& file) {
                                   return mediaKind(file) == MediaKind::Clip;
                               });
    if (hasOnlyImages) {
        std::vector<fs::path> candidates = files;
        if (!clips.items.empty()) std::erase_if(candidates, std::not_fn(isTable));
        Dataset texts = listTextFiles(candidates, folder);
        if (texts.items.size() > clips.items.size()) return texts;
        if (clips.items.empty() && nearMisses.empty()) media.notes = texts.notes;
    }
    media.notes.insert(media.notes.end(), nearMisses.begin(), nearMisses.end());
    return std::move(media);
}

/// A manifest of a usual name comes first, then sidecar captions, then a manifest of any name. One clip with a caption
/// makes it a video dataset, whatever music lies around.
Dataset listFolder(const fs::path& folder, const std::vector<fs::path>& files, const Glimpse& glimpse) {
    if (const auto manifest = usualManifest(folder, files)) {
        // Beside recordings or texts, a metadata.json may merely describe them.
        const bool isBinding = !extensionOf(*manifest).starts_with(".json") || std::ranges::any_of(files, isVisual);
        try {
            Dataset listed = listManifest(*manifest);
            if (isBinding || namesAnyMedia(listed)) return withNoteOnUnlisted(std::move(listed), *manifest, files);
        } catch (const InputError& error) {
            if (isBinding || error.message().code != "manifest_columns_missing") throw;
        }
    }
    showFirstFiles(folder, files, glimpse);
    Dataset clips = pairSidecars(files);
    const auto recordingCount = std::ranges::count_if(files, isRecording);
    Dataset recordings = recordingCount > countCaptions(clips) ? pairTranscripts(files, folder) : Dataset();
    if (countCaptions(clips) > 0) {
        if (countCaptions(recordings) > countCaptions(clips)) {
            clips.notes.push_back(Message{"recordings_among_clips", {{"count", countCaptions(recordings)}}});
        }
        return clips;
    }
    // A song and its lyrics beside many clips should not hide the clips' list.
    if (countCaptions(recordings) > 0 && recordingCount > std::ssize(clips.items)) return recordings;

    const auto isCandidate = [&](const fs::path& file) {
        const std::string extension = extensionOf(file);
        if (extension == ".list" || file.filename() == "wav.scp") return true;
        return file.parent_path() == folder &&
               (isTable(file) || extension == ".toml" || (extension == ".txt" && recordingCount > 0));
    };
    std::vector<Message> nearMisses;
    if (std::optional<Dataset> listed = listOnlyManifest(folder, files, isCandidate, nearMisses))
        return std::move(*listed);
    return listUncaptioned(folder, files, std::move(clips), std::move(recordings), nearMisses);
}

}  // namespace

Dataset listDataset(const fs::path& path, const Glimpse& glimpse) {
    std::error_code error;
    const fs::path full = fullPath(path);
    const fs::file_status status = fs::status(full, error);
    if (status.type() == fs::file_type::not_found) throw InputError("dataset_missing", {{"path", path.string()}});
    if (error)
        throw InputError("dataset_unreadable", {{"path", path.string()}, {"reason", systemReason(error.value())}});
    if (!fs::is_directory(status)) return listFile(full);

    std::vector<Message> notes;
    Dataset dataset = listFolder(full, listFiles(full, notes), glimpse);
    checkItemCount(dataset.items.size(), full);
    dataset.notes.insert(dataset.notes.end(), notes.begin(), notes.end());
    return dataset;
}

Dataset listTable(const fs::path& manifest, const fs::path& mediaFolder) {
    std::string text = readText(manifest, kMostManifestBytes);
    Table table = parseTable(text, manifest);
    if (!namesRecordings(table, mediaFolder)) return toItems(std::move(table), manifest, PathResolver(mediaFolder));
    if (!table.isPlain) table.format = "table";
    return asRecordings(toItems(std::move(table), manifest, RecordingFinder(mediaFolder)), mediaFolder);
}

Dataset listMerge(const fs::path& manifest) {
    Dataset whole{.format = "fastvideo"};
    PathResolver resolver(manifest.parent_path());
    std::istringstream lines(readText(manifest, kMostManifestBytes));
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        if (trimmed(line).empty()) continue;
        const std::size_t comma = line.rfind(',');
        const fs::path list = comma == std::string::npos ? fs::path() : resolver.resolve(line.substr(comma + 1));
        if (!extensionOf(list).starts_with(".json")) {
            // Excel saves "Unicode text" as .txt too.
            if (whole.items.empty()) return listTable(manifest, manifest.parent_path());
            throw InputError("merge_line_damaged", {{"path", manifest.string()}, {"line", number}});
        }
        const fs::path folder = resolver.resolve(line.substr(0, comma));
        // A folder that has since been renamed is most likely the list's own.
        std::error_code error;
        append(whole, listTable(list, fs::is_directory(folder, error) ? folder : list.parent_path()), manifest);
    }
    return whole;
}

void append(Dataset& whole, Dataset part, const fs::path& manifest) {
    checkItemCount(whole.items.size() + part.items.size(), manifest);
    std::ranges::move(part.items, std::back_inserter(whole.items));
    std::ranges::move(part.notes, std::back_inserter(whole.notes));
}

void checkItemCount(std::size_t count, const fs::path& path) {
    if (count > kMostItems) throw InputError("dataset_too_large", {{"path", path.string()}, {"limit", kMostItems}});
}

}  // namespace danlu
