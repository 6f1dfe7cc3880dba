#include "dataset/manifest/conventions.h"

#include <unicode/uscript.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <regex>
#include <set>

#include "base/encoding.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/manifest/folder.h"
#include "dataset/parts/subtitles.h"
#include "dataset/report.h"

namespace danlu {
namespace {

bool isAmong(std::string_view text, std::initializer_list<std::string_view> choices) {
    return std::ranges::count(choices, text) > 0;
}

bool lacksCaption(const Message& problem) {
    return kindOf(problem) == ProblemKind::NoCaption || kindOf(problem) == ProblemKind::NoTranscript;
}

/// 0 for a date, or for a number that only keeps folders in order, as in "01_intro".
int repeatsIn(const std::string& name) {
    constexpr int kMostRepeats = 999;
    int repeats = 0;
    const char* end = std::from_chars(name.data(), name.data() + name.size(), repeats).ptr;
    const bool isNamed = *end == '_' && name.find_first_not_of("0123456789_-. ") != std::string::npos;
    return isNamed && name.front() != '0' && repeats > 0 && repeats <= kMostRepeats ? repeats : 0;
}

/// What Python and spreadsheets write for a value that is missing or failed.
bool standsForNothing(std::string_view caption) {
    return isAmong(caption, {"nan", "NaN", "None", "null", "NULL", "<NA>", "[]", "['']", "#N/A", "#NAME?", "#REF!",
                             "#VALUE!", "#ERROR!", "undefined", "[object Object]"});
}

/// A list, a tuple, a dictionary or bytes, as Python prints them.
bool isPrintedValue(std::string_view caption) {
    const auto opensWith = [&](std::string_view opening) {
        const std::string_view rest = caption.substr(std::min(opening.size(), caption.size()));
        return caption.starts_with(opening) && (rest.starts_with('\'') || rest.starts_with('"'));
    };
    return ((opensWith("[") || opensWith("[{") || opensWith("[[")) && caption.ends_with(']')) ||
           (opensWith("(") && caption.ends_with(",)")) || (opensWith("b") && caption.ends_with(caption[1])) ||
           (caption.starts_with("{'") && caption.ends_with('}'));
}

/// Whether it changes between two alphabets within a word, which no language does. Text that went through the wrong
/// encoding, here or before, often does.
bool mixesAlphabets(std::string_view caption) {
    // Japanese and Korean, which do mix their scripts, lie above this.
    constexpr UChar32 kLastOfAlphabets = 0x7FF;
    UScriptCode previous = USCRIPT_COMMON;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(caption.data());
    for (std::size_t at = 0; at < caption.size();) {
        UChar32 letter = 0;
        U8_NEXT_UNSAFE(bytes, at, letter);
        UErrorCode status = U_ZERO_ERROR;
        const UScriptCode script =
            letter > 0x7F && letter <= kLastOfAlphabets ? uscript_getScript(letter, &status) : USCRIPT_COMMON;
        if (script > USCRIPT_INHERITED && previous > USCRIPT_INHERITED && script != previous) return true;
        previous = script;
    }
    return false;
}

std::optional<Message> faultOfCaption(const DatasetItem& item, bool hasTrigger) {
    const std::string& caption = item.caption;
    const auto about = [&](std::string_view text) {
        return Json{{"path", labelOf(item)}, {"text", beginningOf(text, 40)}};
    };
    if (standsForNothing(caption)) return Message{"caption_is_blank_value", about(caption)};
    if (isPrintedValue(caption)) return Message{"caption_is_printed_value", about(caption)};
    if (mixesAlphabets(caption)) return Message{"caption_is_garbled", about(caption)};
    for (const char* residue : {"_x000D_", "\uFFFD"}) {
        if (caption.find(residue) != std::string::npos) return Message{"caption_has_residue", about(residue)};
    }
    if (!hasTrigger && caption.find("[trigger]") != std::string::npos)
        return Message{"caption_has_placeholder", about("[trigger]")};
    return std::nullopt;
}

/// As in "1_intro", "2_walk" and "3_run", or in a camera's "100_PANA".
bool onlyOrders(const std::set<fs::path>& folders) {
    static const std::regex kOfCamera("[0-9]{3}_[A-Z]{4}");
    std::set<int> numbers;
    for (const fs::path& folder : folders) {
        if (std::regex_match(folder.filename().string(), kOfCamera)) return true;
        numbers.insert(repeatsIn(folder.filename()));
    }
    return numbers.size() > 1 && numbers.size() == folders.size() && *numbers.rbegin() == std::ssize(numbers);
}

}  // namespace

bool isWorkbook(const fs::path& file) {
    return isAmong(extensionOf(file), {".xlsx", ".xls", ".xlsm", ".ods", ".numbers", ".et", ".parquet", ".arrow"});
}

void noteUnreadLists(Dataset& dataset, std::span<const fs::path> files) {
    const auto lacksOne = [](const DatasetItem& item) { return std::ranges::any_of(item.problems, lacksCaption); };
    if (!dataset.items.empty() && std::ranges::none_of(dataset.items, lacksOne)) return;
    const SubtitleFinder subtitles(files);
    std::set<fs::path> paired;
    for (const DatasetItem& item : dataset.items) paired.insert(subtitles.of(item.path).value_or(""));
    std::vector<fs::path> unread;
    std::ranges::copy_if(files, std::back_inserter(unread), [&](const fs::path& file) {
        const auto isAbout = [&](const Message& note) { return note.arguments.value("path", "") == file.native(); };
        const bool mayHoldThem =
            isAmong(extensionOf(file), {".csv", ".tsv", ".json", ".jsonl", ".list", ".srt", ".vtt", ".lrc", ".ass",
                                        ".textgrid", ".tags", ".cap", ".rtf", ".doc", ".docx", ".pkl"});
        return !paired.contains(file) && (isWorkbook(file) || (mayHoldThem && !dataset.items.empty())) &&
               std::ranges::none_of(dataset.notes, isAbout);
    });
    noteFiles(dataset.notes, Message{"lists_unread"}, unread);
}

void readFolderRepeats(Dataset& dataset, const fs::path& folder) {
    std::set<fs::path> numbered;
    bool hasOthers = false;
    for (const DatasetItem& item : dataset.items) {
        const fs::path parent = item.path.parent_path();
        const bool hasNumber = repeatsIn(parent.filename()) > 0;
        if (hasNumber) numbered.insert(parent);
        hasOthers |= !hasNumber || parent == folder;
    }
    if (hasOthers || onlyOrders(numbered))
        return noteFiles(dataset.notes, Message{"folder_repeats_ignored"},
                         std::vector(numbered.begin(), numbered.end()));
    for (DatasetItem& item : dataset.items) item.folderRepeats = repeatsIn(item.path.parent_path().filename());
}

void checkCells(DatasetItem& row) {
    if (!row.text || !row.problems.empty() || !isAmong(extensionOf(row.path), {".csv", ".tsv"})) return;
    const auto spoilt = std::ranges::find_if(row.text->turns, [](const Turn& turn) {
        const std::string& text = turn.text;
        return text == "nan" || (text.starts_with('#') && standsForNothing(text)) || text.starts_with("[{'role'") ||
               text.find("_x000D_") != std::string::npos;
    });
    if (spoilt == row.text->turns.end()) return;
    row.problems.push_back({"caption_has_residue", {{"path", labelOf(row)}, {"text", beginningOf(spoilt->text, 40)}}});
}

std::vector<fs::path> checkCaptions(Dataset& dataset, bool hasTrigger) {
    std::vector<fs::path> withLines;
    const bool hasOtherEncoding = std::ranges::any_of(dataset.items, [](const DatasetItem& item) {
        return std::ranges::count(item.problems, "text_encoding_unknown", &Message::code) > 0;
    });
    for (DatasetItem& item : dataset.items) {
        if (item.caption.empty() || !item.problems.empty()) continue;
        // Its neighbours show that it may be valid UTF-8 only by chance.
        if (hasOtherEncoding && hasOnlyTwoByteLetters(item.caption)) {
            item.problems.push_back({"text_encoding_unknown", {{"path", item.captionPlace.file.string()}}});
            continue;
        }
        if (std::optional<Message> fault = faultOfCaption(item, hasTrigger)) item.problems.push_back(std::move(*fault));
        if (item.captionPlace.row < 0 && item.caption.find('\n') != std::string::npos)
            withLines.push_back(item.captionPlace.file);
    }
    return withLines;
}

void giveDefaultCaption(Dataset& dataset, const std::string& caption) {
    for (DatasetItem& item : dataset.items) {
        if (std::erase_if(item.problems, lacksCaption) > 0) item.defaultCaption = caption;
    }
}

}  // namespace danlu
