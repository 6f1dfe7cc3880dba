#include "importers/python_literals.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace danlu::setup {
namespace {

constexpr int kDeepest = 32;
/// Names can be used twice, so a short file could otherwise describe an enormous value.
constexpr std::size_t kMostCopiedBytes = 1 << 20;

struct Token {
    enum class Kind : std::uint8_t { Name, Number, Text, Sign, Opaque, End };
    Kind kind = Kind::End;
    std::string text;
};

struct Statement {
    int line = 0;
    bool indented = false;
    std::vector<Token> tokens;
};

bool isWordLetter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class Scanner {
public:
    explicit Scanner(std::string_view text) : m_text(text) {}

    std::vector<Statement> statements() {
        std::vector<Statement> all;
        while (m_at < m_text.size()) {
            const bool startsLine = m_at == 0 || m_text[m_at - 1] == '\n';
            Statement statement{m_line, startsLine && (peek() == ' ' || peek() == '\t'), tokens()};
            if (!statement.tokens.empty()) all.push_back(std::move(statement));
        }
        return all;
    }

private:
    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return m_at + ahead < m_text.size() ? m_text[m_at + ahead] : '\0';
    }
    char next() {
        const char letter = peek();
        if (letter == '\n') ++m_line;
        ++m_at;
        return letter;
    }

    std::vector<Token> tokens() {
        std::vector<Token> found;
        for (int open = 0; m_at < m_text.size();) {
            const char letter = peek();
            if (letter == '#') {
                m_at = std::min(m_text.find('\n', m_at), m_text.size());
            } else if (letter == '"' || letter == '\'') {
                found.push_back(text(""));
            } else if (isWordLetter(letter) || (letter == '.' && std::isdigit(peek(1) & 0xff) != 0)) {
                found.push_back(word());
            } else if (next() == '\\') {
                next();
            } else if ((letter == '\n' || letter == ';') && open <= 0) {
                break;
            } else if (std::isspace(letter & 0xff) == 0) {
                open += bracketStep(letter);
                found.push_back({Token::Kind::Sign, {letter}});
            }
        }
        return found;
    }

    static int bracketStep(char letter) {
        if (letter == '(' || letter == '[' || letter == '{') return 1;
        return letter == ')' || letter == ']' || letter == '}' ? -1 : 0;
    }

    Token word() {
        const bool isNumber = std::isdigit(peek() & 0xff) != 0 || peek() == '.';
        std::string spelling(1, next());
        const auto continuesNumber = [&] {
            return peek() == '.' || ((peek() == '-' || peek() == '+') && std::tolower(spelling.back()) == 'e');
        };
        while (isWordLetter(peek()) || (isNumber && continuesNumber())) spelling += next();
        if (peek() == '"' || peek() == '\'') return text(spelling);
        return {isNumber ? Token::Kind::Number : Token::Kind::Name, spelling};
    }

    Token text(const std::string& prefix) {
        const bool isRaw = prefix.find_first_of("rR") != std::string::npos;
        const std::string quote(peek(1) == peek() && peek(2) == peek() ? 3 : 1, peek());
        m_at += quote.size();
        std::string contents;
        while (m_text.substr(std::min(m_at, m_text.size()), quote.size()) != quote) {
            if (m_at >= m_text.size() || (peek() == '\n' && quote.size() == 1)) return {Token::Kind::Opaque};
            const char letter = next();
            const bool escapes = letter == '\\' && (peek() == '\\' || peek() == '"' || peek() == '\'');
            if (!escapes || isRaw) contents += letter;
            if (escapes) contents += next();
        }
        m_at += quote.size();
        const bool isFormatted =
            prefix.find_first_of("fF") != std::string::npos && contents.find('{') != std::string::npos;
        return {isFormatted ? Token::Kind::Opaque : Token::Kind::Text, contents};
    }

    std::string_view m_text;
    std::size_t m_at = 0;
    int m_line = 1;
};

