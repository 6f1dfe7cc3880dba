#include "models/families/cosyvoice/hyper_yaml.h"

#include <yaml-cpp/yaml.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/error.h"

namespace danlu::cosyvoice {
namespace {

// Aliases and references let a small file unfold into any size, or into itself.
constexpr int kDeepestYaml = 64;
constexpr std::int64_t kLargestUnfolding = 1 << 20;

/// The library says what a scalar without quotes is.
Json plainScalar(const YAML::Node& node) {
    if (node.Scalar().empty()) return nullptr;
    if (std::int64_t integer = 0; YAML::convert<std::int64_t>::decode(node, integer)) return integer;
    if (double number = 0; YAML::convert<double>::decode(node, number) && std::isfinite(number)) return number;
    // It would also take "y" and "n", which Python reads as letters.
    if (bool flag = false; node.Scalar().size() > 1 && YAML::convert<bool>::decode(node, flag)) return flag;
    return node.Scalar();
}

/// Python's + - * / // % and brackets.
class Arithmetic {
public:
    /// Null if the text is something else. A whole result is an integer.
    static Json evaluate(std::string_view text) {
        Arithmetic arithmetic(text);
        const double value = arithmetic.sum(0);
        if (!std::isfinite(value) || arithmetic.m_rest.find_first_not_of(' ') != std::string_view::npos) return nullptr;
        return value == std::floor(value) && std::abs(value) < 0x1p53 ? Json(std::llround(value)) : Json(value);
    }

private:
    explicit Arithmetic(std::string_view text) : m_rest(text) {}

    bool takes(std::string_view symbol) {
        while (m_rest.starts_with(' ')) m_rest.remove_prefix(1);
        const bool found = m_rest.starts_with(symbol);
        if (found) m_rest.remove_prefix(symbol.size());
        return found;
    }

    double sum(int depth) {
        double value = product(depth);
        for (bool adds = takes("+"); adds || takes("-"); adds = takes("+")) value += (adds ? 1 : -1) * product(depth);
        return value;
    }

    double product(int depth) {
        for (double value = factor(depth);;) {
            if (takes("*")) {
                value *= factor(depth);
            } else if (takes("//")) {
                value = std::floor(value / factor(depth));
            } else if (takes("/")) {
                value /= factor(depth);
            } else if (takes("%")) {
                const double divisor = factor(depth);
                value -= std::floor(value / divisor) * divisor;
            } else {
                return value;
            }
        }
    }

    double factor(int depth) {
        double value = std::nan("");
        if (depth > kDeepestYaml) return value;
        if (takes("-")) return -factor(depth + 1);
        if (takes("(")) {
            const double inner = sum(depth + 1);
            return takes(")") ? inner : value;
        }
        m_rest.remove_prefix(std::from_chars(m_rest.begin(), m_rest.end(), value).ptr - m_rest.begin());
        return value;
    }

    std::string_view m_rest;
};

class YamlConverter {
public:
    YamlConverter(const YAML::Node& root, fs::path origin) : m_root(root), m_origin(std::move(origin)) {}

    Json convert(const YAML::Node& node, int depth) {
        const std::string& tag = node.Tag();
        m_unfolded += 1 + std::ssize(tag) + std::ssize(node.Scalar());
        if (depth > kDeepestYaml || m_unfolded > kLargestUnfolding) refuse(node);
        if (tag == "!ref" || tag == "!copy") return resolve(node, depth + 1);
        Json value;
        if (node.IsMap()) {
            value = Json::object();
            for (const auto& entry : node) {
                m_unfolded += std::ssize(entry.first.Scalar());
                value[entry.first.Scalar()] = convert(entry.second, depth + 1);
            }
        } else if (node.IsSequence()) {
            value = Json::array();
            for (const YAML::Node& item : node) value.push_back(convert(item, depth + 1));
        } else if (node.IsScalar()) {
            const bool isQuoted = tag == "!";
            value = isQuoted ? Json(node.Scalar()) : plainScalar(node);
        }
        if (!tag.starts_with("!new:") && !tag.starts_with("!name:") && !tag.starts_with("!apply:")) return value;
        if (!value.is_object() && !value.is_null()) value = {{"_args", value}};
        value["_class"] = tag.substr(tag.find(':') + 1);
        return value;
    }

private:
    [[noreturn]] void refuse(const YAML::Node& node) const {
        throw InputError("config.yaml_damaged", {{"path", m_origin.string()}, {"line", node.Mark().line + 1}});
    }

