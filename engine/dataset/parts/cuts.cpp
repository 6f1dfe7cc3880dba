#include "dataset/parts/cuts.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/parts/part_marks.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splits_file.h"
#include "dataset/speech/breaks.h"

namespace danlu {
namespace {

/// The parts of one item's file while their cuts are changed.
class CutEdit {
public:
    CutEdit(const DatasetItem& item, const std::string& encoding) : m_item(&item), m_edit(encoding) {
        if (!item.hasDuration()) throw InputError("cut_needs_duration", {{"path", labelOf(item)}});
        if (isPartOfSplit(item)) {
            const FilePart* own = &m_edit.partFor(item);
            m_split = &m_edit.splitFor(item);
            m_index = own - m_split->parts.data();
            m_before = m_split->parts;
            return;
        }
        Splits& splits = m_edit.beside(item.path);
        splits.retire(splitNameOf(item));
        const double start = rangeOf(item).startSeconds;
        m_split = &(splits.current[splitNameOf(item)] = {.bytes = sizeOnDisk(item.path),
                                                         .parts = {{start, start + item.seconds()}}});
        // A video's scenes fall back on its caption by themselves.
        if (item.picture) return;
        m_split->transcript = own().text = item.caption;
        own().draft = item.draft;
    }

    std::vector<FilePart>& parts() { return m_split->parts; }
    [[nodiscard]] std::ptrdiff_t index() const { return m_index; }
    FilePart& own() { return parts()[m_index]; }

    /// A cut between two frames would give the earlier one to both scenes.
    [[nodiscard]] double onFrame(double seconds) const {
        if (!m_item->picture) return std::round(seconds * 1000) / 1000;
        const double start = rangeOf(*m_item).startSeconds;
        const double fps = m_item->picture->fps();
        return std::round((start + std::round((seconds - start) * fps) / fps) * 1e6) / 1e6;
    }

    void requireLength(const FilePart& part) const {
        if (!(part.fromSeconds >= 0 && part.seconds() >= kShortestPartSeconds - 1e-6))
            throw InputError("cut_too_near", {{"path", labelOf(*m_item)}, {"limit", kShortestPartSeconds}});
    }

    /// A text was written for the part as it was, so a transcript must be heard again and a draft no longer counts as
    /// done.
    void doubt(FilePart& part) const {
        if (part.draft) {
            part.draft->confidence = 0;
            part.draft->recipe.clear();
        }
        if (m_item->picture) return;
        part.isTyped = part.holdsUsersText();
        part.isChecked = false;
    }

    [[nodiscard]] std::vector<FileChange> changes() const {
        std::vector<FileChange> all = changesFor(marksAfterCutting(*m_item, m_before, m_split->parts));
        std::ranges::move(m_edit.changes(), std::back_inserter(all));
        return all;
    }

private:
    const DatasetItem* m_item;
    SplitsEdit m_edit;
    Split* m_split = nullptr;
    std::ptrdiff_t m_index = 0;
    std::vector<FilePart> m_before;
};

/// The end of a sentence is preferred to that of a word that is a little nearer.
std::size_t breakNear(const std::string& transcript, double share) {
    const std::vector<TextBreak> breaks = breaksIn(transcript);
    const double wanted = share * breaks.back().syllables;
    const auto cost = [&](const TextBreak& each) {
        return std::abs(each.syllables - wanted) + 1.5 * static_cast<int>(each.after);
    };
    return std::ranges::min(breaks, {}, cost).offset;
}

}  // namespace

std::vector<FileChange> changesToAddCut(const DatasetItem& item, double seconds, std::optional<std::size_t> textOffset,
                                        const std::string& encoding) {
    CutEdit edit(item, encoding);
    FilePart& first = edit.own();
    FilePart second = first;
    const double length = first.seconds();
    first.toSeconds = second.fromSeconds = edit.onFrame(seconds);
    edit.requireLength(first);
    edit.requireLength(second);
    if (!item.picture) {
        const std::string& text = item.caption;
        std::size_t offset =
            std::min(textOffset ? *textOffset : breakNear(text, first.seconds() / length), text.size());
        while (offset > 0 && (static_cast<unsigned char>(text[offset]) & 0xC0U) == 0x80) --offset;
        first.text = trimmed(std::string_view(text).substr(0, offset));
        second.text = trimmed(std::string_view(text).substr(offset));
        if (second.draft) second.draft->replaced.clear();
    }
    if (item.picture || !textOffset) {
        edit.doubt(first);
        edit.doubt(second);
    }
    edit.parts().insert(edit.parts().begin() + edit.index() + 1, std::move(second));
    return edit.changes();
}

std::vector<FileChange> changesToMoveCut(const DatasetItem& part, PartEdge edge, double seconds,
                                         const std::string& encoding) {
    // A nudge within a pause changes no word.
    constexpr double kMostNudge = 0.3;
    CutEdit edit(part, encoding);
    const bool isEnd = edge == PartEdge::End;
    double time = std::max(0.0, edit.onFrame(seconds));
    if (part.picture) time = std::min(time, part.picture->fileSeconds);
    const auto move = [&](FilePart& moved, bool atEnd) {
        const double old = std::exchange(atEnd ? moved.toSeconds : moved.fromSeconds, time);
        edit.requireLength(moved);
        if (std::abs(time - old) > kMostNudge) edit.doubt(moved);
        return old;
    };
    const double old = move(edit.own(), isEnd);
    if (const std::ptrdiff_t index = edit.index() + (isEnd ? 1 : -1); index >= 0 && index < std::ssize(edit.parts())) {
        FilePart& neighbour = edit.parts()[index];
        const bool meets =
            isEnd ? neighbour.fromSeconds <= std::max(old, time) : neighbour.toSeconds >= std::min(old, time);
        if (meets) move(neighbour, !isEnd);
    }
    return edit.changes();
}

std::vector<FileChange> changesToRemoveCut(const DatasetItem& part, const std::string& encoding) {
    CutEdit edit(part, encoding);
    const auto next = edit.parts().begin() + edit.index() + 1;
    if (next == edit.parts().end()) throw InputError("cut_missing", {{"path", labelOf(part)}});
    FilePart& both = edit.own();
    const FilePart& second = *next;
    const bool isOwn = both.holdsUsersText() || second.holdsUsersText();
    both.toSeconds = second.toSeconds;
    // Two scenes of one caption need it once, but a sentence that is said twice is written twice.
    if (part.isRecording() || both.text != second.text) both.text = joinTexts(both.text, second.text);
    if (both.withinBars != second.withinBars) both.withinBars.reset();
    both.isChecked = part.picture ? isOwn : both.isChecked && second.isChecked;
    both.isTyped = isOwn && !both.isChecked;
    if (both.draft && second.draft) {
        both.draft->confidence = std::min(both.draft->confidence, second.draft->confidence);
        both.draft->foundNoSpeech = both.draft->foundNoSpeech && second.draft->foundNoSpeech;
        if (both.draft->replaced != second.draft->replaced)
            both.draft->replaced = joinTexts(both.draft->replaced, second.draft->replaced);
    }
    if (!both.draft) both.draft = second.draft;
    if (isOwn) both.draft.reset();
    if (part.picture) edit.doubt(both);
    edit.parts().erase(next);
    return edit.changes();
}

}  // namespace danlu
