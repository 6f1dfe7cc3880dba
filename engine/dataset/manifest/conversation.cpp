#include "dataset/manifest/conversation.h"

#include <algorithm>
#include <map>
#include <regex>

#include "base/error.h"
#include "base/text_files.h"

namespace danlu {
namespace {

using Role = Turn::Role;
using RowKeys = std::initializer_list<std::string_view>;

const RowKeys kMessageKeys{"messages", "conversations", "conversation"};
const RowKeys kContentKeys{"content", "value", "text"};
const RowKeys kRequestKeys{"instruction", "prompt", "question", "query", "input"};
const RowKeys kReplyKeys{"output", "response", "completion", "answer"};
const RowKeys kChosenKeys{"chosen", "chosen_response", "response_chosen", "preferred_output"};
const RowKeys kRejectedKeys{"rejected", "rejected_response", "response_rejected", "rejected_messages",
                            "non_preferred_output"};
const RowKeys kReasoningKeys{"reasoning_content", "reasoning",        "thinking", "thought",
                             "complex_cot",       "chain_of_thought", "cot",      "rationale"};
/// OpenAI's, ms-swift's, LLaMA-Factory's and Axolotl's ways to say whether a message is learnt.
const RowKeys kWeightKeys{"weight", "loss", "loss_weight", "loss_scale", "train", "training", "trainable"};
const RowKeys kFeedbackKeys{"label", "kto_tag", "kto_label", "desirable", "thumbs_up", "feedback", "rating"};
const RowKeys kMediaKeys{"image",  "images",     "image_url", "image_urls", "image_path", "image_paths", "video",
                         "videos", "video_path", "audio",     "audios",     "audio_path", "attachments", "img"};

bool isWordOf(std::string_view word, RowKeys words) {
    return std::ranges::count(words, word) > 0;
}

/// A string in lower case, and any other scalar as JSON writes it.
std::string wordOf(const Json& value) {
    if (value.is_structured()) return {};
    return value.is_string() ? lowerCase(trimmed(value.get_ref<const std::string&>())) : value.dump();
}

/// A table keeps a list as a string.
bool holdsNothing(const Json& value) {
    return value.empty() || (value.is_string() && isWordOf(trimmed(value.get_ref<const std::string&>()), {"", "[]"}));
}

bool saysNo(const Json& value) {
    return isWordOf(wordOf(value), {"false", "0", "0.0", "-1", "-1.0", "no", "bad", "negative", "down", "thumbs_down",
                                    "dislike", "undesirable", "rejected"});
}

bool saysYes(const Json& value) {
    return isWordOf(wordOf(value), {"true", "1", "1.0", "yes"});
}

bool isMessageList(const Json& value) {
    return value.is_array() && !value.empty() && memberOf(value.front(), {"role", "from"}) != nullptr;
}

bool isReply(const Turn& turn) {
    return turn.role == Role::Assistant;
}

/// The form in which Qwen's and DeepSeek's models write their reasoning.
std::string withReasoning(const std::string& reply, std::string_view reasoning) {
    reasoning = trimmed(reasoning);
    // It would otherwise hide that the reply is missing.
    if (trimmed(reply).empty()) return reply;
    if (reply.find("</think>") != std::string::npos && reply.find(reasoning) != std::string::npos) return reply;
    if (reasoning.starts_with("<think>")) return std::string(reasoning) + "\n\n" + reply;
    return "<think>\n" + std::string(reasoning) + "\n</think>\n\n" + reply;
}

/// Remembers each value that it takes, so that all others can be named.
class TextRowReader {
public:
    explicit TextRowReader(const Json& row) : m_row(&row) {}

    TextRow read() {
        const std::string format = textFormatOf(*m_row);
        if (format.empty()) throw InputError("row_keys_unknown");
        refuseAttachments(*m_row);
        const Json* split = take(*m_row, {"split"});
        if (split != nullptr && namesTestSplit(wordOf(*split))) throw InputError("row_test_split");
        if (!weightOf(*m_row).value_or(true)) throw InputError("row_all_masked");
        if (format == "documents") {
            turns().push_back({Role::Document, textOf(take(*m_row, {"text"}))});
            if (trimmed(turns().front().text).empty()) throw InputError("row_text_empty");
        } else {
            readConversation();
        }
        noteUnread(*m_row);
        return std::move(m_result);
    }

private:
    std::vector<Turn>& turns() { return m_result.turns; }

    const Json* take(const Json& object, RowKeys keys) {
        const Json* value = memberOf(object, keys);
        m_taken.insert(value);
        return value;
    }

