#include "dataset/edit/draft_record.h"

#include <xxhash.h>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"

namespace danlu {
namespace {

constexpr int kDraftsVersion = 1;

std::string checksumOfText(std::string_view text) {
    return std::to_string(XXH64(text.data(), text.size(), 0));
}

/// A row goes by the file that it names, which holds when rows are added or sorted.
std::string recordKey(const DatasetItem& item) {
    const CaptionPlace& place = item.captionPlace;
    if (place.row < 0) return markKey(place.file, "");
    return markKey(place.file, "#" + place.name + partOf(item));
}

}  // namespace

Json draftRecord(const Draft& draft, std::string_view text) {
    Json record{{"model", draft.model}, {"checksum", checksumOfText(text)}};
    if (!draft.recipe.empty()) record["recipe"] = draft.recipe;
    if (draft.confidence) record["confidence"] = *draft.confidence;
    if (draft.foundNoSpeech) record["no_speech"] = true;
    if (!draft.replaced.empty()) record["replaced"] = draft.replaced;
    return record;
}

std::optional<Draft> draftIn(const Json& record, std::string_view text) {
    if (record.at("checksum") != checksumOfText(text))
        return record.contains("earlier") ? draftIn(record.at("earlier"), text) : std::nullopt;
    const Json confidence = record.value("confidence", Json());
    return Draft{.model = record.at("model"),
                 .recipe = record.value("recipe", ""),
                 .confidence = confidence.is_number() ? std::optional(confidence.get<double>()) : std::nullopt,
                 .foundNoSpeech = record.value("no_speech", false),
                 .replaced = record.value("replaced", "")};
}

DraftRecords::DraftRecords(const fs::path& folder) : m_file(folder / kDraftsFileName), m_before(readIfThere(m_file)) {
    if (!m_before) return;
    const Json where{{"path", m_file.string()}};
    try {
        Json document = Json::parse(*m_before);
        if (document.at("version") != kDraftsVersion) throw InputError("drafts_newer", where);
        m_records = std::move(document.at("items").get_ref<Json::object_t&>());
    } catch (const Json::exception&) {
        throw InputError("drafts_damaged", where);
    }
}

std::optional<Draft> DraftRecords::find(const DatasetItem& item) const try {
    if (m_records.empty()) return std::nullopt;
    const auto record = m_records.find(recordKey(item));
    return record == m_records.end() ? std::nullopt : draftIn(*record, item.caption);
} catch (const Json::exception&) {
    throw InputError("drafts_damaged", {{"path", m_file.string()}});
}

void DraftRecords::set(const DatasetItem& item, const Draft& draft, std::string_view text) {
    Json record = draftRecord(draft, text);
    if (const std::optional<Draft> earlier = find(item)) record["earlier"] = draftRecord(*earlier, item.caption);
    m_records[recordKey(item)] = std::move(record);
}

void DraftRecords::erase(const DatasetItem& item) {
    m_records.erase(recordKey(item));
}

void DraftRecords::addChange(std::vector<FileChange>& changes) const {
    FileBytes after;
    if (!m_records.empty()) {
        after = Json{{"version", kDraftsVersion}, {"items", m_records}}.dump(1, ' ', false,
                                                                             Json::error_handler_t::replace) +
                "\n";
    }
    if (after != m_before) changes.emplace_back(m_file, m_before, after);
}

}  // namespace danlu
