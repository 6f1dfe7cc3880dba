#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/terminal_text.h"

namespace danlu {
namespace {

constexpr const char* kClearLine = "\r\033[K";

constexpr std::int64_t kWidth = 20;

std::string drawn(std::int64_t filled) {
    return "[" + std::string(filled, '#') + std::string(kWidth - filled, '-') + "]";
}

}  // namespace

Console::Console(Language language, bool json)
    : m_language(language), m_json(json), m_isTerminal(::isatty(STDOUT_FILENO) == 1) {}

void Console::write(const std::string& text, bool isBar) {
    const std::scoped_lock lock(m_mutex);
    if (std::exchange(m_lastText, text) == text && isBar) return;
    std::cout << (m_barShown ? kClearLine : "") << text << std::flush;
    m_barShown = !text.empty() && !text.ends_with('\n');
}

void Console::line(const std::string& text) {
    if (!m_json) write(forTerminal(text) + "\n");
}

void Console::progress(const std::string& label, std::int64_t done, std::int64_t total, const std::string& detail) {
    if (m_json || total <= 0) return;
    const std::int64_t filled = std::min(kWidth, done * kWidth / total);
    const std::string bar = forTerminal(fmt::format("{} {} {}/{}  {}", label, drawn(filled), done, total, detail));
    if (m_isTerminal) {
        write(bar);
    } else if (done == total || (!detail.empty() && filled > (done - 1) * kWidth / total)) {
        write(bar + "\n", true);
    }
}

void Console::transfer(const std::string& label, std::int64_t done, std::int64_t total, const std::string& detail) {
    if (m_json || total <= 0) return;
    const std::int64_t filled = std::min(kWidth, done * kWidth / total);
    const std::string bar = forTerminal(
        fmt::format("{} {} {} / {}  {}", label, drawn(filled), formatBytes(done), formatBytes(total), detail));
    if (m_isTerminal) {
        write(bar);
    } else if (std::exchange(m_transferShown, filled) != filled) {
        write(bar + "\n");
    }
}

void Console::object(const Json& json) {
    if (m_json) write(toPrintableLine(json) + "\n");
}

void Console::fail(const Message& error, Json answer) {
    answer["error"] = error;
    write(m_json ? toPrintableLine(answer) + "\n" : "");
    if (!m_json) std::cerr << forTerminal(text(error)) << '\n';
}

}  // namespace danlu
