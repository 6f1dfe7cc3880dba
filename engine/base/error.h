#pragma once

#include <exception>
#include <stdexcept>
#include <utility>

#include "base/message.h"

namespace danlu {

/// A failure that the user can be told about in either language.
class Error : public std::runtime_error {
public:
    explicit Error(Message message)
        : std::runtime_error(message.text(Language::English)), m_message(std::move(message)) {}
    explicit Error(std::string code, Json arguments = Json::object())
        : Error(Message{std::move(code), std::move(arguments)}) {}

    [[nodiscard]] const Message& message() const { return m_message; }

private:
    Message m_message;
};

/// The user's files or settings are at fault. The message names the cause and the remedy; the exit code is 2.
class InputError : public Error {
public:
    using Error::Error;
};

/// An Error's own message; for any other exception, its first line under the code "unexpected".
Message describe(const std::exception& error);

}  // namespace danlu
