#include "models/language/chat_template.h"

#include "job/error.h"
#include "text/pattern.h"
#include "text/unicode.h"

namespace danlu::language {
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

}  // namespace

ChatTemplate::ChatTemplate(const std::string& source) : m_refusal(refusalOf(source)) {
    const auto has = [&](std::string_view mark) { return source.find(mark) != std::string::npos; };
    if (has("<|im_start|>") && has(kChatMlEnd) && !has("<|im_sep|>")) {
        m_kind = Kind::ChatMl;
        m_defaultSystem = defaultSystemIn(source);
    } else if (has("<|start_header_id|>") && has("<|eot_id|>")) {
        m_kind = Kind::Llama3;
        // The date that the templates fall back on. Today's would make a resumed job train on other tokens.
        if (has("Cutting Knowledge Date"))
            m_dates = "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n";
    }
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

std::vector<ChatTemplate::Piece> ChatTemplate::render(std::span<const Turn> turns, bool awaitsReply) const {
    if (!isSupported()) throw InputError(m_refusal);
    std::vector<Piece> pieces(1);
    const auto add = [&](const Turn& turn, const std::string& before) {
        const std::string body = before + (m_kind == Kind::Llama3 ? withoutOuterSpace(turn.text) : turn.text);
        pieces.back().text += opening(turn.role);
        // A reply is a piece of its own, since that is how the model will have to write it.
        if (turn.role == Turn::Role::Assistant) pieces.push_back({.learnt = true});
        pieces.back().text += body + endOfTurn();
        if (turn.role == Turn::Role::Assistant) pieces.emplace_back();
        if (m_kind == Kind::ChatMl) pieces.back().text += "\n";
    };
    const bool hasSystem = !turns.empty() && turns.front().role == Turn::Role::System;
    if (hasSystem || !m_defaultSystem.empty() || !m_dates.empty()) {
        add(hasSystem ? turns.front() : Turn{Turn::Role::System, m_defaultSystem}, m_dates);
    }
    for (const Turn& turn : turns.subspan(hasSystem ? 1 : 0)) add(turn, "");
    if (awaitsReply) pieces.back().text += opening(Turn::Role::Assistant);
    return pieces;
}

}  // namespace danlu::language
