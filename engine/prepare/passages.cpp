#include "prepare/passages.h"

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
    if (set.training.size() == before) throw InputError("text.replies_past_limit", about(unanswered));
    if (unanswered > 0) set.warnings.push_back({"text.replies_past_limit", about(unanswered)});
    if (shortened > 0) set.warnings.push_back({"text.shortened", about(shortened)});
}

}  // namespace danlu
