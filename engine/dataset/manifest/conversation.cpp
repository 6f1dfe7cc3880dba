#include "dataset/manifest/conversation.h"

#include <algorithm>
#include <map>

#include "dataset/text.h"
#include "job/error.h"

namespace danlu {
namespace {

using Role = Turn::Role;

/// The first of these keys that has a value, in any case. Tables saved as JSON have nulls for what a row lacks.
const Json* memberOf(const Json& object, std::initializer_list<std::string_view> keys) {
    if (!object.is_object()) return nullptr;
    for (const std::string_view key : keys) {
        for (auto member = object.begin(); member != object.end(); ++member) {
            if (!member->is_null() && lowerCase(trimmed(member.key())) == key) return &*member;
        }
    }
    return nullptr;
}

const Json* messagesOf(const Json& row) {
    return memberOf(row, {"messages", "conversations", "conversation"});
}

const Json* requestOf(const Json& row) {
    return memberOf(row, {"instruction", "prompt", "question", "query", "input"});
}

const Json* replyOf(const Json& row) {
    return memberOf(row, {"output", "response", "completion", "answer"});
}

/// A string, or OpenAI's list of typed parts.
std::string contentOf(const Json* value) {
    if (value == nullptr) return {};
    if (value->is_string()) return *value;
    if (value->is_number() || value->is_boolean()) return value->dump();
    if (!value->is_array()) throw InputError("row_not_text");
    std::string text;
    for (const Json& part : *value) {
        const Json* words = memberOf(part, {"text"});
        if (words == nullptr || !words->is_string()) throw InputError("row_not_text");
        text += words->get<std::string>();
    }
    return text;
}

Turn turnOf(const Json& message) {
    static const std::map<std::string, Role> kRoles{
        {"system", Role::System},     {"developer", Role::System},    {"user", Role::User},
        {"human", Role::User},        {"assistant", Role::Assistant}, {"gpt", Role::Assistant},
        {"chatgpt", Role::Assistant}, {"model", Role::Assistant},     {"bot", Role::Assistant}};
    const Json* speaker = memberOf(message, {"role", "from"});
    if (speaker == nullptr || !speaker->is_string()) throw InputError("row_role_missing");
    const std::string name = lowerCase(trimmed(speaker->get<std::string>()));
    const Json* calls = memberOf(message, {"tool_calls", "function_call"});
    if (calls != nullptr && !calls->empty()) throw InputError("row_role_unknown", {{"role", "tool_calls"}});
    const auto role = kRoles.find(name);
    if (role == kRoles.end()) throw InputError("row_role_unknown", {{"role", beginningOf(name, 40)}});
    return {role->second, contentOf(memberOf(message, {"content", "value", "text"}))};
}

void addMessages(std::vector<Turn>& turns, const Json& messages) {
    if (!messages.is_array()) throw InputError("row_role_missing");
    for (const Json& message : messages) turns.push_back(turnOf(message));
}

/// As LLaMA-Factory reads it: earlier exchanges, then the instruction with its input on the next line.
void addInstruction(std::vector<Turn>& turns, const Json& row) {
    if (const Json* history = memberOf(row, {"history"}); history != nullptr && history->is_array()) {
        for (const Json& exchange : *history) {
            if (!exchange.is_array() || exchange.size() != 2) throw InputError("row_not_text");
            turns.push_back({Role::User, contentOf(&exchange[0])});
            turns.push_back({Role::Assistant, contentOf(&exchange[1])});
        }
    }
    const Json* request = requestOf(row);
    const Json* reply = replyOf(row);
    // TRL's prompt and completion may be lists of messages.
    if (request->is_array() && reply != nullptr && reply->is_array()) {
        addMessages(turns, *request);
        addMessages(turns, *reply);
        return;
    }
    std::string text = contentOf(request);
    const Json* input = memberOf(row, {"input", "context"});
    if (const std::string more = input == request ? "" : contentOf(input); !trimmed(more).empty()) {
        text += (text.empty() ? "" : "\n") + more;
    }
    turns.push_back({Role::User, text});
    turns.push_back({Role::Assistant, contentOf(reply)});
}

}  // namespace

std::string textFormatOf(const Json& row) {
    if (const Json* messages = messagesOf(row)) {
        const bool saysFrom =
            messages->is_array() && !messages->empty() && memberOf(messages->front(), {"from"}) != nullptr;
        return saysFrom ? "sharegpt" : "chat";
    }
    if (memberOf(row, {"instruction"}) != nullptr || (requestOf(row) != nullptr && replyOf(row) != nullptr))
        return "alpaca";
    return memberOf(row, {"text"}) != nullptr ? "documents" : "";
}

std::vector<Turn> turnsOf(const Json& row) {
    const std::string format = textFormatOf(row);
    if (format.empty()) throw InputError("row_keys_unknown");
    if (format == "documents") {
        std::string text = contentOf(memberOf(row, {"text"}));
        if (trimmed(text).empty()) throw InputError("row_text_empty");
        return {{Role::Document, std::move(text)}};
    }
    std::vector<Turn> turns;
    const Json* messages = messagesOf(row);
    messages != nullptr ? addMessages(turns, *messages) : addInstruction(turns, row);
    const auto isReply = [](const Turn& turn) { return turn.role == Role::Assistant; };
    const auto isEmptyReply = [&](const Turn& turn) { return isReply(turn) && trimmed(turn.text).empty(); };
    if (std::ranges::none_of(turns, isReply) || std::ranges::any_of(turns, isEmptyReply))
        throw InputError("row_reply_missing");
    const std::string system = contentOf(memberOf(row, {"system"}));
    if (!trimmed(system).empty() && turns.front().role != Role::System)
        turns.insert(turns.begin(), {Role::System, system});
    return turns;
}

}  // namespace danlu
