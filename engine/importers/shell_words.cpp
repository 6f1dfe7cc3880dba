#include "importers/shell_words.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "base/error.h"

namespace danlu::setup {
namespace {

using Words = std::vector<ShellWord>;

/// Variables can be used twice, so a short script could otherwise describe an enormous command.
constexpr std::size_t kMostExpandedBytes = 1 << 20;
constexpr std::size_t kDeepestLoops = 32;
constexpr std::string_view kNameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

std::size_t nameLength(std::string_view text) {
    return std::min(text.find_first_not_of(kNameLetters), text.size());
}

/// Collects the words that one piece of source text expands to.
class WordBuilder {
public:
    void add(std::string_view text, bool computed = false) {
        if (!m_open) m_words.emplace_back();
        m_open = true;
        m_words.back().text += text;
        m_words.back().computed = m_words.back().computed || computed;
    }

    void addExpanded(const Words& value, bool splitAtBlanks) {
        for (const ShellWord& word : value) {
            if (&word != value.data()) m_open = false;
            if (word.computed || !splitAtBlanks) {
                add(word.text, word.computed);
                continue;
            }
            for (const char letter : word.text) {
                if (std::isspace(letter & 0xff) != 0) {
                    m_open = false;
                } else {
                    add({&letter, 1});
                }
            }
        }
    }

    Words take() { return std::move(m_words); }

private:
    Words m_words;
    bool m_open = false;
};

class Script {
public:
    explicit Script(std::string_view text) : m_rest(text) {}

    std::vector<ShellCommand> commands() {
        std::vector<ShellCommand> all;
        while (!m_rest.empty()) {
            ShellCommand command{.line = m_line, .words = commandWords()};
            const Words& visible = m_variables["CUDA_VISIBLE_DEVICES"];
            if (visible.size() == 1 && !visible[0].computed) command.visibleDevices = visible[0].text;
            if (command.words.empty()) continue;
            followLoops(command.words);
            std::ranges::remove_copy(m_loops, std::back_inserter(command.loopVariables), "");
            all.push_back(std::move(command));
        }
        return all;
    }

private:
    void followLoops(const Words& words) {
        const std::string& keyword = words.front().text;
        if (keyword == "done" && !m_loops.empty()) m_loops.pop_back();
        if (keyword != "for" && keyword != "while" && keyword != "until") return;
        const bool lists = keyword == "for" && words.size() > 3 && words[2].text == "in";
        if (lists) m_variables[words[1].text] = {words[3]};
        if (m_loops.size() == kDeepestLoops) throw InputError("import_too_complex");
        m_loops.push_back(lists && words.size() > 4 ? words[1].text : "");
    }

    /// Relative paths start where the script runs, so that is all that `pwd` has to say.
    static std::optional<Words> outputOf(std::string_view command) {
        return command == "pwd" ? std::optional(Words{{"."}}) : std::nullopt;
    }

    std::string_view take(std::size_t count = 1) {
        const std::string_view taken = m_rest.substr(0, count);
        m_line += static_cast<int>(std::ranges::count(taken, '\n'));
        m_rest.remove_prefix(taken.size());
        return taken;
    }
    bool accept(std::string_view start) { return m_rest.starts_with(start) && !take(start.size()).empty(); }
    [[nodiscard]] bool seesOneOf(std::string_view letters) const {
        return !m_rest.empty() && letters.find(m_rest.front()) != std::string_view::npos;
    }

    /// Saved commands often have blanks or a comment after the backslash, and those from Windows have a caret.
    bool acceptContinuation() {
        if (!seesOneOf("\\^")) return false;
        const std::size_t after = m_rest.find_first_not_of(" \t", 1);
        const bool continues =
            after == std::string_view::npos || m_rest[after] == '\n' || (after > 1 && m_rest[after] == '#');
        if (!continues) return false;
        take(m_rest.find('\n'));
        take();
        return true;
    }

    void skipBlanks() {
        for (bool continued = false;;) {
            take(m_rest.find_first_not_of(" \t"));
            if (seesOneOf("#")) {
                take(m_rest.find('\n'));
                // An option that was commented out in the middle of a command does not end it.
                if (continued && optionFollows()) take();
            } else if (acceptContinuation()) {
                continued = true;
            } else {
                return;
            }
        }
    }

    [[nodiscard]] bool optionFollows() const {
        const std::size_t start = m_rest.find_first_not_of(" \t", 1);
        return start != std::string_view::npos && (m_rest[start] == '-' || m_rest[start] == '#');
    }

    Words commandWords() {
        Words words;
        for (skipBlanks(); !m_rest.empty() && !seesOneOf("\n;|&()"); skipBlanks()) {
            const bool onlyKeywords = words.empty() || (words.size() == 1 && isKeyword(words[0].text));
            if (acceptRedirection() || (onlyKeywords && acceptAssignment())) continue;
            std::ranges::move(word(true), std::back_inserter(words));
        }
        take();
        return words;
    }