    /// A reference by itself stands for the value; within a text it is spelt out, and the text may then be a sum.
    Json resolve(const YAML::Node& node, int depth) {
        std::string text;
        std::string_view rest = node.Scalar();
        for (std::size_t open = rest.find('<'); open != std::string_view::npos; open = rest.find('<')) {
            const std::size_t close = rest.find('>', open);
            if (close == std::string_view::npos) refuse(node);
            Json value = lookUp(rest.substr(open + 1, close - open - 1), node, depth);
            if (close - open + 1 == node.Scalar().size()) return value;
            if (value.is_structured()) refuse(node);
            text.append(rest.substr(0, open)).append(value.is_string() ? value.get<std::string>() : value.dump());
            rest.remove_prefix(close + 1);
        }
        text += rest;
        const Json number = Arithmetic::evaluate(text);
        return number.is_null() ? Json(text) : number;
    }

    /// "key", "key[inner][0]" or "key.inner".
    Json lookUp(std::string_view path, const YAML::Node& asker, int depth) {
        const auto nextKey = [&path] {
            std::string key(path.substr(0, path.find_first_of("[].")));
            path.remove_prefix(std::min(path.find_first_not_of("[].", key.size()), path.size()));
            return key;
        };
        const YAML::Node first = std::as_const(m_root)[nextKey()];
        m_unfolded += static_cast<std::int64_t>(m_root.size());
        if (!first.IsDefined()) refuse(asker);
        Json value = convert(first, depth);
        while (!path.empty()) {
            const std::string key = nextKey();
            const auto index = YAML::Node(key).as<std::size_t>(value.size());
            if (value.is_array() ? index >= value.size() : !value.contains(key)) refuse(asker);
            value = Json(value.is_array() ? value[index] : value[key]);
        }
        return value;
    }

    YAML::Node m_root;
    fs::path m_origin;
    std::int64_t m_unfolded = 0;
};

}  // namespace

Json parseHyperYaml(const std::string& text, const fs::path& origin) {
    int line = 1;
    try {
        const YAML::Node root = YAML::Load(text);
        if (root.IsMap()) return YamlConverter(root, origin).convert(root, 0);
    } catch (const YAML::Exception& error) {
        line = std::max(1, error.mark.line + 1);
    }
    throw InputError("config.yaml_damaged", {{"path", origin.string()}, {"line", line}});
}

std::string withoutLocalPaths(std::string text) {
    std::map<std::size_t, std::size_t, std::greater<>> lengths;
    std::vector<YAML::Node> waiting{YAML::Load(text)};
    for (std::int64_t seen = 0; !waiting.empty() && seen < kLargestUnfolding; ++seen) {
        const YAML::Node node = waiting.back();
        waiting.pop_back();
        for (const auto& entry : node) waiting.push_back(node.IsMap() ? entry.second : YAML::Node(entry));
        const std::string& value = node.Scalar();
        if (!value.starts_with('/') && !value.starts_with("~/")) continue;
        // The file is edited in place, since the library would write HyperPyYAML's tags in a form that it cannot read.
        const std::size_t at = text.find(value, node.Mark().pos);
        if (at != std::string::npos) lengths[at] = value.size();
    }
    for (const auto& [at, length] : lengths)
        text.replace(at, length, text[at - 1] == '\'' || text[at - 1] == '"' ? "" : "''");
    return text;
}

}  // namespace danlu::cosyvoice
