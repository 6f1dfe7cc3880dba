#include "dataset/edit/kaldi_text.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/rows.h"

namespace danlu {

std::string editedKaldiText(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits,
                            const std::string& encoding) {
    const SavedText saved(bytes.value_or(""), file, encoding);
    const std::string& text = saved.text();
    const std::vector<Row> rows = parseKaldi(text, file);
    std::multimap<std::string_view, std::string_view> transcripts;
    for (const Row& row : rows) transcripts.emplace(row.path, row.written);
    std::map<std::string, const CaptionEdit*> byId;
    for (const CaptionEdit* edit : edits) byId[edit->place.name] = edit;
    const auto offsetOf = [&](std::string_view part) { return static_cast<std::size_t>(part.data() - text.data()); };

    std::vector<Replacement> replacements;
    std::string ending;
    for (const auto& [id, edit] : byId) {
        if (transcripts.count(id) > 1) throw InputError("row_id_twice", {{"path", file.string()}, {"id", id}});
        const std::string fresh = onOneLine(asSaved(edit->after));
        const auto found = transcripts.lower_bound(id);
        const bool isThere = found != transcripts.end() && found->first == id;
        const std::string_view old = isThere ? found->second : "";
        // A transcript past the limit was never shown.
        if (old != edit->before && std::ssize(old) <= kMostCaptionBytes) {
            throw InputError("edit_overtaken", {{"path", file.string()}});
        }
        const std::string line = std::string(id).append(" ").append(fresh).append("\n");
        if (isThere) {
            replacements.push_back({offsetOf(old), old.size(), old.empty() ? " " + fresh : fresh});
        } else if (found != transcripts.end()) {
            replacements.push_back({text.rfind('\n', offsetOf(found->second) - 1) + 1, 0, line});
        } else {
            ending += line;
        }
    }
    std::ranges::sort(replacements, {}, [](const Replacement& each) { return std::tie(each.offset, each.text); });
    if (!ending.empty())
        replacements.push_back({text.size(), 0, text.empty() || text.ends_with('\n') ? ending : "\n" + ending});
    return saved.edited(replacements);
}

}  // namespace danlu
