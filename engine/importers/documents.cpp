#include "importers/documents.h"

#include <toml++/toml.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "importers/python_literals.h"

namespace danlu::setup {
namespace {

constexpr int kDeepestDocument = 32;

/// Aliases let a short file describe an enormous tree, so the nodes are counted.
Json jsonOf(const YAML::Node& node, int depth, int& nodesLeft) {
    if (depth > kDeepestDocument || --nodesLeft < 0) throw InputError("import_too_complex");
    if (node.IsScalar()) return node.Tag().size() > 1 && node.Tag()[0] == '!' ? computedValue() : Json(node.Scalar());
    Json result = node.IsMap() ? Json::object() : (node.IsSequence() ? Json::array() : Json());
    for (const auto& entry : node) {
        if (node.IsMap()) {
            result[entry.first.Scalar()] = jsonOf(entry.second, depth + 1, nodesLeft);
        } else {
            result.push_back(jsonOf(entry, depth + 1, nodesLeft));
        }
    }
    return result;
}

}  // namespace

Json parseSetupJson(const std::string& text, const fs::path& origin) try {
    const auto limitDepth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
        if (depth > kDeepestDocument) throw InputError("import_too_complex");
        return true;
    };
    return Json::parse(text, limitDepth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const std::string_view read = std::string_view(text).substr(0, syntax != nullptr ? syntax->byte - 1 : 0);
    throw InputError("import_json_damaged", {{"path", origin.string()}, {"line", std::ranges::count(read, '\n') + 1}});
}

Json parseSetupYaml(const std::string& text, const fs::path& origin) try {
    int nodesLeft = 100'000;
    return jsonOf(YAML::Load(text), 0, nodesLeft);
} catch (const YAML::Exception& error) {
    throw InputError("import_yaml_damaged", {{"path", origin.string()}, {"line", error.mark.line + 1}});
}

Json parseSetupToml(const std::string& text, const fs::path& origin) try {
    const toml::table table = toml::parse(text);
    std::ostringstream json;
    json << toml::json_formatter(table);
    return parseSetupJson(json.str(), origin);
} catch (const toml::parse_error& error) {
    throw InputError("import_toml_damaged", {{"path", origin.string()}, {"line", error.source().begin.line}});
}

}  // namespace danlu::setup
