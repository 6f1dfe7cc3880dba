#include "dataset/manifest/listing.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/conventions.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/formats/paired_lists.h"
#include "dataset/manifest/recordings.h"
#include "dataset/manifest/rows.h"
#include "dataset/manifest/texts.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

bool isTable(const fs::path& file) {
    const std::string extension = extensionOf(file);
    return extension == ".csv" || extension == ".tsv" || extension == ".json" || extension == ".jsonl" ||
           extension == ".ndjson";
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
    return extensionOf(file) == ".txt" || extensionOf(file).find("json") != std::string::npos;
}

/// A list of clips or recordings.
Dataset listManifest(const fs::path& file, const std::string& encoding) {
    if (const std::optional<fs::path> kaldi = kaldiListOf(file)) return listKaldi(*kaldi, encoding);
    if (isTable(file) || extensionOf(file) == ".list") return listTable(file, file.parent_path(), encoding);
    if (extensionOf(file) == ".toml") return listMusubi(file, encoding);
    if (extensionOf(file) == ".txt") {
        const std::optional<PairedLists> pair = PairedLists::at(file);
        return pair ? pair->list(encoding) : listMerge(file, encoding);
    }
    if (isWorkbook(file)) throw InputError("manifest_workbook", {{"path", file.string()}});
    throw InputError("manifest_unknown", {{"path", file.string()}});
}

/// Whether the first line holds the name of a clip or recording, as a list without its header does.
bool beginsWithMedia(const fs::path& file, const std::string& encoding) {
    const std::string text = readText(file, kMostManifestBytes, encoding);
    return mediaKind(trimmed(trimmed(text).substr(0, trimmed(text).find_first_of(",;|\t\n")))) != MediaKind::None;
}

/// One recording, clip or image, with the text that lies beside it.
Dataset listOneMedium(const fs::path& file, const std::string& encoding) {
    std::vector<fs::path> files{file};
    const std::string stem = lowerCase(file.stem().native()) + ".";
    std::error_code error;
    for (fs::directory_iterator entry(file.parent_path(), error), end; !error && entry != end; entry.increment(error)) {
        const fs::path& other = entry->path();
        if (mediaKind(other) == MediaKind::None && lowerCase(other.filename().native()).starts_with(stem))
            files.push_back(other);
    }
    Dataset dataset =
        isRecording(file) ? pairTranscripts(files, file.parent_path(), encoding) : pairSidecars(files, encoding);
    // The folder's other files are not meant.
    dataset.notes.clear();
    return dataset;
}

/// What names no clip or recording may itself be the text to train on.
Dataset listFile(const fs::path& file, const std::string& encoding) {
    if (mediaKind(file) != MediaKind::None) return listOneMedium(file, encoding);
    const bool isMerge = lowerCase(file.filename().string()) == "merge.txt";
    try {
        Dataset listed = listManifest(file, encoding);
        if (isMerge || namesAnyMedia(listed)) return listed;
        std::optional<Dataset> texts = listTextFile(file, encoding);
        return std::move(texts ? *texts : listed);
    } catch (const InputError& error) {
        const std::string& code = error.message().code;
        const bool isNoList = code == "manifest_columns_missing" || code == "manifest_unknown";
        if (!isNoList || isMerge || (extensionOf(file) == ".txt" && beginsWithMedia(file, encoding))) throw;
        if (std::optional<Dataset> texts = listTextFile(file, encoding)) return std::move(*texts);
        throw;
    }
}

Dataset withNoteOnUnlisted(Dataset dataset, const fs::path& manifest, std::vector<fs::path> files) {
    std::unordered_set<std::string> listed;
    for (const DatasetItem& item : dataset.items) listed.insert(item.path.native());
    std::erase_if(files, [&](const fs::path& file) { return listed.contains(file.native()); });
    dataset.type->scanner->noteUnlisted(dataset, manifest, files);
    return dataset;
}

