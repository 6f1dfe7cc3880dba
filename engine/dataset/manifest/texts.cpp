#include "dataset/manifest/texts.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <regex>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/conversation.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"

namespace danlu {
namespace {

bool isDocumentFile(const fs::path& file) {
    return extensionOf(file) == ".txt" || extensionOf(file) == ".md";
}

bool isTableFile(const fs::path& file) {
    return extensionOf(file) == ".csv" || extensionOf(file) == ".tsv";
}

bool holdsRows(const fs::path& file) {
    return isTableFile(file) || extensionOf(file) == ".json" || extensionOf(file) == ".jsonl" ||
           extensionOf(file) == ".ndjson";
}

bool describesDataset(const fs::path& file) {
    const std::string stem = lowerCase(file.stem().string());
    return stem == "readme" || stem == "license" || stem == "licence" || stem == "dataset_info" ||
           stem == "dataset_infos";
}

/// Rows' names in the marks file are made of it, so it must never change for turns without a mask.
std::uint64_t checksumOf(const std::vector<Turn>& turns) {
    std::uint64_t sum = 0;
    for (const Turn& turn : turns)
        sum = XXH64(turn.text.data(), turn.text.size(), sum + static_cast<int>(turn.role) + (turn.masked ? 4 : 0));
    return sum;
}

/// The words by which the marks file knows a row. They are fewer than those that train, and are picked by rules that
/// must never change, or exclusions would come off their rows. Throws InputError for a row that goes by its bytes.
class NamingWords {
public:
    explicit NamingWords(const Json& row) {
        const Json* request = memberOf(row, {"instruction", "prompt", "question", "query", "input"});
        const Json* reply = memberOf(row, {"output", "response", "completion", "answer"});
        if (const Json* messages = memberOf(row, {"messages", "conversations", "conversation"})) {
            addAll(*messages);
        } else if (memberOf(row, {"instruction"}) != nullptr || (request != nullptr && reply != nullptr)) {
            addExchanges(row, *request, reply);
        } else {
            turns = {{Turn::Role::Document, wordsOf(memberOf(row, {"text"}))}};
        }
        const auto teachesNothing = [](const Turn& turn) { return turn.isLearnt() && trimmed(turn.text).empty(); };
        require(std::ranges::any_of(turns, &Turn::isLearnt) && std::ranges::none_of(turns, teachesNothing));
        if (turns.front().role == Turn::Role::Document) return;
        const std::string system = wordsOf(memberOf(row, {"system"}));
        if (turns.front().role != Turn::Role::System && !trimmed(system).empty())
            turns.insert(turns.begin(), {Turn::Role::System, system});
    }

    std::vector<Turn> turns;

private:
    static void require(bool holds) {
        if (!holds) throw InputError("row_not_text");
    }

    static std::string wordsOf(const Json* value) {
        if (value == nullptr) return {};
        require(!value->is_object());
        if (!value->is_array()) return value->is_string() ? value->get<std::string>() : value->dump();
        std::string joined;
        for (const Json& part : *value) {
            const Json* text = memberOf(part, {"text"});
            require(text != nullptr && text->is_string());
            joined += wordsOf(text);
        }
        return joined;
    }

    void addAll(const Json& messages) {
        require(messages.is_array());
        for (const Json& each : messages)
            turns.push_back({roleOf(each), wordsOf(memberOf(each, {"content", "value", "text"}))});
    }

    void addPair(std::string question, const Json* answer) {
        turns.push_back({Turn::Role::User, std::move(question)});
        turns.push_back({Turn::Role::Assistant, wordsOf(answer)});
    }

