#include "dataset/edit/captions.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/edit/kaldi_text.h"
#include "dataset/limits.h"
#include "dataset/manifest/formats/paired_lists.h"
#include "dataset/manifest/rows.h"
#include "dataset/parts/splits.h"

namespace danlu {
namespace {

/// Of one file, by row and name.
using Edits = std::map<std::pair<int, std::string>, const CaptionEdit*>;

[[noreturn]] void failAsOvertaken(const fs::path& file) {
    throw InputError("edit_overtaken", {{"path", file.string()}});
}

std::string editedSidecar(const fs::path& file, const FileBytes& bytes, const CaptionEdit& edit,
                          const std::string& encoding) {
    const SavedText saved(bytes.value_or(""), file, encoding);
    const std::string_view old = trimmed(saved.text());
    if (old != edit.before) failAsOvertaken(file);
    const std::size_t offset = old.empty() ? 0 : old.data() - saved.text().data();
    return saved.edited({{offset, old.size(), asSaved(edit.after)}});
}

/// Manifests are read leniently, so a stray quote elsewhere could pair up with a new one.
void requireSameRows(const Table& wanted, const std::string& bytes, const fs::path& file, const std::string& encoding) {
    const std::string text = SavedText(bytes, file, encoding).text();
    const auto isSame = [](const Row& a, const Row& b) {
        return a.path == b.path && trimmed(a.caption) == trimmed(b.caption) &&
               a.fault.has_value() == b.fault.has_value();
    };
    if (!std::ranges::equal(parseTable(text, file).rows, wanted.rows, isSame)) {
        throw InputError("edit_would_spread", {{"path", file.string()}});
    }
}

std::string editedManifest(const fs::path& file, const FileBytes& bytes, const Edits& edits,
                           const std::string& encoding) {
    if (!bytes) failAsOvertaken(file);
    const SavedText saved(*bytes, file, encoding);
    const std::string& text = saved.text();
    Table table = parseTable(text, file);
    std::vector<Replacement> replacements;
    for (const auto& [place, edit] : edits) {
        const int index = edit->place.row;
        if (index >= std::ssize(table.rows)) failAsOvertaken(file);
        Row& row = table.rows[index];
        if (row.fault) throw InputError(*row.fault);
        // A caption past the limit was never shown.
        const bool wasShown = std::ssize(row.caption) <= kMostCaptionBytes;
        if (row.path != edit->place.name || (wasShown && trimmed(row.caption) != edit->before)) failAsOvertaken(file);
        row.caption = asSaved(edit->after);
        const auto [old, fresh] = table.isPlain             ? rewritePlainCaption(row, table, file)
                                  : table.delimiter == '\0' ? rewriteJsonCaption(row, table)
                                                            : rewriteCsvCaption(row, table);
        replacements.push_back({static_cast<std::size_t>(old.data() - text.data()), old.size(), fresh});
    }
    std::string edited = saved.edited(replacements);
    requireSameRows(table, edited, file, encoding);
    return edited;
}

/// The captions of paired lists.
std::string editedLines(const fs::path& file, const FileBytes& bytes, const Edits& edits, const std::string& encoding) {
    const SavedText saved(bytes.value_or(""), file, encoding);
    const std::vector<std::string_view> lines = allLinesOf(saved.text(), file);
    std::vector<Replacement> replacements;
    for (const auto& [place, edit] : edits) {
        if (place.first >= std::ssize(lines) || trimmed(lines[place.first]) != edit->before) failAsOvertaken(file);
        // With a line fewer, the captions might no longer match their clips.
        if (asSaved(edit->after).empty()) throw InputError("edit_empties_line", {{"path", file.string()}});
        const std::string_view old = lines[place.first];
        replacements.push_back(
            {static_cast<std::size_t>(old.data() - saved.text().data()), old.size(), onOneLine(asSaved(edit->after))});
    }
    return saved.edited(replacements);
}

std::string editedFile(const fs::path& file, const FileBytes& bytes, const Edits& edits, const std::string& encoding) {
    std::vector<const CaptionEdit*> all;
    for (const auto& [row, edit] : edits) all.push_back(edit);
    if (all.front()->place.row < 0) return editedSidecar(file, bytes, *all.front(), encoding);
    if (file.filename() == kSplitsFileName) return editedSplits(file, bytes, all, encoding);
    if (file.filename() == "text") return editedKaldiText(file, bytes, all, encoding);
    if (extensionOf(file) == ".txt" && PairedLists::at(file)) return editedLines(file, bytes, edits, encoding);
    return editedManifest(file, bytes, edits, encoding);
}

}  // namespace

std::vector<FileChange> changesFor(std::span<const CaptionEdit> edits, const std::string& encoding) {
    std::map<fs::path, Edits> byFile;
    for (const CaptionEdit& edit : edits) {
        if (std::ssize(edit.after) > kMostCaptionBytes) {
            throw InputError("edit_too_long", {{"limit", kMostCaptionBytes}});
        }
        if (asSaved(edit.after) == edit.before && edit.place.file.filename() != kSplitsFileName) continue;
        // Several clips may link to one caption file.
        std::error_code error;
        const fs::path real = fs::canonical(edit.place.file, error);
        byFile[error ? edit.place.file : real][{edit.place.row, edit.place.name}] = &edit;
    }
    std::vector<FileChange> changes;
    for (const auto& [real, rows] : byFile) {
        const fs::path& file = rows.begin()->second->place.file;
        const FileBytes before = readIfThere(file);
        changes.emplace_back(file, before, editedFile(file, before, rows, encoding));
    }
    return changes;
}

std::string asSaved(std::string_view caption) {
    return std::string(trimmed(withPlainLineEnds(caption)));
}

}  // namespace danlu
