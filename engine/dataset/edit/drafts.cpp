#include "dataset/edit/drafts.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "dataset/edit/captions.h"
#include "dataset/edit/draft_record.h"
#include "dataset/item_name.h"
#include "dataset/limits.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splits_file.h"
#include "dataset/problems.h"

namespace danlu {
namespace {

using DraftEntry = DraftWriter::Entry;
using DraftFailure = std::function<void(const DraftEntry& entry, const Message& reason)>;

/// A value such as "nan", which a program left, is nobody's text.
bool hasText(const DatasetItem& item) {
    return !item.caption.empty() && std::ranges::count(item.problems, "caption_is_blank_value", &Message::code) == 0;
}

std::vector<FileChange> captionChanges(std::span<const DraftEntry> entries, const std::string& encoding) {
    std::vector<CaptionEdit> edits;
    for (const DraftEntry& entry : entries) edits.push_back({entry.item.captionPlace, entry.item.caption, entry.text});
    return changesFor(edits, encoding);
}

/// Adds the entries that their one file would take. Halving finds the few that it refuses without reading it for each.
void keepWritable(std::span<const DraftEntry> entries, const std::string& encoding, const DraftFailure& refuse,
                  std::vector<DraftEntry>& writable) {
    try {
        captionChanges(entries, encoding);
        writable.insert(writable.end(), entries.begin(), entries.end());
    } catch (const Error& error) {
        if (entries.size() == 1) return refuse(entries.front(), error.message());
        keepWritable(entries.first(entries.size() / 2), encoding, refuse, writable);
        keepWritable(entries.subspan(entries.size() / 2), encoding, refuse, writable);
    }
}

DraftRecords& recordsBeside(std::map<fs::path, DraftRecords>& byFolder, const DatasetItem& item) {
    const fs::path folder = item.captionPlace.file.parent_path();
    return byFolder.try_emplace(folder, folder).first->second;
}

void sayThatNobodySpeaks(DatasetItem& item) {
    std::erase_if(item.problems, [](const Message& problem) { return kindOf(problem) == ProblemKind::NoTranscript; });
    item.problems.push_back(Message{"draft_no_speech", {{"path", labelOf(item)}}});
}

/// Once no draft is left in a split that a model made, the parts that it replaced come back around those that the user
/// has checked since.
void undoDraftedCuts(Splits& splits, const std::string& name) {
    const auto found = splits.current.find(name);
    if (found == splits.current.end()) return;
    Split& split = found->second;
    if (!split.replaced ||
        std::ranges::any_of(split.parts, [](const FilePart& part) { return part.draft.has_value(); }))
        return;
    std::vector<FilePart> own;
    std::ranges::copy_if(split.parts, std::back_inserter(own), &FilePart::holdsUsersText);
    if (!split.replaced->empty()) {
        split.parts = withPartsKept(*std::exchange(split.replaced, std::nullopt), own);
    } else if (own.empty()) {
        splits.current.erase(found);
    }
}

}  // namespace

void readDrafts(Dataset& dataset) {
    std::map<std::string, std::optional<DraftRecords>> byFolder;
    for (DatasetItem& item : dataset.items) {
        if (item.text || item.captionPlace.file.empty()) continue;
        if (!isPartOfSplit(item)) {
            const fs::path folder = item.captionPlace.file.parent_path();
            const auto [records, isNew] = byFolder.try_emplace(folder.native());
            try {
                if (isNew) records->second.emplace(folder);
                if (records->second) item.draft = records->second->find(item);
            } catch (const InputError& error) {
                records->second.reset();
                dataset.notes.push_back(error.message());
            }
        }
        if (item.draft && item.draft->foundNoSpeech && item.caption.empty()) sayThatNobodySpeaks(item);
    }
}

bool wantsDraft(const DatasetItem& item, bool replaces, const std::string& recipe) {
    using enum ProblemKind;
    if (item.text || item.path.empty() || item.captionPlace.file.empty() || item.marks.excluded) return false;
    const auto has = [&](ProblemKind kind) { return hasProblem(item, kind); };
    if (has(File) || has(Row) || has(Encoding) || has(DamagedMarks)) return false;
    if (item.caption.empty() && (has(LongCaption) || has(LongTranscript))) return false;
    // A caption has a confidence only once its scene was cut anew, and may then describe what is no longer in it.
    if (item.draft && item.picture && item.draft->confidence == 0.0) return true;
    if (item.draft) return replaces && (recipe.empty() || item.draft->recipe != recipe);
    return replaces || !hasText(item);
}

DraftWriter::DraftWriter(std::string encoding, bool replaces) : m_encoding(std::move(encoding)), m_replaces(replaces) {}

DraftWriter::~DraftWriter() {
    flush();
}

void DraftWriter::add(const DatasetItem& item, std::string_view text, Draft draft) {
    const std::scoped_lock lock(m_mutex);
    std::string saved = asSaved(Json::parse(toLine(text)).get<std::string>());
    if (!item.draft && hasText(item)) {
        if (!m_replaces) return fail(item, Message{"draft_has_text"});
        if (saved.empty() || saved == item.caption) return;
    }
    if (std::ssize(saved) > kMostCaptionBytes)
        return fail(item, Message{"edit_too_long", {{"limit", kMostCaptionBytes}}});
    if (item.captionPlace.row < 0 && !m_served.insert(item.captionPlace.file).second) return;
    // A list holds its text on one line, and the record must name the text as it is read back.
    if (item.captionPlace.row >= 0 && !isPartOfSplit(item)) std::ranges::replace(saved, '\n', ' ');
    draft.replaced = item.draft ? item.draft->replaced : item.caption;
    m_waiting.push_back({item, std::move(saved), std::move(draft)});
    if (std::chrono::steady_clock::now() >= m_dueAt) flush();
}

DraftWriter::Outcome DraftWriter::finish() {
    const std::scoped_lock lock(m_mutex);
    flush();
    return m_outcome;
}

void DraftWriter::flush() {
    // A list or a file of records is written whole, so the pause grows with it.
    constexpr int kPauseToWork = 20;
    const auto start = std::chrono::steady_clock::now();
    std::map<std::pair<fs::path, bool>, std::vector<Entry>> byFolder;
    for (Entry& entry : std::exchange(m_waiting, {}))
        byFolder[{entry.item.captionPlace.file.parent_path(), isPartOfSplit(entry.item)}].push_back(std::move(entry));
    for (const auto& [place, entries] : byFolder) {
        const Outcome before = m_outcome;
        try {
            place.second ? writeParts(entries) : writeCaptions(place.first, entries);
        } catch (const std::exception& error) {
            m_outcome = before;
            for (const Entry& entry : entries) fail(entry.item, describe(error));
        }
    }
    const auto end = std::chrono::steady_clock::now();
    m_dueAt =
        end + std::min<std::chrono::steady_clock::duration>(kPauseToWork * (end - start), std::chrono::minutes(1));
}

void DraftWriter::writeParts(std::span<const Entry> entries) {
    SplitsEdit edit(m_encoding);
    for (const auto& [item, text, draft] : entries) {
        try {
            FilePart& part = edit.partFor(item);
            if (part.holdsUsersText() && !part.text.empty() && !m_replaces) throw InputError("draft_has_text");
            part.text = text;
            part.draft = draft;
            part.isChecked = part.isTyped = false;
            ++m_outcome.written;
        } catch (const InputError& error) {
            fail(item, error.message());
        }
    }
    EditHistory().perform(edit.changes());
}

void DraftWriter::writeCaptions(const fs::path& folder, std::span<const Entry> entries) {
    const DraftFailure refuse = [&](const Entry& entry, const Message& reason) { fail(entry.item, reason); };
    std::map<fs::path, std::vector<Entry>> byFile;
    for (const Entry& entry : entries) byFile[entry.item.captionPlace.file].push_back(entry);
    DraftRecords records(folder);
    for (auto& [file, rows] : byFile) {
        keepWritable(std::exchange(rows, {}), m_encoding, refuse, rows);
        for (const Entry& row : rows) records.set(row.item, row.draft, row.text);
    }
    std::vector<FileChange> changes;
    records.addChange(changes);
    EditHistory().perform(std::move(changes));
    for (const auto& [file, rows] : byFile) {
        try {
            EditHistory().perform(captionChanges(rows, m_encoding));
            m_outcome.written += static_cast<int>(rows.size());
        } catch (const Error& error) {
            for (const Entry& row : rows) refuse(row, error.message());
        }
    }
}

void DraftWriter::fail(const DatasetItem& item, const Message& reason) {
    m_outcome.failures.push_back(Message{"draft_unwritten", {{"path", labelOf(item)}, {"reason", reason}}});
}

std::vector<FileChange> changesToConfirm(std::span<const DatasetItem> items, const std::string& encoding) {
    SplitsEdit splits(encoding);
    std::map<fs::path, DraftRecords> records;
    for (const DatasetItem& item : items) {
        // Where no speech was found there is nothing to confirm, and the record spares the next run.
        if (item.caption.empty() || (!item.draft && !hasProblem(item, ProblemKind::Unchecked))) continue;
        if (isPartOfSplit(item)) {
            FilePart& part = splits.partFor(item);
            part.isChecked = true;
            part.draft.reset();
        } else {
            recordsBeside(records, item).erase(item);
        }
    }
    std::vector<FileChange> changes = splits.changes();
    for (const auto& [folder, each] : records) each.addChange(changes);
    return changes;
}

std::vector<FileChange> changesToRestore(std::span<const DatasetItem> items, const std::string& encoding) {
    SplitsEdit splits(encoding);
    std::map<fs::path, DraftRecords> records;
    std::vector<CaptionEdit> edits;
    std::set<fs::path> emptied;
    for (const DatasetItem& item : items) {
        if (!item.draft) continue;
        const std::string& replaced = item.draft->replaced;
        if (isPartOfSplit(item)) {
            FilePart& part = splits.partFor(item);
            // Words that were taken from the user's transcript stay.
            if (!replaced.empty() || splits.splitFor(item).transcript.value_or("").empty()) part.text = replaced;
            part.isTyped = !replaced.empty();
            part.draft.reset();
            continue;
        }
        recordsBeside(records, item).erase(item);
        edits.push_back({item.captionPlace, item.caption, replaced});
        if (replaced.empty() && item.captionPlace.row < 0 && !item.caption.empty())
            emptied.insert(item.captionPlace.file);
    }
    for (const DatasetItem& item : items) {
        if (item.draft && isPartOfSplit(item)) undoDraftedCuts(splits.beside(item.path), item.captionPlace.name);
    }
    // The edits are checked against the files as they are now, also those whose files are then removed.
    std::vector<FileChange> changes = changesFor(edits, encoding);
    for (FileChange& change : changes) {
        if (emptied.contains(change.file())) change = FileChange(change.file(), readIfThere(change.file()), {});
    }
    std::ranges::move(splits.changes(), std::back_inserter(changes));
    for (const auto& [folder, each] : records) each.addChange(changes);
    return changes;
}

}  // namespace danlu