/// The one of the candidates that reads as a manifest. Near misses add to `notes`.
std::optional<Dataset> listOnlyManifest(const fs::path& folder, const std::vector<fs::path>& files,
                                        const std::function<bool(const fs::path&)>& isCandidate,
                                        const std::string& encoding, std::vector<Message>& notes) {
    std::vector<fs::path> manifests;
    std::optional<Dataset> dataset;
    for (const fs::path& file : files) {
        if (!isCandidate(file)) continue;
        // Job files, notes and other tools' settings lie around in datasets too, and were never meant as manifests.
        const bool mayBeOther =
            extensionOf(file) == ".toml" || extensionOf(file) == ".json" || extensionOf(file) == ".txt";
        try {
            Dataset listed = listManifest(file, encoding);
            if (mayHoldText(file) && !namesAnyMedia(listed)) continue;
            dataset = std::move(listed);
            manifests.push_back(file);
        } catch (const InputError& error) {
            if (error.message().code == "manifest_preprocessed") throw;
            if (!mayBeOther || isEncodingProblem(error.message())) notes.push_back(error.message());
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
    const std::optional<PairedLists> pair = PairedLists::at(folder);
    return pair ? std::optional(pair->media) : std::nullopt;
}

std::ptrdiff_t countCaptions(const Dataset& dataset) {
    return std::ranges::count_if(dataset.items, [](const DatasetItem& item) {
        return !item.caption.empty() || std::ranges::any_of(item.problems, isEncodingProblem);
    });
}

fs::path fullPath(const fs::path& path) {
    std::error_code ignored;
    const fs::path full = fs::absolute(path, ignored).lexically_normal();
    return full.has_filename() ? full : full.parent_path();
}

/// Reading a file for each caption is most of the work, and on a cold disk takes many seconds.
void showFirstFiles(const fs::path& folder, std::span<const fs::path> files, const FirstItemsCallback& onFirstItems,
                    const std::string& encoding) {
    constexpr std::size_t kFirstFiles = 600;
    if (!onFirstItems || files.size() <= kFirstFiles) return;
    Dataset first = pairSidecars(files.first(kFirstFiles), encoding);
    if (first.items.empty() && std::ranges::none_of(files, isVisual))
        first = pairTranscripts(files.first(kFirstFiles), folder, encoding);
    first.items.resize(first.items.size() / 2);  // The last ones' captions may lie beyond.
    first.notes.clear();
    if (countCaptions(first) > 0) onFirstItems(std::move(first));
}

/// For a folder in which no clip or recording has a caption: what it seems to be meant as.
Dataset listUncaptioned(const fs::path& folder, const std::vector<fs::path>& files, Dataset media,
                        const std::vector<Message>& nearMisses, const Reading& reading) {
    // A download of texts may come with a chart or a demonstration. Text files as many as the clips are more likely
    // their captions, under the wrong names.
    constexpr std::size_t kFilesPerClip = 3;
    const std::size_t count = media.items.size();
    if (count == 0 || !reading.caption) {
        std::vector<fs::path> candidates = files;
        const auto isDocument = [](const fs::path& file) {
            return extensionOf(file) == ".txt" || extensionOf(file) == ".md";
        };
        if (std::cmp_less_equal(std::ranges::count_if(files, isDocument), kFilesPerClip * count))
            std::erase_if(candidates, std::not_fn(isTable));
        Dataset texts = listTextFiles(candidates, folder, reading.encoding);
        if (texts.items.size() > count) {
            std::vector<fs::path> others(count);
            std::ranges::transform(media.items, others.begin(), &DatasetItem::path);
            noteFiles(texts.notes, Message{"media_among_texts"}, others);
            return texts;
        }
        if (count == 0 && nearMisses.empty()) media.notes = texts.notes;
    }
    media.notes.insert(media.notes.end(), nearMisses.begin(), nearMisses.end());
    return media;
}

/// A manifest of a usual name comes first, then sidecar captions, then a manifest of any name. One clip with a caption
/// makes it a video dataset, whatever music lies around.
Dataset listFolder(const fs::path& folder, const std::vector<fs::path>& files, const FirstItemsCallback& onFirstItems,
                   const Reading& reading) {
    const std::string& encoding = reading.encoding;
    if (const auto manifest = usualManifest(folder, files)) {
        // Beside recordings or texts, a metadata.json may merely describe them.
        const bool isBinding = !extensionOf(*manifest).starts_with(".json") || std::ranges::any_of(files, isVisual);
        try {
            Dataset listed = listManifest(*manifest, encoding);
            if (isBinding || namesAnyMedia(listed)) return withNoteOnUnlisted(std::move(listed), *manifest, files);
        } catch (const InputError& error) {
            if (isBinding || error.message().code != "manifest_columns_missing") throw;
        }
    }
    showFirstFiles(folder, files, onFirstItems, encoding);
    Dataset clips = pairSidecars(files, encoding);
    const auto recordingCount = std::ranges::count_if(files, isRecording);
    Dataset recordings = recordingCount > countCaptions(clips) ? pairTranscripts(files, folder, encoding) : Dataset();
    if (countCaptions(clips) > 0) {
        if (countCaptions(recordings) > countCaptions(clips)) {
            clips.notes.push_back(Message{"recordings_among_clips", {{"count", countCaptions(recordings)}}});
        } else {
            noteFiles(clips.notes, Message{"sounds_among_clips"}, filesWhere(files, isRecording));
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
    if (std::optional<Dataset> listed = listOnlyManifest(folder, files, isCandidate, encoding, nearMisses))
        return std::move(*listed);
    // Without texts, the kind of which there is more decides, and a note names the others.
    noteFiles(clips.notes, Message{"sounds_among_clips"}, filesWhere(files, isRecording));
    Dataset& media = recordings.items.size() > clips.items.size() ? recordings : clips;
    return listUncaptioned(folder, files, std::move(media), nearMisses, reading);
}

}  // namespace

Dataset listDataset(const fs::path& path, const FirstItemsCallback& onFirstItems, const Reading& reading) {
    std::error_code error;
    const fs::path full = fullPath(path);
    const fs::file_status status = fs::status(full, error);
    if (status.type() == fs::file_type::not_found) throw InputError("dataset_missing", {{"path", path.string()}});
    if (error)
        throw InputError("dataset_unreadable", {{"path", path.string()}, {"reason", systemReason(error.value())}});
    if (!fs::is_directory(status)) return listFile(full, reading.encoding);

    std::vector<Message> notes;
    const std::vector<fs::path> files = listFiles(full, notes);
    Dataset dataset = listFolder(full, files, onFirstItems, reading);
    if (dataset.format == "sidecar") {
        noteUnreadLists(dataset, files);
        dataset.type->scanner->readFolderNames(dataset, full);
    }
    checkItemCount(dataset.items.size(), full);
    dataset.notes.insert(dataset.notes.end(), notes.begin(), notes.end());
    return dataset;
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
