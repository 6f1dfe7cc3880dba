#include "dataset/parts/subtitles.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text_files.h"
#include "base/words.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

constexpr std::string_view kCueArrow = "-->";

/// "01:02:03,450", "02:03.45" or "1:02:03", and then perhaps a cue's settings.
std::optional<double> parseCueTime(std::string_view text) {
    text = trimmed(text);
    text = text.substr(0, text.find_first_of(" \t"));
    if (text.find_first_not_of("0123456789:,.") != std::string_view::npos) return std::nullopt;
    const std::size_t point = std::min(text.find_first_of(",."), text.size());
    const std::vector<std::string> fields = words::split(text.substr(0, point), ':');
    if (fields.size() < 2 || fields.size() > 3) return std::nullopt;
    double seconds = 0;
    for (const std::string& field : fields) {
        const std::optional<std::int64_t> number = words::integer(field);
        if (!number || field.size() > 4) return std::nullopt;
        seconds = 60 * seconds + static_cast<double>(*number);
    }
    if (point == text.size()) return seconds;
    const std::optional<std::int64_t> thousandths =
        words::integer((std::string(text.substr(point + 1)) + "000").substr(0, 3));
    if (!thousandths) return std::nullopt;
    return (1000 * seconds + static_cast<double>(*thousandths)) / 1000;
}

/// Other words in angle brackets, such as CosyVoice's <strong>, belong to the transcript.
bool isCueTag(std::string_view inside) {
    constexpr auto kTags =
        std::to_array<std::string_view>({"b", "i", "u", "s", "c", "v", "font", "lang", "ruby", "rt", "span", "br"});
    if (inside.starts_with('/')) inside.remove_prefix(1);
    return parseCueTime(inside) ||
           std::ranges::count(kTags, lowerCase(inside.substr(0, inside.find_first_of(" ./")))) > 0;
}

/// How many bytes at the start of the text are a tag or a style, and 0 if it starts with neither.
std::size_t markupLength(std::string_view text) {
    constexpr std::size_t kLongestMarkup = 256;
    const bool isStyle = text.starts_with("{\\");
    if (!isStyle && !text.starts_with('<')) return 0;
    const std::size_t end = text.substr(0, kLongestMarkup).find(isStyle ? '}' : '>');
    return end != std::string_view::npos && (isStyle || isCueTag(text.substr(1, end - 1))) ? end + 1 : 0;
}

std::string withoutMarkup(std::string_view line) {
    using Entity = std::pair<std::string_view, std::string_view>;
    constexpr auto kEntities = std::to_array<Entity>({{"&amp;", "&"},
                                                      {"&lt;", "<"},
                                                      {"&gt;", ">"},
                                                      {"&nbsp;", " "},
                                                      {"&quot;", "\""},
                                                      {"&#39;", "'"},
                                                      {"&lrm;", ""},
                                                      {"&rlm;", ""},
                                                      {"\\N", " "},
                                                      {"<br>", " "},
                                                      {"<br/>", " "}});
    std::string plain;
    while (!line.empty()) {
        const auto* entity =
            std::ranges::find_if(kEntities, [&](const Entity& each) { return line.starts_with(each.first); });
        if (entity != kEntities.end()) {
            plain += entity->second;
            line.remove_prefix(entity->first.size());
        } else if (line.starts_with("<rt>")) {
            // A reading printed above its word would be said twice.
            line.remove_prefix(std::min(line.find('<', 1), line.size()));
        } else if (const std::size_t length = markupLength(line); length > 0) {
            line.remove_prefix(length);
        } else {
            plain += line.front();
            line.remove_prefix(1);
        }
    }
    return std::string(trimmed(plain));
}

struct Cue {
    double from = 0;
    double to = 0;
    std::vector<std::string> lines;
};

std::vector<Cue> parseCues(std::string_view text, const fs::path& file) {
    std::vector<Cue> cues;
    bool isInCue = false;
    int number = 0;
    for (const std::string& line : words::split(text, '\n')) {
        ++number;
        const std::size_t arrow = line.find(kCueArrow);
        // Words may hold an arrow too, but do not begin like a time.
        if (arrow != std::string::npos && std::isdigit(static_cast<unsigned char>(line.front())) != 0 &&
            line.find(':') < arrow) {
            const auto from = parseCueTime(std::string_view(line).substr(0, arrow));
            const auto to = parseCueTime(std::string_view(line).substr(arrow + kCueArrow.size()));
            if (!from || !to || *to < *from)
                throw InputError("subtitles_damaged", {{"path", file.string()}, {"line", number}});
            // Without a blank line before it, the cue's number was taken for words of the last one.
            if (isInCue && !cues.back().lines.empty() && words::integer(cues.back().lines.back()))
                cues.back().lines.pop_back();
            cues.push_back({*from, *to});
            isInCue = true;
        } else if (line.empty()) {
            // Automatic captions begin with a line that holds one space.
            isInCue = isInCue && cues.back().lines.empty();
        } else if (isInCue) {
            cues.back().lines.push_back(withoutMarkup(line));
        }
    }
    return cues;
}

