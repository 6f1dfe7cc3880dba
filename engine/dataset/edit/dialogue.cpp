#include "dataset/edit/dialogue.h"

#include <algorithm>

#include "base/words.h"
#include "dataset/edit/drafts.h"

namespace danlu {
namespace {

// The transcriber does not know who speaks, or whether they can be seen.
constexpr std::string_view kEnglishLead = " Someone (S1) says: <d>";
constexpr std::string_view kChineseLead = " 有人 (S1) 说：<d>";
constexpr std::string_view kDialogueEnd = "</d>";

/// In UTF-8, the common Han characters begin with these bytes.
bool hasHanCharacters(std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0xE4 && byte <= 0xE9; });
}

std::string withSpokenSentence(std::string_view caption, const std::string& spoken) {
    const std::string_view description = caption.substr(0, caption.find("overall_soundscape:"));
    const std::size_t end = description.find_last_not_of(" \t\r\n") + 1;
    return std::string(caption).insert(
        end, std::string(hasHanCharacters(description) ? kChineseLead : kEnglishLead) + spoken);
}

}  // namespace

bool hasDialogue(std::string_view caption) {
    return caption.find("<d>") != std::string_view::npos;
}

std::string withDialogue(std::string_view caption, std::string_view language, std::string_view said,
                         bool linesAreAlternatives) {
    std::string spoken = "[" + std::string(language) + "] " + std::string(words::trimmed(said));
    // Nothing that was heard may end the tag, or the line.
    std::erase_if(spoken, [](char each) { return each == '<' || each == '>'; });
    std::ranges::replace(spoken, '\n', ' ');
    spoken += kDialogueEnd;
    if (!linesAreAlternatives) return withSpokenSentence(caption, spoken);
    std::string lines;
    for (const std::string& line : words::split(caption, '\n')) {
        if (!lines.empty()) lines += '\n';
        lines += line.empty() ? line : withSpokenSentence(line, spoken);
    }
    return lines;
}

std::string withoutAddedDialogue(std::string caption) {
    for (const std::string_view lead : {kEnglishLead, kChineseLead}) {
        for (std::size_t start = 0; (start = caption.find(lead, start)) != std::string::npos;) {
            const std::size_t end = caption.find(kDialogueEnd, start);
            if (end == std::string::npos) break;
            caption.erase(start, end + kDialogueEnd.size() - start);
        }
    }
    return caption;
}

bool wantsDialogue(const DatasetItem& item, bool replaces) {
    const std::string& caption = item.trainedCaption();
    if (!item.isClipWithSound() || caption.empty() || !wantsDraft(item, /*replaces=*/true)) return false;
    // What a scene takes over from its whole video was heard at the video's start.
    return !hasDialogue(replaces || item.defaultCaption ? withoutAddedDialogue(caption) : caption);
}

}  // namespace danlu
