#include "dataset/manifest/sidecars.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/folder.h"

namespace danlu {
namespace {

bool isTextFolder(const std::string& name) {
    constexpr auto kNames = std::to_array<std::string_view>(
        {"txt", "txts", "text", "texts", "transcript", "transcripts", "transcription", "transcriptions", "lab", "labs",
         "trans", "label", "labels", "caption", "captions", "prompts", "文本", "标注", "标签"});
    return std::ranges::count(kNames, name) > 0;
}

bool isMediaFolder(const std::string& name) {
    constexpr auto kNames =
        std::to_array<std::string_view>({"wavs", "flac", "mp3", "audio", "audios", "recordings", "clips", "video",
                                         "videos", "image", "images", "img", "音频", "录音", "视频", "图片"});
    return name.starts_with("wav") || std::ranges::count(kNames, name) > 0;
}

/// The stem without the last folder that only says what kind of file it holds: VCTK keeps wav48/p225/1.wav and
/// txt/p225/1.txt apart. Any other folder may be a speaker's, whose 1.txt is not another's.
std::optional<std::string> placeOf(const std::string& stem, bool (*isKindFolder)(const std::string&)) {
    for (std::size_t end = stem.rfind('/'); end != std::string::npos && end > 0;) {
        const std::size_t start = stem.rfind('/', end - 1);
        if (start == std::string::npos) break;
        if (isKindFolder(lowerCase(stem.substr(start + 1, end - start - 1))))
            return stem.substr(0, start) + stem.substr(end);
        end = start;
    }
    return std::nullopt;
}

std::string stemOf(const fs::path& media) {
    return fs::path(media).replace_extension().string();
}

}  // namespace

Sidecars::Sidecars(std::span<const fs::path> files, const std::vector<std::string_view>& extensions,
                   std::string encoding)
    : m_encoding(std::move(encoding)) {
    for (const fs::path& file : files) {
        if (mediaKind(file) != MediaKind::None) m_mediaStems.insert(stemOf(file));
    }
    std::vector<bool> isTaken(files.size());
    for (const std::string_view extension : extensions) {
        const std::string ending = lowerCase(extension);
        for (std::size_t index = 0; index < files.size(); ++index) {
            const fs::path& file = files[index];
            if (isTaken[index] || !lowerCase(file.native()).ends_with(ending)) continue;
            isTaken[index] = true;
            const std::string stem = file.native().substr(0, file.native().size() - ending.size());
            m_stems.emplace_back(file, stem);
            if (!m_exact.emplace(stem, file).second || m_mediaStems.contains(stem)) continue;
            m_anyCase.emplace(lowerCase(stem), stem);
            if (const auto place = placeOf(stem, isTextFolder)) m_apart.emplace(*place, stem);
        }
    }
    if (m_apart.empty()) return;
    for (const std::string& stem : m_mediaStems) {
        ++m_places[placeOf(stem, isMediaFolder).value_or(stem)];
        ++m_places[stem.substr(stem.rfind('/') + 1)];
    }
}

std::optional<std::string> Sidecars::findStem(const fs::path& media) const {
    const std::string own = stemOf(media);
    // Some captioning tools write clip.mp4.txt, and Windows, which hides extensions, makes clip.txt.txt.
    for (const std::string& stem : {media.string(), own, own + ".txt"}) {
        if (m_exact.contains(stem)) return stem;
        if (m_anyCase.count(lowerCase(stem)) == 1) return m_anyCase.find(lowerCase(stem))->second;
    }
    for (const std::string& place : {own, placeOf(own, isMediaFolder).value_or(own)}) {
        const auto sharers = m_places.find(place);
        if (m_apart.count(place) == 1 && (sharers == m_places.end() || sharers->second == 1))
            return m_apart.find(place)->second;
    }
    // One folder of texts may serve all speakers, for a name that only one recording has.
    const auto namesakes = m_places.find(media.stem());
    if (namesakes == m_places.end() || namesakes->second > 1) return std::nullopt;
    for (fs::path above = media.parent_path(); above.has_relative_path(); above = above.parent_path()) {
        if (const std::string place = above / media.stem(); m_apart.count(place) == 1)
            return m_apart.find(place)->second;
    }
    return std::nullopt;
}

DatasetItem Sidecars::pair(const fs::path& media, std::string_view extension) {
    DatasetItem item{.path = media};
    const std::optional<std::string> stem = findStem(media);
    if (!stem) {
        const std::string expected = media.stem().string() + std::string(extension);
        item.captionPlace.file = media.parent_path() / expected;
        item.problems.push_back(Message{"caption_file_missing", {{"path", media.string()}, {"name", expected}}});
        return item;
    }
    m_claimed.insert(*stem);
    const fs::path& file = item.captionPlace.file = m_exact.at(*stem);
    try {
        item.caption = trimmed(readText(file, kMostCaptionBytes, m_encoding));
        if (item.caption.empty()) throw InputError("caption_file_empty", {{"path", file.string()}});
    } catch (const InputError& error) {
        item.problems.push_back(error.message());
    }
    return item;
}

std::vector<fs::path> Sidecars::unclaimed() const {
    std::vector<fs::path> files;
    for (const auto& [file, stem] : m_stems) {
        if (!m_claimed.contains(stem)) files.push_back(file);
    }
    return files;
}

std::vector<fs::path> Sidecars::passedOver() const {
    std::vector<fs::path> files;
    for (const auto& [file, stem] : m_stems) {
        if (m_claimed.contains(stem) && m_exact.at(stem) != file) files.push_back(file);
    }
    return files;
}

}  // namespace danlu
