#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace danlu {

enum class Language : std::uint8_t { English, Chinese };

/// The language that LANGUAGE, LC_ALL, LC_MESSAGES or LANG asks for.
Language systemLanguage();

/// A sentence for the user, kept as a code and arguments so that each reader can show it in its own language.
///
/// The sentences are in translations/messages. There `{name}` stands for an argument, and `{name:bytes}` shows it as
/// a size. A list is joined with commas, and an argument may itself be a Message.
struct Message {
    std::string code;
    Json arguments = Json::object();

    [[nodiscard]] std::string text(Language language) const;
    bool operator==(const Message&) const = default;
};

/// `{"code", "arguments", "message"}`, the last in English.
void to_json(Json& json, const Message& message);
void from_json(const Json& json, Message& message);

/// "1.5 GB", in the powers of 1024 that graphics cards are sold by.
std::string formatBytes(std::int64_t bytes);

std::vector<std::string> messageCodes();
/// The sentence with its placeholders; empty for an unknown code.
std::string messageTemplate(const std::string& code, Language language);

}  // namespace danlu