    void noteUnread(const Json& object) {
        for (auto member = object.begin(); member != object.end(); ++member) {
            const bool isName = isWordOf(lowerCase(member.key()), {"", "id", "_id", "uid", "uuid", "idx", "index"});
            if (!m_taken.contains(&*member) && !holdsNothing(*member) && !isName)
                m_result.unread.insert(beginningOf(member.key(), 40));
        }
    }

    static void refuse(const Json& object, RowKeys keys, const char* code) {
        for (const std::string_view key : keys) {
            const Json* value = memberOf(object, {key});
            if (value != nullptr && !holdsNothing(*value)) throw InputError(code, {{"key", key}});
        }
    }

    /// Without them, a reply would be learnt as the answer to something that the model was never shown.
    static void refuseAttachments(const Json& object) {
        refuse(object, kMediaKeys, "row_has_media");
        refuse(object, {"tools", "functions", "available_tools"}, "row_has_tools");
        refuse(object, {"documents", "choices", "options"}, "row_needs_field");
    }

    std::optional<bool> weightOf(const Json& object) {
        refuse(object, {"train_detail", "training_detail"}, "row_weight_unsupported");
        std::optional<bool> learns;
        for (const std::string_view key : kWeightKeys) {
            const Json* weight = take(object, {key});
            if (weight == nullptr || holdsNothing(*weight)) continue;
            if (!saysYes(*weight) && !saysNo(*weight)) throw InputError("row_weight_unsupported", {{"key", key}});
            learns = learns.value_or(true) && saysYes(*weight);
        }
        return learns;
    }

    /// A string, or a list of typed parts.
    std::string textOf(const Json* value) {
        if (value == nullptr) return {};
        if (value->is_string()) return *value;
        if (value->is_primitive()) return value->dump();
        if (!value->is_array()) throw InputError("row_not_text");
        std::string text;
        std::string reasoning;
        for (const Json& part : *value) {
            const Json* type = take(part, {"type"});
            const std::string kind = type == nullptr ? "text" : wordOf(*type);
            const bool reasons = isWordOf(kind, {"reasoning", "thinking"});
            const Json* words = take(part, {"text", "value", "content", kind});
            if (words == nullptr || !words->is_string() ||
                !(reasons || isWordOf(kind, {"text", "input_text", "output_text"}))) {
                throw InputError("row_not_text");
            }
            refuse(part, kWeightKeys, "row_weight_unsupported");
            (reasons ? reasoning : text) += words->get<std::string>();
            noteUnread(part);
        }
        return reasoned(text, reasoning);
    }

    std::string reasoned(const std::string& reply, const std::string& reasoning) {
        if (trimmed(reasoning).empty()) return reply;
        m_result.remarks.insert("texts_reasoning");
        return withReasoning(reply, reasoning);
    }

    void addReasoning(Turn& reply, const Json& object) {
        for (const std::string_view key : kReasoningKeys) {
            const Json* value = memberOf(object, {key});
            // Some sets use these keys for a switch.
            if (value == nullptr || !value->is_string() || holdsNothing(*value) || saysYes(*value) || saysNo(*value) ||
                isWordOf(wordOf(*value), {"on", "off"})) {
                continue;
            }
            reply.text = reasoned(reply.text, *take(object, {key}));
            return;
        }
    }

    bool isDisliked(const Json& object) {
        bool disliked = false;
        for (const std::string_view key : kFeedbackKeys) {
            const Json* verdict = memberOf(object, {key});
            if (verdict == nullptr || !(saysNo(*verdict) || verdict->is_boolean())) continue;
            // Beside an instruction, a label such as "negative" or 0 is a class.
            if (key == "label" && memberOf(object, {"instruction"}) != nullptr &&
                !isWordOf(wordOf(*verdict), {"true", "false"}))
                continue;
            m_taken.insert(verdict);
            disliked = disliked || saysNo(*verdict);
        }
        return disliked;
    }

    void addMessage(const Json& message) {
        Turn turn{roleOf(message), textOf(take(message, kContentKeys))};
        take(message, {"role", "from"});
        refuseAttachments(message);
        const std::optional<bool> learns = weightOf(message);
        if (isReply(turn)) {
            turn.masked = isDisliked(message) || !learns.value_or(true);
            addReasoning(turn, message);
        } else if (learns.value_or(false)) {
            throw InputError("row_question_learnt");
        }
        noteUnread(message);
        turns().push_back(std::move(turn));
    }

