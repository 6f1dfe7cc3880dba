#include "models/text/chat_template.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

constexpr std::string_view kChatMlEnd = "<|im_end|>";

/// Of a Jinja string.
std::string unescaped(std::string_view literal) {
    std::string text;
    for (std::size_t i = 0; i < literal.size(); ++i) {
        const bool escapes = literal[i] == '\\' && i + 1 < literal.size() &&
                             std::string_view("n\\'\"").find(literal[i + 1]) != std::string_view::npos;
        const char letter = literal[escapes ? ++i : i];
        text += escapes && letter == 'n' ? '\n' : letter;
    }
    return text;
}

/// The first system turn that the source spells out whole, or else the first text that it sets as system_message.
std::string defaultSystemIn(const std::string& source) {
    static const Pattern kSpeltOut(
        R"re(<\|im_start\|>system(?:\n|\\n)\K(?:(?!\{[{%]|['"]\s*(?:\+|~|-?\}\})).|\n)+?(?=<\|im_end\|>))re");
    static const Pattern kAssigned(R"re(set\s+system_message\s*=\s*(['"])\K(?:\\.|(?!\1)[^\\])+(?=\1))re");
    const std::u32string letters = unicode::decode(source);
    for (const Pattern* pattern : {&kSpeltOut, &kAssigned}) {
        for (const Pattern::Piece& piece : pattern->split(letters)) {
            if (piece.matches) return unescaped(unicode::encode(piece.text));
        }
    }
    return {};
}

/// The source without what cannot change a conversation that has no tools: spaces within tags, the kind of quotes,
/// where a string is split, the words about tools, and the default system prompt, which is read from the source.
std::string skeletonOf(const std::string& source, const std::string& defaultSystem) {
    static const Pattern kTag(R"re(\{[{%](?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^'"])*?[%}]\})re");
    static const Pattern kString(R"re('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")re");
    // Jinja drops one line break at the end.
    const std::u32string letters = unicode::decode(source.substr(0, source.size() - (source.ends_with('\n') ? 1 : 0)));
    std::string skeleton;
    for (const Pattern::Piece& tag : kTag.split(letters)) {
        if (!tag.matches) {
            skeleton += unicode::encode(tag.text);
            continue;
        }
        for (const Pattern::Piece& piece : kString.split(tag.text)) {
            std::string text = unicode::encode(piece.text);
            if (piece.matches) {
                text = unescaped(text.substr(1, text.size() - 2));
                const bool continues = skeleton.ends_with("\2+");
                if (continues) skeleton.resize(skeleton.size() - 2);
                skeleton +=
                    (continues ? "" : "\1") +
                    (text.find("<tools>") == std::string::npos && text.find("</tools>") == std::string::npos ? text
                                                                                                             : "") +
                    "\2";
            } else {
                std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
                skeleton += text;
            }
        }
    }
    for (std::size_t at = 0; !defaultSystem.empty() && (at = skeleton.find(defaultSystem, at)) != std::string::npos;
         ++at)
        skeleton.replace(at, defaultSystem.size(), "\3");
    return skeleton;
}