Json numberFrom(double value, bool isWhole) {
    if (!std::isfinite(value)) return computedValue();
    return isWhole && std::abs(value) < 9e15 ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json parseNumber(std::string spelling) {
    std::erase(spelling, '_');
    double value = 0;
    const char* end = spelling.data() + spelling.size();
    const auto [stop, error] = std::from_chars(spelling.data(), end, value);
    if (stop != end || error != std::errc()) return computedValue();
    return numberFrom(value, spelling.find_first_of(".eE") == std::string::npos);
}

Json combine(const Json& left, char sign, const Json& right) {
    if (sign == '+' && left.is_string() && right.is_string()) return left.get<std::string>() + right.get<std::string>();
    if (!left.is_number() || !right.is_number()) return computedValue();
    const auto a = left.get<double>();
    const auto b = right.get<double>();
    if (sign == '/') return numberFrom(a / b, false);
    const bool isWhole = left.is_number_integer() && right.is_number_integer();
    return numberFrom(sign == '*' ? a * b : (sign == '+' ? a + b : a - b), isWhole);
}

class Parser {
public:
    Parser(const std::vector<Token>& tokens, const Json& names, std::size_t& copiedBytes)
        : m_tokens(&tokens), m_names(&names), m_copiedBytes(&copiedBytes) {}

    /// The value after "name =".
    Json assigned() {
        m_at = 2;
        return items('\0', 0, true);
    }

private:
    [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
        static const Token end;
        return m_at + ahead < m_tokens->size() ? (*m_tokens)[m_at + ahead] : end;
    }
    [[nodiscard]] bool sees(std::string_view signs, std::size_t ahead = 0) const {
        return peek(ahead).kind == Token::Kind::Sign && signs.find(peek(ahead).text) != std::string_view::npos;
    }
    [[nodiscard]] bool atEnd() const { return peek().kind == Token::Kind::End; }
    bool accept(char sign) {
        const bool found = sees({&sign, 1});
        if (found) ++m_at;
        return found;
    }

    /// One entry of a list. What cannot be read is skipped, so that its neighbours still count.
    Json element(int depth) {
        Json value = operation("+-", depth);
        for (int open = 0; !atEnd() && (open > 0 || !sees(",:)]}")); ++m_at) {
            open += sees("([{") ? 1 : (sees(")]}") ? -1 : 0);
            value = computedValue();
        }
        return value;
    }

    Json operation(std::string_view signs, int depth) {
        const auto operand = [&] { return signs == "+-" ? operation("*/", depth) : atom(depth); };
        Json value = operand();
        while (sees(signs)) {
            const char sign = (*m_tokens)[m_at++].text.front();
            value = combine(value, sign, operand());
        }
        return value;
    }

    Json atom(int depth) {
        if (depth > kDeepest) throw InputError("import_too_complex");
        if (accept('-')) return combine(0, '-', atom(depth + 1));
        if (accept('(')) return items(')', depth + 1, true);
        if (accept('[')) return items(']', depth + 1, false);
        if (accept('{')) return entries('}', depth + 1);
        if (atEnd() || peek().kind == Token::Kind::Sign) return computedValue();
        const Token& token = (*m_tokens)[m_at++];
        if (token.kind == Token::Kind::Number) return parseNumber(token.text);
        if (token.kind == Token::Kind::Text) return token.text;
        if (token.kind == Token::Kind::Opaque) return computedValue();
        return token.text == "dict" && accept('(') ? entries(')', depth + 1) : named(token.text);
    }

    /// Also takes JSON's words, for DeepSpeed's files with trailing commas.
    Json named(const std::string& name) {
        if (name == "True" || name == "true") return true;
        if (name == "False" || name == "false") return false;
        if (name == "None" || name == "null") return nullptr;
        if (!m_names->contains(name)) return computedValue();
        const std::string copy = toLine(m_names->at(name));
        *m_copiedBytes += copy.size();
        if (*m_copiedBytes > kMostCopiedBytes) throw InputError("import_too_complex");
        return m_names->at(name);
    }

    Json items(char close, int depth, bool needsComma) {
        Json list = Json::array();
        bool hasComma = false;
        while (!atEnd() && !sees({&close, 1})) {
            list.push_back(element(depth));
            if (!accept(',')) break;
            hasComma = true;
        }
        if (close == '\0' ? !atEnd() : !accept(close)) return computedValue();
        return needsComma && !hasComma && list.size() == 1 ? list.front() : list;
    }

    /// The inside of {key: value} or of dict(key=value).
    Json entries(char close, int depth) {
        Json table = Json::object();
        bool isWhole = true;
        while (!atEnd() && !sees({&close, 1})) {
            const bool isKeyword = close == ')' && peek().kind == Token::Kind::Name && sees("=", 1);
            const Json key = isKeyword ? Json((*m_tokens)[m_at++].text) : element(depth);
            if (accept(isKeyword ? '=' : ':') && (key.is_string() || key.is_number())) {
                table[key.is_string() ? key.get<std::string>() : key.dump()] = element(depth);
            } else {
                isWhole = false;
                element(depth);
            }
            if (!accept(',')) break;
        }
        return accept(close) && isWhole ? table : computedValue();
    }

    const std::vector<Token>* m_tokens;
    const Json* m_names;
    std::size_t* m_copiedBytes;
    std::size_t m_at = 0;
};

}  // namespace

bool holdsComputedValue(const Json& value) {
    return value.is_binary() || (value.is_structured() && std::ranges::any_of(value, holdsComputedValue));
}

PythonAssignments readPythonAssignments(std::string_view text) {
    PythonAssignments result;
    std::size_t copiedBytes = 0;
    for (const auto& [line, indented, tokens] : Scanner(text).statements()) {
        const bool isDocstring = tokens.size() == 1 && tokens[0].kind == Token::Kind::Text;
        const bool assigns = tokens.size() > 2 && tokens[0].kind == Token::Kind::Name &&
                             tokens[1].kind == Token::Kind::Sign && tokens[1].text == "=";
        if (assigns && !indented) {
            Json value = Parser(tokens, result.values, copiedBytes).assigned();
            result.values[tokens[0].text] = std::move(value);
        } else if (!isDocstring) {
            result.skippedLines.push_back(line);
        }
    }
    return result;
}

}  // namespace danlu::setup