    void addMessages(const Json& messages) {
        if (!messages.is_array()) throw InputError("row_role_missing");
        for (const Json& message : messages) addMessage(message);
    }

    void addHistory() {
        const Json* history = take(*m_row, {"history"});
        if (history == nullptr || holdsNothing(*history)) return;
        if (isMessageList(*history)) return addMessages(*history);
        for (const Json& exchange : *history) {
            if (!exchange.is_array() || exchange.size() != 2) throw InputError("row_not_text");
            turns().push_back({Role::User, textOf(&exchange[0])});
            turns().push_back({Role::Assistant, textOf(&exchange[1])});
        }
    }

    /// As LLaMA-Factory reads it: earlier exchanges, then the instruction with each further part on a line of its own.
    void addRequest() {
        addHistory();
        const Json* request = take(*m_row, kRequestKeys);
        if (request == nullptr) return;
        if (isMessageList(*request) || request->is_object()) return addPrompt(*request);
        const std::string first = textOf(request);
        std::string text = first;
        for (const std::string_view key : {"prompt", "question", "query", "input", "context", "passage"}) {
            const Json* part = memberOf(*m_row, {key});
            const std::string more = part == request ? "" : textOf(part);
            // Beside an instruction, a prompt is often the whole row in some model's template.
            if (key == "prompt" && !first.empty() && more.find(first) != std::string::npos) continue;
            m_taken.insert(part);
            if (!trimmed(more).empty() && more != first) text += (text.empty() ? "" : "\n") + more;
        }
        turns().push_back({Role::User, text});
    }

    /// TRL's list of messages, or OpenAI's object around one. Replies in a prompt are context.
    void addPrompt(const Json& prompt) {
        const Json* messages = prompt.is_array() ? &prompt : take(prompt, kMessageKeys);
        if (messages == nullptr) throw InputError("row_not_text");
        refuseAttachments(prompt);
        addMessages(*messages);
        if (prompt.is_object()) noteUnread(prompt);
        maskRepliesBefore(turns().size());
    }

    void addReply(const Json& reply) {
        if (isMessageList(reply)) return addMessages(reply);
        if (reply.is_object()) return addMessage(reply);
        turns().push_back({Role::Assistant, textOf(&reply)});
    }

    void maskRepliesBefore(std::size_t end) {
        for (std::size_t index = 0; index < end; ++index) turns()[index].masked = isReply(turns()[index]);
    }

    /// The chosen reply may stand alone, repeat the last message, or come with the whole conversation.
    void addChosen(const Json& chosen) {
        if (isMessageList(chosen) && roleOf(chosen.front()) != Role::Assistant) {
            const std::vector<Turn> given = std::exchange(turns(), {});
            addMessages(chosen);
            for (const Turn& turn : given) {
                if (std::ranges::count(turns(), turn.text, &Turn::text) > 0) continue;
                if (turn.role != Role::System || turns().front().role == Role::System)
                    throw InputError("row_reply_twice");
                turns().insert(turns().begin(), turn);
            }
        } else {
            const std::optional<Turn> given =
                !turns().empty() && isReply(turns().back()) ? std::optional(turns().back()) : std::nullopt;
            if (given) turns().pop_back();
            addReply(chosen);
            if (given && given->text != turns().back().text) throw InputError("row_reply_twice");
        }
    }

    void readConversation() {
        const Json* messages = take(*m_row, kMessageKeys);
        if (messages != nullptr) refuse(*m_row, {"context", "passage", "history"}, "row_needs_field");
        refuse(*m_row, {"a", "option_a", "opa", "choice_a"}, "row_needs_field");
        messages != nullptr ? addMessages(*messages) : addRequest();
        const Json* chosen = take(*m_row, kChosenKeys);
        if (isDisliked(*m_row) || (chosen != nullptr && *chosen == false)) throw InputError("row_disliked");
        if (chosen != nullptr && chosen->is_number()) throw InputError("row_reply_twice");
        const bool prefers = chosen != nullptr && !chosen->is_boolean() && !holdsNothing(*chosen);
        if (prefers) {
            addChosen(*chosen);
        } else if (turns().empty() || !isReply(turns().back()) || turns().back().masked || messages == nullptr) {
            if (const Json* reply = take(*m_row, kReplyKeys)) addReply(*reply);
        }
        if (turns().empty()) throw InputError("row_reply_missing");

        const Json* rejected = take(*m_row, kRejectedKeys);
        const bool compares = prefers || (rejected != nullptr && !holdsNothing(*rejected));
        const Json* verdict = memberOf(*m_row, kFeedbackKeys);
        if (compares) m_result.remarks.insert("texts_preference");
        // A verdict is about the last reply. Whoever wrote the earlier ones was not judged.
        if (compares || (verdict != nullptr && verdict->is_boolean())) {
            if (!isReply(turns().back())) throw InputError("row_reply_missing");
            maskRepliesBefore(turns().size() - 1);
        }
        if (isReply(turns().back())) addReasoning(turns().back(), *m_row);
        addSystem();
        requireExchanges();
    }

