#pragma once

#include <map>
#include <span>

#include "dataset/parts/part.h"

namespace danlu {

enum class SubtitleFormat : std::uint8_t { Srt, Vtt };

bool isSubtitleFile(const fs::path& file);

/// One checked part for each cue of an SRT or VTT file: in order, without overlaps and without markup. `encoding` is as
/// for readText. Throws InputError.
std::vector<FilePart> readSubtitles(const fs::path& file, const std::string& encoding = {});
/// The text of a file with one cue for each part that has words.
std::string subtitlesOf(std::span<const FilePart> parts, SubtitleFormat format);

/// Finds the subtitles of a recording or a video by their name: me.srt, me.m4a.srt, or me.en.srt if there is only one
/// language.
class SubtitleFinder {
public:
    explicit SubtitleFinder(std::span<const fs::path> files);
    /// Among the files of a folder.
    static SubtitleFinder in(const fs::path& folder);

    [[nodiscard]] std::optional<fs::path> of(const fs::path& media) const;

private:
    /// By the path without its extension, in lower case.
    std::map<std::string, fs::path> m_files;
};

}  // namespace danlu
