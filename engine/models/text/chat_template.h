#pragma once

#include <span>
#include <vector>

#include "base/message.h"
#include "dataset/turn.h"

namespace danlu {

/// How a model expects a conversation to be written. Its Jinja source is never run: it must be one of the forms that
/// have been compared with Jinja, and only its default system prompt is taken from it.
class ChatTemplate {
public:
    struct Piece {
        std::string text;
        bool learnt = false;
    };

    /// What is opened after the last turn.
    enum class Next : std::uint8_t {
        Nothing,
        Reply,
        /// Without reasoning, if the template has a switch for that, as `enable_thinking=False` does.
        DirectReply,
    };

    static constexpr const char* kReasoningStart = "<think>";

    /// `source` is empty for a model without a template.
    explicit ChatTemplate(const std::string& source);

    [[nodiscard]] bool isSupported() const { return m_kind != Kind::Other; }
    /// Empty unless it is supported.
    [[nodiscard]] std::string endOfTurn() const;
    [[nodiscard]] bool hasReasoningSwitch() const { return m_reasoning == Reasoning::Optional; }
    /// Without the token that begins every text. Throws InputError, with the template's name, unless it is supported.
    [[nodiscard]] std::vector<Piece> render(std::span<const Turn> turns, Next next) const;
    /// Qwen3's template takes the reasoning out of earlier replies, so each reply is learnt as the last of a
    /// conversation of its own. Under other templates, the conversation stays whole.
    [[nodiscard]] std::vector<std::vector<Turn>> lessonsOf(const std::vector<Turn>& turns) const;

private:
    enum class Kind : std::uint8_t { ChatMl, Llama3, Other };
    /// With None, a reply's reasoning is text like any other.
    enum class Reasoning : std::uint8_t { None, Optional, Always };

    /// A reply's text, as what the model is given and what it then writes.
    struct ReplyText {
        std::string given;
        std::string written;
    };

    [[nodiscard]] std::string opening(Turn::Role role) const;
    /// `later` are the turns after it.
    [[nodiscard]] ReplyText replyText(const std::string& text, std::span<const Turn> later) const;
    [[nodiscard]] std::string givenBefore(bool reasons) const;

    Kind m_kind = Kind::Other;
    Reasoning m_reasoning = Reasoning::None;
    Message m_refusal;
    /// For conversations that have no system prompt; empty to leave them so.
    std::string m_defaultSystem;
    /// Begins every system prompt from Llama 3.1 on.
    std::string m_dates;
};

}  // namespace danlu
