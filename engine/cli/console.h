#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/message.h"

namespace danlu {

/// Standard output, either for people in their language or as JSON.
class Console {
public:
    Console(Language language, bool json);

    [[nodiscard]] bool isJson() const { return m_json; }
    [[nodiscard]] Language language() const { return m_language; }
    [[nodiscard]] std::string text(const Message& message) const { return message.text(m_language); }

    /// These print only for people.
    void say(const Message& message) { line(text(message)); }
    void line(const std::string& text);
    /// A bar that is redrawn in place on a terminal; elsewhere a line now and then.
    void progress(const std::string& label, std::int64_t done, std::int64_t total, const std::string& detail = {});
    /// The same for bytes.
    void transfer(const std::string& label, std::int64_t done, std::int64_t total, const std::string& detail);

    /// Prints only under --json.
    void object(const Json& json);

    /// The sentence on standard error; under --json, `answer` with the key "error" added.
    void fail(const Message& error, Json answer = Json::object());

private:
    /// Text that `isBar` is left out if it repeats the last, as when work reports its end twice.
    void write(const std::string& text, bool isBar = false);

    std::mutex m_mutex;
    Language m_language;
    bool m_json;
    bool m_isTerminal;
    bool m_barShown = false;
    std::string m_lastText;
    std::int64_t m_transferShown = -1;
};

}  // namespace danlu
