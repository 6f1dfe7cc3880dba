#include "dataset/manifest/recordings.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/text_files.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/sidecars.h"

namespace danlu {
namespace {

bool isFileThere(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

/// A folder that says what it holds, or for what, rather than whose voice it is.
bool isGenericFolder(const fs::path& folder) {
    constexpr auto kNames = std::to_array<std::string_view>(
        {"wav",      "wavs",  "flac", "mp3",  "audio", "audios", "clips",  "recordings", "raw",  "data", "dataset",
         "datasets", "train", "dev",  "test", "val",   "valid",  "output", "sliced",     "音频", "录音", "数据集"});
    const std::string name = lowerCase(folder.native());
    // As VCTK's wav48, GPT-SoVITS' slicer_opt and LibriTTS' train-clean-100.
    return std::ranges::count(kNames, name) > 0 || name.starts_with("wav48") || name.ends_with("_opt") ||
           name.find("-clean") != std::string::npos || name.find("-other") != std::string::npos;
}

/// The first telling folder below the dataset's, as in speaker/chapter/1.wav; else the nearest above the recording.
std::string speakerByFolder(const fs::path& file, const fs::path& root) {
    const fs::path below = file.parent_path().lexically_relative(root);
    if (!below.empty() && *below.begin() != "..") {
        for (const fs::path& folder : below) {
            if (folder != "." && !isGenericFolder(folder)) return folder.string();
        }
    }
    for (fs::path folder = file.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
        if (!isGenericFolder(folder.filename())) return folder.filename().string();
    }
    return "speaker";
}

void rewordForRecordings(Message& message) {
    static const std::map<std::string, std::string> kCodes{{"caption_file_missing", "transcript_file_missing"},
                                                           {"caption_file_empty", "transcript_file_empty"},
                                                           {"row_caption_missing", "row_transcript_missing"}};
    if (const auto found = kCodes.find(message.code); found != kCodes.end()) message.code = found->second;
}

}  // namespace

RecordingFinder::RecordingFinder(const fs::path& folder) : m_folder(folder) {
    for (const fs::path& root : {folder, folder.parent_path(), folder.parent_path().parent_path()})
        m_roots.emplace_back(root);
}

fs::path RecordingFinder::resolve(std::string_view written) {
    const std::string name(trimmed(written));
    if (isRecording(name) || name.ends_with('"')) {
        const std::optional<fs::path> found = findName(name);
        return found ? *found : m_roots.front().resolve(name);
    }
    for (const char* extension : {".wav", ".flac", ".mp3", ".m4a", ".ogg", ""}) {
        if (const std::optional<fs::path> found = findName(name + extension)) return *found;
    }
    return (m_folder / "wavs" / (name + ".wav")).lexically_normal();
}

std::optional<fs::path> RecordingFinder::findName(const std::string& name) {
    if (name.find_first_of("/\\") == std::string::npos) {
        for (const char* folder : {"wavs/", "", "wav/", "audio/", "clips/"}) {
            if (fs::path path = m_roots.front().resolve(folder + name); isFileThere(path)) return path;
        }
        return std::nullopt;
    }
    for (PathResolver& root : m_roots) {
        if (fs::path path = root.resolve(name); isFileThere(path)) return path;
    }
    return std::nullopt;
}

bool namesRecordings(const Table& table, const fs::path& folder) {
    if (table.isPlain) return true;
    bool hasRecording = false;
    for (const Row& row : table.rows) {
        if (isVisual(trimmed(row.path))) return false;
        hasRecording |= isRecording(trimmed(row.path));
    }
    if (hasRecording || table.rows.empty()) return hasRecording;
    const fs::path first = RecordingFinder(folder).resolve(table.rows.front().path);
    return isRecording(first) && isFileThere(first);
}

Dataset pairTranscripts(std::span<const fs::path> files, const fs::path& folder, const std::string& encoding) {
    constexpr std::string_view kLibriTts = ".normalized.txt";
    Dataset dataset{.format = "sidecar"};
    Sidecars transcripts(files, {kLibriTts, ".txt", ".lab"}, encoding);
    for (const fs::path& file : files) {
        if (!isRecording(file)) continue;
        DatasetItem& item = dataset.items.emplace_back(transcripts.pair(file, ".txt"));
        if (!item.captionPlace.file.native().ends_with(kLibriTts)) continue;
        dataset.format = "libritts";
        const std::string name = file.filename().string();
        if (const std::size_t end = name.find('_'); end != std::string::npos) item.speaker = name.substr(0, end);
    }
    std::vector<fs::path> orphans = transcripts.unclaimed();
    std::erase_if(orphans, [](const fs::path& file) { return file.native().ends_with(".original.txt"); });
    noteFiles(dataset.notes, Message{"transcripts_unused"}, orphans);
    return asRecordings(std::move(dataset), folder);
}

Dataset asRecordings(Dataset dataset, const fs::path& folder) {
    dataset.type = &speechDatasets();
    std::unordered_map<std::string, std::string> speakers;
    for (DatasetItem& item : dataset.items) {
        std::ranges::for_each(item.problems, rewordForRecordings);
        if (!item.speaker.empty() || item.path.empty()) continue;
        std::string& speaker = speakers[item.path.parent_path()];
        if (speaker.empty()) speaker = speakerByFolder(item.path, folder);
        item.speaker = speaker;
    }
    return dataset;
}

}  // namespace danlu