/// The checksums of the skeletons for which `render` has given the same text as Jinja. To add one, run
/// tests/reference/chat_templates.py on its source.
bool isCompared(const std::string& checksum) {
    static const std::set<std::string> kCompared{
        "206063516154c054da9113740c6359ca",  // Plain ChatML
        "13af8fb20c9bb2e4a2c9d7f7cfa9a43e",  // SmolLM2 and Qwen2
        "2c598d81d4606b1f2e397f713840a76f",  // Qwen2.5
        "9506af1fac235bffcd1a02bcd6262b0a",  // Llama 3
        "62bd2cccaf6b0ce0f2d59df085fbd368",  // Llama 3.1 as first released
        "4c459f0eb02b3f589bdc680fbed3f35c",  // Llama 3.1 and 3.3
        "0733dfa6257235e14fdbcf79d24bd772",  // Llama 3.2
        "f08fbb9e8dc20e7326330ab94b379a06",  // Qwen3 as first released, and its base models
        "d27218a06d5752bc69992aed15d0eb5e",  // Qwen3
        "3eea7cdb36ac709c87349191eb3e7210",  // Qwen3 Instruct-2507
        "30abf4001d6f13f065e520ff8844843c",  // Qwen3 Thinking-2507
        // The forms in tests/reference/text_model.py and qwen3.py.
        "554550e03f36521002258aff86028d32",
        "61f1c105688c05818de2fc003ef3d7eb",
        "05691b816f6b996c66e1beecc77ffda8",
        "83dfe854ee411e28d81b13880443cc32",
        "60415b84ee56d3df34643116499a2518",
    };
    return kCompared.contains(checksum);
}

Message refusalOf(const std::string& source) {
    if (source.empty()) return {"text.template_absent"};
    for (const auto& [mark, name] :
         std::initializer_list<std::pair<const char*, const char*>>{{"<|im_sep|>", "Phi-4"},
                                                                    {"<<SYS>>", "Llama 2"},
                                                                    {"[INST]", "Mistral"},
                                                                    {"<start_of_turn>", "Gemma"},
                                                                    {"<｜User｜>", "DeepSeek"},
                                                                    {"<|end|>", "Phi-3"},
                                                                    {"<|user|>", "Zephyr"},
                                                                    {"### Instruction", "Alpaca"},
                                                                    {"ASSISTANT:", "Vicuna"}}) {
        if (source.find(mark) != std::string::npos) return {"text.template_unsupported", {{"name", name}}};
    }
    return {"text.template_unknown"};
}

std::string withoutOuterSpace(const std::string& text) {
    return unicode::encode(unicode::withoutTrailingSpace(unicode::withoutLeadingSpace(unicode::decode(text))));
}

std::string withoutLeadingBreaks(const std::string& text) {
    return text.substr(std::min(text.find_first_not_of('\n'), text.size()));
}

/// The reasoning and the answer, as Qwen3's template tells them apart.
std::pair<std::string, std::string> splitReasoning(const std::string& reply) {
    constexpr std::string_view kStart = ChatTemplate::kReasoningStart;
    constexpr std::string_view kEnd = "</think>";
    if (reply.find(kEnd) == std::string::npos) return {"", reply};
    std::string reasoning = reply.substr(0, reply.find(kEnd));
    if (const std::size_t start = reasoning.rfind(kStart); start != std::string::npos)
        reasoning.erase(0, start + kStart.size());
    reasoning.erase(reasoning.find_last_not_of('\n') + 1);
    return {withoutLeadingBreaks(reasoning), withoutLeadingBreaks(reply.substr(reply.rfind(kEnd) + kEnd.size()))};
}

}  // namespace

ChatTemplate::ChatTemplate(const std::string& source) : m_refusal(refusalOf(source)) {
    const auto has = [&](std::string_view mark) { return source.find(mark) != std::string::npos; };
    if (has("<|im_start|>") && has(kChatMlEnd) && !has("<|im_sep|>")) {
        m_kind = Kind::ChatMl;
        m_defaultSystem = defaultSystemIn(source);
        if (has("</think>")) m_reasoning = has("enable_thinking") ? Reasoning::Optional : Reasoning::Always;
    } else if (has("<|start_header_id|>") && has("<|eot_id|>")) {
        m_kind = Kind::Llama3;
        // The date that the templates fall back on. Today's would make a resumed job train on other tokens.
        if (has("Cutting Knowledge Date"))
            m_dates = "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n";
    }
    if (m_kind == Kind::Other) return;
    const std::string checksum = checksumOf(skeletonOf(source, m_defaultSystem));
    if (isCompared(checksum)) return;
    m_refusal = {"text.template_unchecked",
                 {{"name", m_kind == Kind::ChatMl ? "ChatML" : "Llama 3"}, {"checksum", checksum}}};
    m_kind = Kind::Other;
    m_reasoning = Reasoning::None;
}

