#include "prepare/passages.h"

#include <unordered_set>

#include "job/error.h"
#include "text/unicode.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

/// What a preview could ask: the first question, or the first words of a document.
Turn promptOf(const std::vector<Turn>& turns) {
    constexpr std::size_t kOpeningLetters = 60;
    const auto question = std::ranges::find(turns, Turn::Role::User, &Turn::role);
    if (question != turns.end()) return *question;
    std::u32string opening = unicode::decode(turns.front().text.substr(0, 4 * (kOpeningLetters + 1)));
    if (opening.size() > kOpeningLetters) {
        const std::size_t space = opening.rfind(U' ', kOpeningLetters);
        opening.resize(space == std::u32string::npos || space == 0 ? kOpeningLetters : space);
    }
    return {Turn::Role::Document, unicode::encode(opening)};
}

/// A run of learnt tokens, with a checksum of it and of the tokens since the run before, which hold its question.
struct Exchange {
    int first = 0;
    int end = 0;
    std::string checksum;
};

std::vector<Exchange> exchangesOf(const Passage& passage) {
    std::vector<Exchange> exchanges;
    for (int start = 0, end = 0; start < passage.length(); start = end) {
        int first = start;
        while (first < passage.length() && !passage.learnt[first]) ++first;
        for (end = first; end < passage.length() && passage.learnt[end];) ++end;
        if (first < end) exchanges.push_back({first, end, checksumOf(toLine(passage.part(start, end - start).ids))});
    }
    return exchanges;
}

}  // namespace

void addPassages(SampleSet& set, const Dataset& dataset, const DataSource& source, const TextModel& model,
                 const Progress& progress) {
    int shortened = 0;
    int unanswered = 0;
    const std::size_t before = set.training.size();
    for (int row = 0; row < std::ssize(dataset.items); ++row) {
        const DatasetItem& item = dataset.items[row];
        if (progress) progress(row, std::ssize(dataset.items));
        if (!item.usable) continue;
        const Passage whole = model.tokenize(item.turns);
        const Turn prompt = promptOf(item.turns);
        const auto add = [&](Passage passage) {
            const std::string content = checksumOf(toLine({passage.ids, passage.learnt}));
            set.training.push_back({.path = item.path,
                                    .caption = prompt.text,
                                    .bucket = bucketOfLength(passage.length()),
                                    .repeats = source.repeats,
                                    .content = content,
                                    .dataset = source.path,
                                    .length = passage.length(),
                                    .row = row,
                                    .heldOut = item.marks.heldOut,
                                    .isConversation = prompt.role == Turn::Role::User,
                                    .passage = std::move(passage)});
        };
        if (item.turns.front().role == Turn::Role::Document) {
            // Neighbours share a token, so that every one is predicted once.
            for (int first = 0; first + 1 < whole.length(); first += source.maxTokens - 1) {
                add(whole.part(first, source.maxTokens));
            }
        } else if (Passage start = whole.part(0, source.maxTokens); start.teaches()) {
            shortened += start.length() < whole.length() ? 1 : 0;
            add(std::move(start));
        } else {
            ++unanswered;
        }
    }
    const auto about = [&](int count) {
        return Json{{"path", source.path.string()}, {"count", count}, {"limit", source.maxTokens}};
    };
    const bool chats = std::any_of(set.training.begin() + static_cast<std::ptrdiff_t>(before), set.training.end(),
                                   [](const Sample& sample) { return sample.isConversation; });
    const std::optional<Message> note = chats ? model.noteOnEndings() : std::nullopt;
    if (note && std::ranges::count(set.warnings, *note) == 0) set.warnings.push_back(*note);
    if (set.training.size() == before) throw InputError("text.replies_past_limit", about(unanswered));
    if (unanswered > 0) set.warnings.push_back({"text.replies_past_limit", about(unanswered)});
    if (shortened > 0) set.warnings.push_back({"text.shortened", about(shortened)});
}

void maskHeldOutPassages(SampleSet& set) {
    std::unordered_set<std::string> held;
    for (const Sample& sample : set.validation) {
        for (Exchange& exchange : exchangesOf(sample.passage)) held.insert(std::move(exchange.checksum));
    }
    if (held.empty()) return;
    int repeats = 0;
    for (Sample& sample : set.training) {
        std::vector<bool>& learnt = sample.passage.learnt;
        bool isRepeat = false;
        for (const Exchange& exchange : exchangesOf(sample.passage)) {
            if (!held.contains(exchange.checksum)) continue;
            std::fill(learnt.begin() + exchange.first, learnt.begin() + exchange.end, false);
            isRepeat = true;
        }
        if (isRepeat) sample.content = checksumOf(toLine({sample.passage.ids, learnt}));
        repeats += isRepeat ? 1 : 0;
    }
    std::erase_if(set.training, [](const Sample& sample) { return !sample.passage.teaches(); });
    if (set.training.empty()) throw InputError("held_out_takes_all");
    if (repeats > 0) set.warnings.push_back({"text.held_out_repeated", {{"count", repeats}}});
}

}  // namespace danlu
