#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/file_change.h"

// A draft is a caption or transcript that a model wrote. It lies where a person's would, and trains like it.
// `encoding` is always the dataset's, as in Reading.

namespace danlu {

/// Sets each item's draft. A file of records that cannot be read adds a note, and its texts count as a person's.
void readDrafts(Dataset& dataset);

/// Whether a model should write this examined item's text. Without `replaces` that is so only if it has none. With it,
/// only drafts of this very `recipe` are passed over, so that a run goes on where it stopped. An item that is excluded
/// or unreadable, or whose text cannot be read, never wants one.
bool wantsDraft(const DatasetItem& item, bool replaces = false, const std::string& recipe = {});

/// Writes drafts as they come, in batches that keep its own share of the time small. A kill loses only the last batch.
/// Threads may share one.
class DraftWriter {
public:
    struct Outcome {
        int written = 0;
        /// One for each item whose draft was not written, as when someone edited its text meanwhile.
        std::vector<Message> failures;
    };

    /// Only if it `replaces` does a draft take the place of a person's text.
    explicit DraftWriter(std::string encoding = {}, bool replaces = false);
    ~DraftWriter();
    DraftWriter(const DraftWriter&) = delete;
    DraftWriter& operator=(const DraftWriter&) = delete;

    /// `item` is as it was scanned. The writer fills in `draft.replaced`. An empty text, as for `foundNoSpeech`, is
    /// recorded but never erases a person's.
    void add(const DatasetItem& item, std::string_view text, Draft draft);
    /// Writes what is waiting, and tells of all that was added so far.
    Outcome finish();

    struct Entry {
        DatasetItem item;
        std::string text;
        Draft draft;
    };

private:
    void flush();
    void writeParts(std::span<const Entry> entries);
    void writeCaptions(const fs::path& folder, std::span<const Entry> entries);
    void fail(const DatasetItem& item, const Message& reason);

    std::string m_encoding;
    bool m_replaces;
    std::mutex m_mutex;
    std::vector<Entry> m_waiting;
    /// The caption files that have a draft. A photo and a clip of one name share theirs.
    std::set<fs::path> m_served;
    std::chrono::steady_clock::time_point m_dueAt;
    Outcome m_outcome;
};

// These pass over the items that are not drafts, give what must be written, and throw InputError.

/// Makes the drafts the user's own texts. It confirms the guessed transcripts of parts too.
std::vector<FileChange> changesToConfirm(std::span<const DatasetItem> items, const std::string& encoding = {});
/// Puts back what each draft replaced, which may be no text at all. A recording that a model cut gets its earlier parts
/// back once none of its drafts is left.
std::vector<FileChange> changesToRestore(std::span<const DatasetItem> items, const std::string& encoding = {});

}  // namespace danlu
