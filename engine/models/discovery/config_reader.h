#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace danlu {

/// Reads a config.json of diffusers or transformers. As there, a key that is missing or null has its default.
/// A value that makes no sense throws InputError.
class ConfigReader {
public:
    /// `part` names the network in messages, the same in every language. `config` must outlive the reader.
    ConfigReader(const Json& config, std::string part);

    /// A whole number from 1 to `most`.
    [[nodiscard]] std::int64_t size(const std::string& key, std::int64_t fallback,
                                    std::int64_t most = kLargestSize) const;
    [[nodiscard]] double positive(const std::string& key, double fallback) const;
    [[nodiscard]] double between(const std::string& key, double fallback, double least, double most) const;
    [[nodiscard]] std::vector<std::int64_t> sizes(const std::string& key, std::vector<std::int64_t> fallback) const;
    [[nodiscard]] std::vector<double> numbers(const std::string& key, std::vector<double> fallback) const;
    [[nodiscard]] std::vector<bool> flags(const std::string& key, std::vector<bool> fallback) const;
    /// Of a nested object, in which every key has its default if the object is missing.
    [[nodiscard]] ConfigReader section(const std::string& key) const;

    /// For a key whose other values select variants that are not implemented.
    void expect(const std::string& key, const Json& supported) const;
    /// For a condition between values, blamed on `key`.
    void check(const std::string& key, bool valid) const;

private:
    static constexpr std::int64_t kLargestSize = std::int64_t{1} << 20;

    /// Null if the key has its default.
    [[nodiscard]] const Json* find(const std::string& key) const;
    template <class Value, class Valid>
    [[nodiscard]] std::vector<Value> list(const std::string& key, std::vector<Value> fallback, Valid isValid) const;

    const Json* m_config;
    std::string m_part;
};

}  // namespace danlu
