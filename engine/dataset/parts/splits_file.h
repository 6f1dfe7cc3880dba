#pragma once

#include <map>

#include "dataset/edit/file_change.h"
#include "dataset/parts/part.h"

// How splits are stored. The edits in splits.h, cuts.h and drafts.h share this.

namespace danlu {

struct Split {
    /// The file's size when it was split. With another, the parts no longer hold.
    std::uintmax_t bytes = 0;
    /// The transcript that was divided among the parts, if their texts come from one. The same applies to it.
    std::optional<std::string> transcript;
    /// In order, and without overlaps.
    std::vector<FilePart> parts;
    /// Set if a model made the cuts: the parts before that, or none for a whole file.
    std::optional<std::vector<FilePart>> replaced;
};

/// One folder's.
struct Splits {
    /// By the file's name.
    std::map<std::string, Split> current;
    /// Those that were joined or made anew, and hold texts that could not be had again. The latest is last.
    std::multimap<std::string, Split> kept;

    /// Throws InputError.
    static Splits parse(const FileBytes& bytes, const fs::path& file);
    [[nodiscard]] FileBytes written() const;

    /// Makes the file whole again.
    void retire(const std::string& name);
    /// Brings back what was typed for the same file: a whole split if the transcript is the same too, and else the
    /// checked parts whose cuts have not moved.
    void restoreKept(const std::string& name, Split& fresh);
    /// The split of that name in the file's folder. Parts that come from subtitles are taken over at their first edit.
    /// Throws InputError if there is none.
    Split& toEdit(const std::string& name, const fs::path& folder, const std::string& encoding);
};

fs::path splitsFileBeside(const fs::path& media);
/// What the item's whole file is called among the splits.
std::string splitNameOf(const DatasetItem& item);
std::uintmax_t sizeOnDisk(const fs::path& file);

/// `kept`, and those of `parts` that lie mostly outside of them, shortened to fit.
std::vector<FilePart> withPartsKept(std::vector<FilePart> parts, std::span<const FilePart> kept);

/// The files of splits that an edit touches. Failures throw InputError.
class SplitsEdit {
public:
    explicit SplitsEdit(std::string encoding = {}) : m_encoding(std::move(encoding)) {}

    Splits& beside(const fs::path& media);
    Split& splitFor(const DatasetItem& part);
    /// Goes by the item's times, and throws if they or its text have changed since it was scanned.
    FilePart& partFor(const DatasetItem& item);
    [[nodiscard]] std::vector<FileChange> changes() const;

private:
    std::string m_encoding;
    std::map<fs::path, std::pair<FileBytes, Splits>> m_files;
};

}  // namespace danlu