    void addExchanges(const Json& row, const Json& request, const Json* reply) {
        if (const Json* earlier = memberOf(row, {"history"}); earlier != nullptr && earlier->is_array()) {
            for (const Json& pair : *earlier) {
                require(pair.is_array() && pair.size() == 2);
                addPair(wordsOf(&pair[0]), &pair[1]);
            }
        }
        if (request.is_array() && reply != nullptr && reply->is_array()) {
            addAll(request);
            return addAll(*reply);
        }
        const std::string question = wordsOf(&request);
        const Json* input = memberOf(row, {"input", "context"});
        const std::string more = input == &request ? "" : wordsOf(input);
        addPair(trimmed(more).empty() ? question : question + (question.empty() ? "" : "\n") + more, reply);
    }
};

std::uint64_t nameOfRow(const JsonEntry& entry) {
    try {
        return checksumOf(NamingWords(entry.value).turns);
    } catch (const InputError&) {
        return XXH64(entry.written.data(), entry.written.size(), 0);
    }
}

void setTurns(DatasetItem& item, std::vector<Turn> turns) {
    constexpr std::size_t kShownCharacters = 160;
    const auto first = std::ranges::find_if(
        turns, [](const Turn& turn) { return turn.role != Turn::Role::System && !trimmed(turn.text).empty(); });
    item.caption = beginningOf(trimmed(first->text), kShownCharacters);
    item.contentHash = checksumOf(turns);
    item.text = TextTrack{std::move(turns)};
}

Dataset listDocument(const fs::path& file, const std::string& encoding) {
    DatasetItem item{.path = file};
    try {
        std::string text = readText(file, kMostManifestBytes, encoding);
        if (trimmed(text).empty()) throw InputError("document_empty", {{"path", file.string()}});
        setTurns(item, {{Turn::Role::Document, std::move(text)}});
    } catch (const InputError& error) {
        item.problems.push_back(error.message());
    }
    Dataset dataset{.format = "documents", .type = &textDatasets()};
    dataset.items.push_back(std::move(item));
    return dataset;
}

/// A list of clips whose column has an odd name should be told so, not be trained as text.
bool namesMediaFile(const Json& row) {
    return row.is_object() && std::ranges::any_of(row, [](const Json& value) {
               if (!value.is_string()) return false;
               const auto& text = value.get_ref<const std::string&>();
               return text.size() < 256 && text.find('\n') == std::string::npos && mediaKind(text) != MediaKind::None;
           });
}

/// Those of the files that a dataset's makers kept for testing, if others are named for training. A document's name
/// counts only if it is no title, which may hold any word.
std::vector<fs::path> testFilesAmong(const std::vector<fs::path>& files, const fs::path& folder) {
    const auto splitOf = [&](const fs::path& file) {
        const fs::path relative = file.lexically_relative(folder);
        const std::string stem = lowerCase(file.stem().string());
        const bool isNamed = holdsRows(file) || stem.ends_with("train") ||
                             (namesTestSplit(stem) && stem.find_first_of(" _-") == std::string::npos);
        return lowerCase((isNamed ? relative : relative.parent_path()).string());
    };
    static const std::regex kTraining("train(ing|set)?([^a-z]|$)");
    const auto trains = [&](const fs::path& file) { return std::regex_search(splitOf(file), kTraining); };
    std::vector<fs::path> tests;
    if (std::ranges::none_of(files, trains)) return tests;
    std::ranges::copy_if(files, std::back_inserter(tests),
                         [&](const fs::path& file) { return !trains(file) && namesTestSplit(splitOf(file)); });
    return tests;
}

std::optional<Dataset> listRows(const fs::path& file, const std::string& encoding) {
    const std::string text = readText(file, kMostManifestBytes, encoding);
    TextRows rows(file);
    std::size_t namingMedia = 0;
    // {"conversations": [...]} may hold one conversation's messages, or whole conversations.
    const auto isRow = [](const Json& object) {
        const auto holdsConversations = [](const Json& list) {
            return list.is_array() && !list.empty() && !textFormatOf(list[0]).empty() &&
                   textFormatOf(list[0]) != "documents";
        };
        return !textFormatOf(object).empty() && std::ranges::none_of(object, holdsConversations);
    };
    const auto visit = [&](const JsonEntry& entry) {
        rows.add(entry);
        if (namesMediaFile(entry.value)) ++namingMedia;
    };
    if (isTableFile(file)) forEachCsvEntry(text, file, isRow, visit);
    const int faultyLine = isTableFile(file) ? 0 : forEachJsonEntry(text, isRow, visit);
    Dataset dataset = rows.finish();
    if (dataset.items.empty() && faultyLine > 0 && !trimmed(text).empty()) {
        throw InputError("manifest_syntax", {{"path", file.string()}, {"line", faultyLine}, {"language", "JSON"}});
    }
    if (dataset.format.empty() || (dataset.format == "documents" && 2 * namingMedia > dataset.items.size()))
        return std::nullopt;
    return dataset;
}

}  // namespace

void TextRows::add(const JsonEntry& entry) {
    DatasetItem& item =
        m_dataset.items.emplace_back(DatasetItem{.path = m_file, .captionPlace = {m_file, entry.number - 1}});
    checkItemCount(m_dataset.items.size(), m_file);
    if (m_dataset.format.empty()) m_dataset.format = textFormatOf(entry.value);
    try {
        if (entry.fault) throw InputError(*entry.fault);
        if (!entry.value.is_object()) throw InputError("row_not_object");
        TextRow row = readTextRow(entry.value);
        setTurns(item, std::move(row.turns));
        for (const std::string& key : row.unread) ++m_unread[key];
        for (const std::string& code : row.remarks) ++m_remarks[code];
    } catch (const InputError& error) {
        Message& problem = item.problems.emplace_back(error.message());
        const Json where{{"path", m_file.string()}, {"line", entry.line}, {"row", entry.number}};
        problem.arguments.update(where);
        problem.arguments["place"] =
            entry.line == entry.number ? Message{"place.line", where} : Message{"place.entry", where};
        item.caption = beginningOf(entry.written, 160);
        item.contentHash = XXH64(entry.written.data(), entry.written.size(), 0);
    }
    // By content, so that a mark stays with its row when others are added or removed.
    const std::uint64_t checksum = nameOfRow(entry);
    std::array<char, 16> digits{};
    std::string& name = item.captionPlace.name;
    name.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), checksum, 16).ptr);
    if (const int copy = ++m_copies[checksum]; copy > 1) name += "-" + std::to_string(copy);
}

