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

    /// `source` is empty for a model without a template.
    explicit ChatTemplate(const std::string& source);

    [[nodiscard]] bool isSupported() const { return m_kind != Kind::Other; }
    /// Empty unless it is supported.
    [[nodiscard]] std::string endOfTurn() const;
    /// Without the token that begins every text. With `awaitsReply`, the opening of the next reply follows. Throws
    /// InputError, with the template's name, unless it is supported.
    [[nodiscard]] std::vector<Piece> render(std::span<const Turn> turns, bool awaitsReply) const;

private:
    enum class Kind : std::uint8_t { ChatMl, Llama3, Other };

    [[nodiscard]] std::string opening(Turn::Role role) const;

    Kind m_kind = Kind::Other;
    Message m_refusal;
    /// For conversations that have no system prompt; empty to leave them so.
    std::string m_defaultSystem;
    /// Begins every system prompt from Llama 3.1 on.
    std::string m_dates;
};

}  // namespace danlu
