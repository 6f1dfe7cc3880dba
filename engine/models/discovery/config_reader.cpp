#include "models/discovery/config_reader.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

bool isSize(const Json& value, std::int64_t most) {
    return value.is_number_integer() && value.get<std::int64_t>() >= 1 && value.get<std::int64_t>() <= most;
}

}  // namespace

ConfigReader::ConfigReader(const Json& config, std::string part) : m_config(&config), m_part(std::move(part)) {}

const Json* ConfigReader::find(const std::string& key) const {
    const auto found = m_config->find(key);
    return found == m_config->end() || found->is_null() ? nullptr : &*found;
}

template <class Value, class Valid>
std::vector<Value> ConfigReader::list(const std::string& key, std::vector<Value> fallback, Valid isValid) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    check(key, value->is_array() && !value->empty() && std::all_of(value->begin(), value->end(), isValid));
    return value->get<std::vector<Value>>();
}

std::int64_t ConfigReader::size(const std::string& key, std::int64_t fallback, std::int64_t most) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    check(key, isSize(*value, most));
    return value->get<std::int64_t>();
}

double ConfigReader::positive(const std::string& key, double fallback) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    check(key, value->is_number() && value->get<double>() > 0);
    return value->get<double>();
}

double ConfigReader::between(const std::string& key, double fallback, double least, double most) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    check(key, value->is_number() && value->get<double>() >= least && value->get<double>() <= most);
    return value->get<double>();
}

std::vector<std::int64_t> ConfigReader::sizes(const std::string& key, std::vector<std::int64_t> fallback) const {
    return list(key, std::move(fallback), [](const Json& value) { return isSize(value, kLargestSize); });
}

std::vector<double> ConfigReader::numbers(const std::string& key, std::vector<double> fallback) const {
    return list(key, std::move(fallback), [](const Json& value) { return value.is_number(); });
}

std::vector<bool> ConfigReader::flags(const std::string& key, std::vector<bool> fallback) const {
    return list(key, std::move(fallback), [](const Json& value) { return value.is_boolean(); });
}

ConfigReader ConfigReader::section(const std::string& key) const {
    static const Json empty = Json::object();
    const Json* value = find(key);
    check(key, value == nullptr || value->is_object());
    return {value == nullptr ? empty : *value, m_part};
}

void ConfigReader::expect(const std::string& key, const Json& supported) const {
    const Json* value = find(key);
    if (value != nullptr && *value != supported)
        throw InputError("config.unsupported", {{"part", m_part}, {"key", key}});
}

void ConfigReader::check(const std::string& key, bool valid) const {
    if (!valid) throw InputError("config.invalid", {{"part", m_part}, {"key", key}});
}

}  // namespace danlu