std::string ChatTemplate::endOfTurn() const {
    if (!isSupported()) return {};
    return std::string(m_kind == Kind::ChatMl ? kChatMlEnd : "<|eot_id|>");
}

std::string ChatTemplate::opening(Turn::Role role) const {
    using enum Turn::Role;
    const std::string name = role == System ? "system" : role == Assistant ? "assistant" : "user";
    return m_kind == Kind::ChatMl ? "<|im_start|>" + name + "\n"
                                  : "<|start_header_id|>" + name + "<|end_header_id|>\n\n";
}

std::string ChatTemplate::givenBefore(bool reasons) const {
    if (m_reasoning == Reasoning::Always) return "<think>\n";
    return m_reasoning == Reasoning::Optional && !reasons ? "<think>\n\n</think>\n\n" : "";
}

ChatTemplate::ReplyText ChatTemplate::replyText(const std::string& text, std::span<const Turn> later) const {
    if (m_reasoning == Reasoning::None) return {.written = text};
    const auto [reasoning, answer] = splitReasoning(text);
    const bool isEarlier = std::ranges::count(later, Turn::Role::User, &Turn::role) > 0;
    if (isEarlier || (!later.empty() && reasoning.empty())) return {.written = answer};
    const std::string whole = "<think>\n" + reasoning + "\n</think>\n\n" + withoutLeadingBreaks(answer);
    const std::string given = givenBefore(!reasoning.empty());
    return {given, whole.substr(given.size())};
}

std::vector<ChatTemplate::Piece> ChatTemplate::render(std::span<const Turn> turns, Next next) const {
    if (!isSupported()) throw InputError(m_refusal);
    std::vector<Piece> pieces(1);
    const auto add = [&](const Turn& turn, const std::string& before, std::span<const Turn> later) {
        const std::string body = before + (m_kind == Kind::Llama3 ? withoutOuterSpace(turn.text) : turn.text);
        pieces.back().text += opening(turn.role);
        if (turn.role == Turn::Role::Assistant) {
            // A reply is a piece of its own, since that is how the model will have to write it.
            const ReplyText reply = replyText(body, later);
            pieces.back().text += reply.given;
            pieces.push_back({reply.written + endOfTurn(), !turn.masked});
            pieces.emplace_back();
        } else {
            pieces.back().text += body + endOfTurn();
        }
        if (m_kind == Kind::ChatMl) pieces.back().text += "\n";
    };
    const bool hasSystem = !turns.empty() && turns.front().role == Turn::Role::System;
    if (hasSystem || !m_defaultSystem.empty() || !m_dates.empty()) {
        add(hasSystem ? turns.front() : Turn{Turn::Role::System, m_defaultSystem}, m_dates, {});
    }
    for (std::size_t index = hasSystem ? 1 : 0; index < turns.size(); ++index)
        add(turns[index], "", turns.subspan(index + 1));
    if (next != Next::Nothing) pieces.back().text += opening(Turn::Role::Assistant) + givenBefore(next == Next::Reply);
    return pieces;
}

std::vector<std::vector<Turn>> ChatTemplate::lessonsOf(const std::vector<Turn>& turns) const {
    if (m_reasoning == Reasoning::None) return {turns};
    std::vector<std::vector<Turn>> lessons;
    std::vector<Turn> history;
    bool isAsked = false;
    for (const Turn& turn : turns) {
        history.push_back(turn);
        isAsked = isAsked || turn.role == Turn::Role::User;
        // The template has no form in which the model would write a greeting before any question.
        if (turn.isLearnt() && isAsked) lessons.push_back(history);
        history.back().masked = turn.role == Turn::Role::Assistant;
    }
    return lessons;
}

}  // namespace danlu