std::string cueTime(double seconds, SubtitleFormat format) {
    const std::int64_t all = std::llround(seconds * 1000);
    const auto padded = [](std::int64_t number, std::size_t digits) {
        const std::string text = std::to_string(number);
        return std::string(digits - std::min(digits, text.size()), '0') + text;
    };
    return padded(all / 3'600'000, 2) + ":" + padded(all / 60'000 % 60, 2) + ":" + padded(all / 1000 % 60, 2) +
           (format == SubtitleFormat::Srt ? "," : ".") + padded(all % 1000, 3);
}

std::string cueText(const std::string& text, SubtitleFormat format) {
    std::string line;
    // A blank line would end the cue.
    for (const std::string& piece : words::split(text, '\n')) line = joinTexts(line, piece);
    if (format == SubtitleFormat::Srt) return line;
    std::string escaped;
    for (const char each : line)
        escaped += each == '&' ? "&amp;" : each == '<' ? "&lt;" : each == '>' ? "&gt;" : std::string(1, each);
    return escaped;
}

}  // namespace

bool isSubtitleFile(const fs::path& file) {
    const std::string extension = extensionOf(file);
    return extension == ".srt" || extension == ".vtt";
}

std::vector<FilePart> readSubtitles(const fs::path& file, const std::string& encoding) {
    constexpr double kShortestCue = 0.05;
    std::multimap<double, Cue> cues;
    for (const Cue& cue : parseCues(readText(file, kMostSubtitleBytes, encoding), file)) cues.emplace(cue.from, cue);
    std::vector<FilePart> parts;
    std::string lastLine;
    for (auto& [from, cue] : cues) {
        std::erase(cue.lines, "");
        if (cue.lines.empty() || cue.to - cue.from < kShortestCue) continue;
        // Automatic captions scroll: each cue repeats the last line of the one before.
        if (cue.lines.size() > 1 && cue.lines.front() == lastLine) cue.lines.erase(cue.lines.begin());
        lastLine = cue.lines.back();
        if (parts.empty() || cue.from - parts.back().fromSeconds >= kShortestCue) {
            if (!parts.empty()) parts.back().toSeconds = std::min(parts.back().toSeconds, cue.from);
            parts.push_back({.fromSeconds = cue.from, .isChecked = true});
        }
        FilePart& part = parts.back();
        part.toSeconds = std::max(part.toSeconds, cue.to);
        for (const std::string& line : cue.lines) {
            part.text = joinTexts(part.text, line);
            if (std::ssize(part.text) > kMostCaptionBytes)
                throw InputError("subtitles_cue_too_long", {{"path", file.string()}, {"limit", kMostCaptionBytes}});
        }
    }
    if (parts.empty()) throw InputError("subtitles_empty", {{"path", file.string()}});
    return parts;
}

std::string subtitlesOf(std::span<const FilePart> parts, SubtitleFormat format) {
    std::string text = format == SubtitleFormat::Vtt ? "WEBVTT\n\n" : "";
    int number = 0;
    for (const FilePart& part : parts) {
        if (part.text.empty()) continue;
        if (format == SubtitleFormat::Srt) text += std::to_string(++number) + "\n";
        text += cueTime(part.fromSeconds, format) + " --> " + cueTime(part.toSeconds, format) + "\n" +
                cueText(part.text, format) + "\n\n";
    }
    return text;
}

SubtitleFinder::SubtitleFinder(std::span<const fs::path> files) {
    for (const fs::path& file : files) {
        if (!isSubtitleFile(file)) continue;
        // Of me.srt and me.vtt, the first is taken, in whichever order the folder lists them.
        fs::path& taken = m_files[lowerCase(fs::path(file).replace_extension().native())];
        if (taken.empty() || extensionOf(file) == ".srt") taken = file;
    }
}

SubtitleFinder SubtitleFinder::in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        if (isSubtitleFile(entry->path())) files.push_back(entry->path());
    }
    return SubtitleFinder(files);
}

std::optional<fs::path> SubtitleFinder::of(const fs::path& media) const {
    if (m_files.empty()) return std::nullopt;
    const std::string stem = lowerCase(fs::path(media).replace_extension().native());
    for (const std::string& name : {lowerCase(media.native()), stem}) {
        if (const auto found = m_files.find(name); found != m_files.end()) return found->second;
    }
    std::vector<fs::path> languages;
    for (auto each = m_files.lower_bound(stem + "."); each != m_files.end() && each->first.starts_with(stem + ".");
         ++each) {
        // As "en" or "zh-Hans". The subtitles of me.2.m4a are not those of me.m4a.
        const std::string code = words::split(each->first.substr(stem.size() + 1), '-').front();
        const auto isLetter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
        if (code.size() >= 2 && code.size() <= 3 && std::ranges::all_of(code, isLetter))
            languages.push_back(each->second);
    }
    return languages.size() == 1 ? std::optional(languages.front()) : std::nullopt;
}

}  // namespace danlu
