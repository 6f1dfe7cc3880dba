#include "dataset/manifest/folder.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/sidecars.h"
#include "dataset/masks/mask_files.h"
#include "job/job_folder.h"

namespace danlu {
namespace {

bool isHidden(const fs::path& path) {
    const std::string name = path.filename().string();
    return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

}  // namespace

MediaKind mediaKind(const fs::path& file) {
    static const std::set<std::string> kClips{".3gp", ".apng", ".avi",  ".flv", ".gif", ".m2ts", ".m4v",  ".mkv",
                                              ".mov", ".mp4",  ".mpeg", ".mpg", ".mts", ".ts",   ".webm", ".wmv"};
    static const std::set<std::string> kImages{".avif", ".bmp", ".heic", ".heif", ".hif",  ".jfif",
                                               ".jpeg", ".jpg", ".png",  ".tif",  ".tiff", ".webp"};
    static const std::set<std::string> kUnsupported{".arw", ".cr2",  ".cr3", ".dng", ".exr", ".jxl",
                                                    ".mxf", ".nef",  ".ogv", ".orf", ".psd", ".raf",
                                                    ".rm",  ".rmvb", ".rw2", ".tga", ".vob"};
    static const std::set<std::string> kRecordings{".aac", ".aif", ".aiff", ".amr", ".ape", ".caf", ".flac",
                                                   ".m4a", ".m4b", ".mka",  ".mp3", ".oga", ".ogg", ".opus",
                                                   ".sph", ".w64", ".wav",  ".wma", ".wv"};
    const std::string extension = extensionOf(file);
    if (kClips.contains(extension)) return MediaKind::Clip;
    if (kImages.contains(extension)) return MediaKind::Image;
    if (kRecordings.contains(extension)) return MediaKind::Recording;
    return kUnsupported.contains(extension) ? MediaKind::Unsupported : MediaKind::None;
}

bool isVisual(const fs::path& file) {
    const MediaKind kind = mediaKind(file);
    return kind != MediaKind::None && kind != MediaKind::Recording && !isMaskFile(file);
}

bool isRecording(const fs::path& file) {
    return mediaKind(file) == MediaKind::Recording;
}

std::vector<fs::path> filesWhere(std::span<const fs::path> files, bool (*isWanted)(const fs::path&)) {
    std::vector<fs::path> wanted;
    std::ranges::copy_if(files, std::back_inserter(wanted), isWanted);
    return wanted;
}

std::vector<fs::path> listFiles(const fs::path& folder, std::vector<Message>& notes) {
    constexpr int kFilesPerItem = 4;  // Captions, and other trainers' caches.
    std::vector<fs::path> files;
    std::set<fs::path> visited;
    // Links wait at the back, so that a folder is listed under its real name where it has one.
    for (std::deque<fs::path> waiting{folder}; !waiting.empty();) {
        const fs::path current = waiting.front();
        waiting.pop_front();
        std::error_code error;
        if (!visited.insert(fs::canonical(current, error)).second) continue;
        // A job's previews would otherwise join the dataset on its second run.
        const bool isJob = JobFolder(current).hasRun();
        for (fs::directory_iterator entry(current, error), end; !error && entry != end; entry.increment(error)) {
            if (isHidden(entry->path()) || (isJob && JobFolder::isOwnEntry(entry->path()))) continue;
            std::error_code ignored;
            if (!entry->is_directory(ignored)) {
                files.push_back(entry->path());
                checkItemCount(files.size() / kFilesPerItem, folder);
            } else {
                waiting.insert(entry->is_symlink(ignored) ? waiting.end() : waiting.begin(), entry->path());
            }
        }
        if (!error) continue;
        Message unreadable{"dataset_unreadable", {{"path", current.string()}, {"reason", systemReason(error.value())}}};
        if (current == folder) throw InputError(std::move(unreadable));
        notes.push_back(std::move(unreadable));
    }
    std::ranges::sort(files,
                      [](const fs::path& a, const fs::path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    return files;
}

Dataset pairSidecars(std::span<const fs::path> files, const std::string& encoding,
                     const std::vector<std::string_view>& extensions) {
    Dataset dataset{.format = "sidecar"};
    Sidecars captions(files, extensions, encoding);
    for (const fs::path& file : files) {
        if (isVisual(file)) dataset.items.push_back(captions.pair(file, extensions.front()));
    }
    noteFiles(dataset.notes, Message{"captions_unused"}, captions.unclaimed());
    noteFiles(dataset.notes, Message{"captions_passed_over"}, captions.passedOver());
    return dataset;
}

void noteFiles(std::vector<Message>& notes, Message note, std::span<const fs::path> files) {
    if (files.empty()) return;
    note.arguments.update({{"count", files.size()}, {"names", someNames(files)}});
    notes.push_back(std::move(note));
}

Json someNames(std::span<const fs::path> files) {
    constexpr std::size_t kShown = 3;
    Json names = Json::array();
    for (const fs::path& file : files.first(std::min(files.size(), kShown))) names.push_back(file.filename().string());
    if (files.size() > kShown) names.push_back("…");
    return names;
}

}  // namespace danlu