    static bool isKeyword(const std::string& word) {
        return word == "export" || word == "env" || word == "local" || word == "readonly" || word == "set";
    }

    bool acceptRedirection() {
        if (!accept("2>") && !accept("1>") && !accept(">") && !accept("<")) return false;
        take(m_rest.find_first_not_of("<>& \t"));
        word(false);
        return true;
    }

    bool acceptAssignment() {
        const std::size_t length = nameLength(m_rest);
        const std::string_view after = m_rest.substr(length);
        if (length == 0 || (!after.starts_with('=') && !after.starts_with("+="))) return false;
        const std::string name(take(length));
        const bool appends = accept("+");
        take();
        if (accept("(")) {
            Words elements = arrayElements();
            if (!appends) m_variables[name].clear();
            std::ranges::move(elements, std::back_inserter(m_variables[name]));
            return true;
        }
        WordBuilder value;
        if (appends) value.addExpanded(lookUp(name).value_or(Words()), false);
        value.addExpanded(word(false), false);
        m_variables[name] = value.take();
        return true;
    }

    Words arrayElements() {
        Words elements;
        for (skipBlanks(); !m_rest.empty() && !accept(")"); skipBlanks()) {
            if (seesOneOf("\n;|&(<>")) {
                take();
            } else {
                std::ranges::move(word(true), std::back_inserter(elements));
            }
        }
        return elements;
    }

    Words word(bool splitAtBlanks) {
        WordBuilder built;
        while (!m_rest.empty() && !seesOneOf(" \t\n;|&()<>")) {
            if (acceptContinuation()) continue;
            if (accept("'")) {
                built.add(take(m_rest.find('\'')));
                take();
            } else if (accept("\"")) {
                doubleQuoted(built);
            } else if (!acceptExpansion(built, splitAtBlanks)) {
                accept("\\");
                built.add(take());
            }
        }
        return built.take();
    }

    void doubleQuoted(WordBuilder& built) {
        if (m_rest.starts_with('"')) built.add("");
        while (!m_rest.empty() && !accept("\"")) {
            if (accept("\\\n") || acceptExpansion(built, false)) continue;
            if (m_rest.starts_with("\\\"") || m_rest.starts_with("\\$") || m_rest.starts_with("\\\\")) take();
            built.add(take());
        }
    }

    /// Up to the bracket that closes the one just taken.
    std::string_view takeEnclosed(char opening, char closing) {
        std::size_t length = 0;
        for (int open = 1; length < m_rest.size(); ++length) {
            open += m_rest[length] == closing ? -1 : (m_rest[length] == opening ? 1 : 0);
            if (open == 0) break;
        }
        const std::string_view inside = take(length);
        take();
        return inside;
    }

    bool acceptExpansion(WordBuilder& built, bool splitAtBlanks) {
        std::optional<Words> value;
        if (accept("`")) {
            value = outputOf(takeEnclosed('`', '`'));
        } else if (accept("$(")) {
            value = outputOf(takeEnclosed('(', ')'));
        } else if (accept("${")) {
            value = braced(takeEnclosed('{', '}'));
        } else if (accept("$@") || accept("$*")) {
            value = Words();
        } else if (m_rest.starts_with('$') && nameLength(m_rest.substr(1)) > 0) {
            take();
            value = lookUp(std::string(take(nameLength(m_rest))));
        } else {
            return false;
        }
        built.addExpanded(value.value_or(Words{{"", true}}), splitAtBlanks);
        return true;
    }

    /// The inside of ${name}, ${name[@]} or ${name:-default}.
    std::optional<Words> braced(std::string_view inside) {
        const std::string_view suffix = inside.substr(nameLength(inside));
        std::optional<Words> value = lookUp(std::string(inside.substr(0, nameLength(inside))));
        if (suffix.empty() || suffix == "[@]" || suffix == "[*]") return value;
        if (!suffix.starts_with(":-") && !suffix.starts_with(":=")) return std::nullopt;
        if (value && !value->empty()) return value;
        std::string fallback(suffix.substr(2));
        std::erase_if(fallback, [](char letter) { return letter == '"' || letter == '\''; });
        return Words{{fallback, fallback.find_first_of("$`") != std::string::npos}};
    }

    std::optional<Words> lookUp(const std::string& name) {
        const auto found = m_variables.find(name);
        if (found == m_variables.end()) return std::nullopt;
        for (const ShellWord& word : found->second) m_expandedBytes += word.text.size() + sizeof(ShellWord);
        if (m_expandedBytes > kMostExpandedBytes) throw InputError("import_too_complex");
        return found->second;
    }

    std::string_view m_rest;
    int m_line = 1;
    std::map<std::string, Words> m_variables{{"HOME", {{"~"}}}, {"PWD", {{"."}}}};
    /// Empty for a loop without a list.
    std::vector<std::string> m_loops;
    std::size_t m_expandedBytes = 0;
};

}  // namespace

std::vector<ShellCommand> readShellCommands(std::string_view script) {
    return Script(script).commands();
}

}  // namespace danlu::setup
