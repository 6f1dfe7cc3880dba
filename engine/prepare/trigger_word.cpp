#include "prepare/trigger_word.h"

#include "base/words.h"

namespace danlu {
namespace {

constexpr std::string_view kTriggerPlaceholder = "[trigger]";

std::size_t findWord(const std::string& caption, const std::string& word, std::size_t from = 0) {
    if (word.empty()) return std::string::npos;
    const std::string text = words::lowerCase(caption);
    const std::string wanted = words::lowerCase(word);
    const auto isLatin = [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    };
    for (std::size_t at = from; (at = text.find(wanted, at)) != std::string::npos; ++at) {
        const std::size_t end = at + wanted.size();
        const bool runsIn = at > 0 && isLatin(text[at - 1]) && isLatin(wanted.front());
        const bool runsOn = end < text.size() && isLatin(text[end]) && isLatin(wanted.back());
        if (!runsIn && !runsOn) return at;
    }
    return std::string::npos;
}

std::size_t commaAtStart(std::string_view text) {
    return text.starts_with(',') ? 1 : text.starts_with("，") ? std::string_view("，").size() : 0;
}

/// Joins what stood on both sides of a word that was taken out, without the space or the comma that came with it.
std::string closeGap(std::string_view before, std::string_view after) {
    const bool hadSpace = before.ends_with(' ');
    before = words::trimmed(before);
    after = words::trimmed(after);
    const std::size_t lastComma = before.ends_with(',')    ? 1
                                  : before.ends_with("，") ? std::string_view("，").size()
                                                           : 0;
    if (before.empty() || lastComma > 0) after = words::trimmed(after.substr(commaAtStart(after)));
    if (after.empty()) return std::string(before.substr(0, before.size() - lastComma));
    const bool needsSpace = hadSpace && !before.empty() && commaAtStart(after) == 0 && !after.starts_with('.');
    return std::string(before).append(needsSpace ? " " : "").append(after);
}

}  // namespace

bool mentionsWord(const std::string& text, const std::string& word) {
    return findWord(text, word) != std::string::npos;
}

std::string withTriggerFilledIn(std::string text, const std::string& trigger) {
    if (trigger.empty()) return text;
    for (std::size_t at = 0; (at = text.find(kTriggerPlaceholder, at)) != std::string::npos; at += trigger.size())
        text.replace(at, kTriggerPlaceholder.size(), trigger);
    return text;
}

std::string withTriggerWord(const std::string& caption, const std::string& trigger) {
    std::string text = withTriggerFilledIn(caption, trigger);
    if (trigger.empty() || mentionsWord(text, trigger)) return text;
    return text.empty() ? trigger : trigger + ", " + text;
}

std::string withoutTriggerWord(const std::string& caption, const std::string& trigger, const std::string& className) {
    std::string text = withTriggerFilledIn(caption, trigger);
    for (std::size_t at = 0; (at = findWord(text, trigger, at)) != std::string::npos;) {
        const std::string after = text.substr(at + trigger.size());
        // "ohwx dog" becomes "dog", and not "dog dog".
        if (className.empty() || findWord(std::string(words::trimmed(after)), className) == 0) {
            text = closeGap(text.substr(0, at), after);
            at -= at > 0 ? 1 : 0;
        } else {
            text.replace(at, trigger.size(), className);
            at += className.size();
        }
    }
    return text;
}

}  // namespace danlu