Dataset TextRows::finish() {
    constexpr std::size_t kMostNamed = 20;
    for (const auto& [code, count] : m_remarks)
        m_dataset.notes.push_back({code, {{"path", m_file.string()}, {"count", count}}});
    Json fields = Json::array();
    for (const auto& [key, count] : m_unread) {
        if (fields.size() < kMostNamed) fields.push_back(Message{"texts_field", {{"key", key}, {"count", count}}});
    }
    if (m_unread.size() > kMostNamed) fields.push_back("…");
    if (!fields.empty())
        m_dataset.notes.push_back({"texts_fields_unread", {{"path", m_file.string()}, {"fields", fields}}});
    return std::move(m_dataset);
}

std::optional<Dataset> listTextFile(const fs::path& file, const std::string& encoding) {
    if (isDocumentFile(file)) return listDocument(file, encoding);
    return holdsRows(file) ? listRows(file, encoding) : std::nullopt;
}

Dataset listTextFiles(std::span<const fs::path> files, const fs::path& folder, const std::string& encoding) {
    std::vector<fs::path> candidates;
    std::int64_t bytes = 0;
    for (const fs::path& file : files) {
        if (!(isDocumentFile(file) || holdsRows(file)) || describesDataset(file)) continue;
        candidates.push_back(file);
        std::error_code error;
        const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
        if (!error && size <= kMostManifestBytes) bytes += size;
    }
    if (bytes > kMostTextBytes)
        throw InputError("texts_too_large", {{"path", folder.string()}, {"limit", kMostTextBytes}});

    Dataset whole{.type = &textDatasets()};
    const std::vector<fs::path> tests = testFilesAmong(candidates, folder);
    if (!tests.empty())
        whole.notes.push_back(Message{"texts_test_split", {{"count", tests.size()}, {"names", someNames(tests)}}});
    std::vector<fs::path> others;
    for (const fs::path& file : candidates) {
        if (std::ranges::count(tests, file) > 0) continue;
        std::optional<Dataset> part;
        try {
            part = listTextFile(file, encoding);
            if (!part) others.push_back(file);
        } catch (const InputError& error) {
            whole.notes.push_back(error.message());
        }
        if (!part) continue;
        whole.format = whole.format.empty() || whole.format == part->format ? part->format : "mixed";
        append(whole, std::move(*part), folder);
    }
    if (!others.empty())
        whole.notes.push_back(Message{"texts_unread", {{"count", others.size()}, {"names", someNames(others)}}});
    return whole;
}

}  // namespace danlu