    void addSystem() {
        for (const std::string_view key : {"system", "system_prompt", "system_message"}) {
            const Json* value = memberOf(*m_row, {key});
            const std::string system = textOf(value);
            if (trimmed(system).empty()) continue;
            if (turns().front().role != Role::System) turns().insert(turns().begin(), {Role::System, system});
            if (turns().front().text == system) m_taken.insert(value);
        }
    }

    void requireExchanges() {
        const auto isEmpty = [](Role role) {
            return [role](const Turn& turn) { return turn.role == role && !turn.masked && trimmed(turn.text).empty(); };
        };
        if (std::ranges::none_of(turns(), isReply) || std::ranges::any_of(turns(), isEmpty(Role::Assistant)))
            throw InputError("row_reply_missing");
        if (std::ranges::none_of(turns(), &Turn::isLearnt)) throw InputError("row_all_masked");
        const auto question = std::ranges::find(turns(), Role::User, &Turn::role);
        if (std::none_of(question, turns().end(), std::mem_fn(&Turn::isLearnt)) ||
            std::ranges::any_of(turns(), isEmpty(Role::User))) {
            throw InputError("row_question_missing");
        }
        if (!isReply(turns().back())) m_result.remarks.insert("texts_unanswered");
    }

    const Json* m_row;
    std::set<const Json*> m_taken;
    TextRow m_result;
};

}  // namespace

const Json* memberOf(const Json& object, RowKeys keys) {
    if (!object.is_object()) return nullptr;
    const auto sameLetter = [](char written, char wanted) {
        return (written >= 'A' && written <= 'Z' ? written - 'A' + 'a' : written) == wanted;
    };
    for (const std::string_view key : keys) {
        for (auto member = object.begin(); member != object.end(); ++member) {
            if (member.key().size() < key.size() || member->is_null()) continue;
            if (std::ranges::equal(trimmed(member.key()), key, sameLetter)) return &*member;
        }
    }
    return nullptr;
}

Role roleOf(const Json& message) {
    static const std::map<std::string, Role> kRoles{
        {"system", Role::System},     {"developer", Role::System},    {"user", Role::User},
        {"human", Role::User},        {"assistant", Role::Assistant}, {"gpt", Role::Assistant},
        {"chatgpt", Role::Assistant}, {"model", Role::Assistant},     {"bot", Role::Assistant}};
    const Json* speaker = memberOf(message, {"role", "from"});
    if (speaker == nullptr || !speaker->is_string()) throw InputError("row_role_missing");
    const std::string name = wordOf(*speaker);
    const Json* calls = memberOf(message, {"tool_calls", "function_call"});
    if (calls != nullptr && !calls->empty()) throw InputError("row_role_unknown", {{"role", "tool_calls"}});
    const auto role = kRoles.find(name);
    if (role == kRoles.end()) throw InputError("row_role_unknown", {{"role", beginningOf(name, 40)}});
    return role->second;
}

bool namesTestSplit(std::string_view name) {
    static const std::regex kWord("(^|[^a-z])(test|val|valid|validation|dev|eval)([^a-z]|$)");
    return name.size() < 256 && std::regex_search(lowerCase(name), kWord);
}

std::string textFormatOf(const Json& row) {
    const auto has = [&](RowKeys keys) { return memberOf(row, keys) != nullptr; };
    const Json* chosen = memberOf(row, kChosenKeys);
    const Json* messages = memberOf(row, kMessageKeys);
    if (messages == nullptr && chosen != nullptr && isMessageList(*chosen)) messages = chosen;
    if (messages != nullptr)
        return isMessageList(*messages) && memberOf(messages->front(), {"from"}) != nullptr ? "sharegpt" : "chat";
    const bool prefers = chosen != nullptr && (has(kRequestKeys) || has(kRejectedKeys));
    if (has({"instruction"}) || (has(kRequestKeys) && has(kReplyKeys)) || prefers) return "alpaca";
    return has({"text"}) ? "documents" : "";
}

TextRow readTextRow(const Json& row) {
    return TextRowReader(row).read();
}

}  // namespace danlu
