#include "base/message.h"

#include <toml++/toml.h>

#include <array>
#include <cstdlib>
#include <iomanip>
#include <map>
#include <sstream>

#include "base/error.h"

namespace danlu {
namespace {

struct Sentence {
    std::string english;
    std::string chinese;
    MessageCategory category = MessageCategory::Unknown;
};

MessageCategory categoryNamed(std::string_view name) {
    using enum MessageCategory;
    static const std::map<std::string_view, MessageCategory> kCategories{
        {"label", Label},       {"note", Note},           {"settings", Settings},         {"dataset", Dataset},
        {"encoding", Encoding}, {"model", Model},         {"architecture", Architecture}, {"weights", Weights},
        {"config", Config},     {"tokenizer", Tokenizer}, {"encoder", Encoder},           {"adapter", Adapter},
        {"memory", Memory},     {"disk", Disk},           {"divergence", Divergence},     {"link", Link},
        {"machine", Machine},   {"download", Download},   {"job_folder", JobFolder},      {"file", File},
        {"engine", Engine}};
    const auto found = kCategories.find(name);
    return found == kCategories.end() ? Unknown : found->second;
}

const std::map<std::string, Sentence>& catalogue() {
    static const auto sentences = [] {
        std::map<std::string, Sentence> all;
        for (const std::string_view file : {
#include "message_catalogues.inc"
             }) {
            const toml::table table = toml::parse(file);
            for (const auto& [code, entry] : table) {
                all[std::string(code.str())] = {entry.at_path("en").value_or(""), entry.at_path("zh").value_or(""),
                                                categoryNamed(entry.at_path("category").value_or(""))};
            }
        }
        return all;
    }();
    return sentences;
}

std::string show(const Json& value, std::string_view format, Language language) {
    if (value.is_string()) return value.get<std::string>();
    if (value.is_number() && format == "bytes") return formatBytes(value.get<std::int64_t>());
    if (value.is_number_float()) {
        std::ostringstream number;
        number << value.get<double>();
        return number.str();
    }
    if (value.is_object() && value.value("code", Json()).is_string()) return value.get<Message>().text(language);
    if (!value.is_array()) return toLine(value);
    std::string list;
    for (const Json& element : value) {
        if (!list.empty()) list += language == Language::Chinese ? "、" : ", ";
        list += show(element, format, language);
    }
    return list;
}

}  // namespace

Language systemLanguage() {
    for (const char* variable : {"LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"}) {
        const char* value = std::getenv(variable);
        if (value == nullptr || *value == '\0') continue;
        return std::string_view(value).starts_with("zh") ? Language::Chinese : Language::English;
    }
    return Language::English;
}

std::string Message::text(Language language) const {
    const std::string pattern = messageTemplate(code, language);
    // An event written by a newer release may have a code that this one lacks.
    if (pattern.empty()) return arguments.empty() ? code : code + " " + toLine(arguments);

    // One pass over the pattern, so that braces in an argument stay text.
    std::string result;
    std::size_t position = 0;
    while (true) {
        const std::size_t open = pattern.find('{', position);
        const std::size_t close = pattern.find('}', open);
        if (close == std::string::npos) return result + pattern.substr(position);
        const std::string field = pattern.substr(open + 1, close - open - 1);
        const std::size_t colon = field.find(':');
        const auto argument = arguments.find(field.substr(0, colon));
        const std::string format = colon == std::string::npos ? "" : field.substr(colon + 1);
        result += pattern.substr(position, open - position);
        result += argument == arguments.end() ? "{" + field + "}" : show(*argument, format, language);
        position = close + 1;
    }
}

MessageCategory Message::category() const {
    const auto found = catalogue().find(code);
    return found == catalogue().end() ? MessageCategory::Unknown : found->second.category;
}

void to_json(Json& json, const Message& message) {
    json = {{"code", message.code}, {"arguments", message.arguments}, {"message", message.text(Language::English)}};
}

void from_json(const Json& json, Message& message) {
    message = {json.value("code", ""), json.value("arguments", Json::object())};
}

std::string formatBytes(std::int64_t bytes) {
    static constexpr std::array kUnits{"B", "KB", "MB", "GB", "TB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
    std::ostringstream text;
    text << std::fixed << std::setprecision(unit > 0 && amount < 100 ? 1 : 0) << amount << ' ' << kUnits.at(unit);
    return text.str();
}

std::vector<std::string> messageCodes() {
    std::vector<std::string> codes;
    for (const auto& entry : catalogue()) codes.push_back(entry.first);
    return codes;
}

std::string messageTemplate(const std::string& code, Language language) {
    const auto found = catalogue().find(code);
    if (found == catalogue().end()) return {};
    return language == Language::Chinese ? found->second.chinese : found->second.english;
}

Message describe(const std::exception& error) {
    if (const auto* known = dynamic_cast<const Error*>(&error)) return known->message();
    // LibTorch appends a stack trace after the first line.
    const std::string_view text = error.what();
    return {"unexpected", {{"detail", text.substr(0, text.find('\n'))}}};
}

}  // namespace danlu
