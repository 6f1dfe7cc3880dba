#include "tasks/text/passages.h"

#include <unordered_map>

#include "base/error.h"
#include "tasks/sample_source.h"
#include "tokenizers/unicode.h"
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

/// A run of learnt tokens, with the tokens since the run before, which hold its question.
struct Exchange {
    int first = 0;
    int end = 0;
    std::string replyChecksum;
    std::vector<std::int32_t> context;
    /// Of a conversation's first exchange, whose context also holds the system prompt.
    std::string question;

    [[nodiscard]] bool asksTheSameAs(const Exchange& other) const {
        if (!question.empty() && question == other.question) return true;
        // A later turn's context is the end of a first turn's, but for the token that it opens with.
        const std::size_t shorter = std::min(context.size(), other.context.size());
        const auto shared = static_cast<std::ptrdiff_t>(std::max<std::size_t>(shorter, 1) - 1);
        return std::equal(context.rbegin(), context.rbegin() + shared, other.context.rbegin());
    }
};

std::vector<Exchange> exchangesOf(const Sample& sample) {
    const Passage& passage = sample.text.value().passage;
    std::vector<Exchange> exchanges;
    for (int start = 0, end = 0; start < passage.length(); start = end) {
        int first = start;
        while (first < passage.length() && !passage.learnt[first]) ++first;
        for (end = first; end < passage.length() && passage.learnt[end];) ++end;
        if (first == end) continue;
        exchanges.push_back({first, end, checksumOf(toLine(passage.part(first, end - first).ids)),
                             passage.part(start, first - start).ids,
                             start == 0 && sample.text.value().isConversation ? sample.caption : ""});
    }
    return exchanges;
}

struct Cutting {
    std::vector<Passage> passages;
    bool losesTokens = false;
};

Cutting cutIntoPassages(const TextTrack& text, const TextModel& model, int maxTokens) {
    Cutting cutting;
    if (text.isDocument()) {
        const Passage whole = model.tokenize(text.turns);
        // Neighbours share a token, so that every one is predicted once.
        for (int first = 0; first + 1 < whole.length(); first += maxTokens - 1)
            cutting.passages.push_back(whole.part(first, maxTokens));
        return cutting;
    }
    for (const std::vector<Turn>& lesson : model.lessonsOf(text.turns)) {
        const Passage whole = model.tokenize(lesson);
        cutting.losesTokens = cutting.losesTokens || whole.length() > maxTokens;
        Passage start = whole.part(0, maxTokens);
        // Later replies begin later still.
        if (!start.teaches()) break;
        cutting.passages.push_back(std::move(start));
    }
    return cutting;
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
        if (!item.usable || !item.text) continue;
        const Cutting cutting = cutIntoPassages(*item.text, model, source.maxTokens);
        const Turn prompt = promptOf(item.text->turns);
        const auto checksum = [](const Passage& passage) { return checksumOf(toLine({passage.ids, passage.learnt})); };
        for (const Passage& passage : cutting.passages) {
            set.training.push_back(
                {.path = item.path,
                 .label = c10::str(item.path.filename().string(), " #", row + 1),
                 .dataset = source.path,
                 // Each passage of a document is an item and goes by its tokens, since one book may be all there is.
                 .item = {checksum(item.text->isDocument() ? passage : cutting.passages.back())},
                 .heldOut = item.marks.heldOut,
                 .caption = prompt.text,
                 .bucket = bucketOfLength(passage.length()),
                 .length = passage.length(),
                 .overhead = kSequenceOverhead,
                 .repeats = source.repeats,
                 .text = SampleText{passage, prompt.role == Turn::Role::User},
                 .content = checksum(passage)});
        }
        if (cutting.losesTokens) ++(cutting.passages.empty() ? unanswered : shortened);
    }
    const auto about = [&](int count) {
        return Json{{"path", source.path.string()}, {"count", count}, {"limit", source.maxTokens}};
    };
    const bool chats = std::any_of(set.training.begin() + static_cast<std::ptrdiff_t>(before), set.training.end(),
                                   [](const Sample& sample) { return sample.text.value().isConversation; });
    const std::optional<Message> note = chats ? model.noteOnEndings() : std::nullopt;
    if (note && std::ranges::count(set.warnings, *note) == 0) set.warnings.push_back(*note);
    if (set.training.size() == before) throw InputError("text.replies_past_limit", about(unanswered));
    if (unanswered > 0) set.warnings.push_back({"text.replies_past_limit", about(unanswered)});
    if (shortened > 0) set.warnings.push_back({"text.shortened", about(shortened)});
}

void maskHeldOutPassages(SampleSet& set) {
    std::unordered_map<std::string, std::vector<Exchange>> held;
    for (const Sample& sample : set.validation) {
        for (const Exchange& exchange : exchangesOf(sample)) held[exchange.replyChecksum].push_back(exchange);
    }
    if (held.empty()) return;
    int repeats = 0;
    for (Sample& sample : set.training) {
        std::vector<bool>& learnt = sample.text.value().passage.learnt;
        bool isRepeat = false;
        for (const Exchange& exchange : exchangesOf(sample)) {
            const auto alike = held.find(exchange.replyChecksum);
            if (alike == held.end() ||
                std::ranges::none_of(alike->second, std::bind_front(&Exchange::asksTheSameAs, &exchange)))
                continue;
            std::fill(learnt.begin() + exchange.first, learnt.begin() + exchange.end, false);
            isRepeat = true;
        }
        if (isRepeat) sample.content = checksumOf(toLine({sample.text.value().passage.ids, learnt}));
        repeats += isRepeat ? 1 : 0;
    }
    std::erase_if(set.training, [](const Sample& sample) { return !sample.text.value().passage.teaches(); });
    if (set.training.empty()) throw InputError("held_out_takes_all");
    if (repeats > 0) set.warnings.push_back({"text.held_out_repeated", {{"count", repeats}}});
}

}  // namespace danlu
